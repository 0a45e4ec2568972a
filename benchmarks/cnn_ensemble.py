"""Eight small CNNs on MNIST against PyTorch, with the same network, recipe and steps.

Takes the folder of the images. `table` compares independent and joint training instead, and
`layouts` the ways to convolve an ensemble.
"""

import sys

import numpy as np
from digits import digits
from harness import measure, serve, timed

MEMBERS, STEPS, BATCH, RATE, ROWS = 8, 600, 64, 0.006, 60_000


def scaled(folder):
    x, y, new, actual = digits(folder, ROWS)
    scale = np.float32(np.sqrt(np.mean(x[:1000].astype(float) ** 2)))
    return x / scale, y, new / scale, actual


def accuracies(logs, actual):
    """From log probabilities by row, member and class."""
    each = np.mean(logs.argmax(axis=2) == actual[:, None], axis=0)
    together = np.mean(logs.mean(axis=1).argmax(axis=1) == actual)
    return {"accuracy": together, "best member": each.max(), "worst member": each.min()}


def emulax_cnns(folder, options):
    from emulax.models.family import Job
    from emulax.models.network import images
    from emulax.settings.models import CNNSettings
    from emulax.surrogate.classes.scorers import Voters
    from emulax.training import Deadline
    from emulax.uncertainty.model import Chunked

    x, y, new, actual = scaled(folder)
    settings = CNNSettings(members=MEMBERS, steps=STEPS, depth=2, **options)
    stack, seconds = timed(lambda: images.fit(x, y, (28, 28, 1), 10, settings, Job(0, Deadline())))
    return {"s": seconds} | accuracies(Chunked(Voters.each, Voters(stack), (64,))(new), actual)


def pytorch_cnns(folder, vectorised):
    import torch
    from torch import func, nn

    x, y, new, actual = scaled(folder)
    x, y, new = torch.tensor(x[:, None]), torch.tensor(y).long(), torch.tensor(new[:, None])

    def network():
        convolutions = nn.Conv2d(1, 16, 4, 2, 1), nn.ReLU(), nn.Conv2d(16, 32, 4, 2, 1), nn.ReLU()
        head = nn.Flatten(), nn.Linear(32 * 49, 64), nn.ReLU(), nn.Linear(64, 10)
        return nn.Sequential(*convolutions, *head)

    def fit(weights, loss_of, shape):
        optimizer = torch.optim.AdamW(weights, RATE, (0.9, 0.99), weight_decay=0.05, fused=True)
        rates = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, RATE, STEPS, pct_start=0.05, cycle_momentum=False
        )
        orders = torch.stack([torch.randperm(ROWS)[: STEPS * BATCH] for _ in range(MEMBERS)])
        for rows in orders.split(BATCH, dim=1):
            optimizer.zero_grad()
            loss_of(x[rows[shape]], y[rows[shape]]).backward()
            optimizer.step()
            rates.step()

    networks, entropy = [network() for _ in range(MEMBERS)], nn.functional.cross_entropy

    def in_a_loop():
        for each in networks:
            each.to(memory_format=torch.channels_last)
            fit(each.parameters(), lambda a, b, each=each: entropy(each(a), b), 0)

    def by_vmap():
        weights = func.stack_module_state(networks)[0]
        loss = func.vmap(lambda w, a, b: entropy(func.functional_call(networks[0], w, a), b))
        fit(weights.values(), lambda a, b: loss(weights, a, b).sum(), slice(None))
        for place, each in enumerate(networks):
            each.load_state_dict({name: value[place] for name, value in weights.items()})

    seconds = timed(by_vmap if vectorised else in_a_loop)[1]
    with torch.no_grad():
        logs = torch.stack([each(new).log_softmax(1) for each in networks], 1).numpy()
    return {"s": seconds} | accuracies(logs, actual)


def emulax_layouts():
    """The gradient of four members, as a core has them: by products, and by XLA's convolution."""
    import jax

    from emulax.nn import CNN
    from emulax.training import stack

    def native(network, x):
        for layer in network.convolutions:
            window, layouts = (
                layer.weights[0].reshape(4, 4, x.shape[-1], -1),
                ("NHWC", "HWIO", "NHWC"),
            )
            x = jax.lax.conv_general_dilated(x, window, (2, 2), "SAME", dimension_numbers=layouts)
            x = jax.nn.relu(x + layer.biases[0])
        return network.head(x.reshape(len(x), -1))

    def milliseconds(call, over):
        slope = jax.grad(lambda network, x: (call(network, x) ** 2).sum())
        work = jax.jit(lambda *both: over(slope, both))
        given = (
            stack([CNN((28, 28, 1), 10, seed=i) for i in range(4)]),
            np.ones((4, BATCH, 28, 28, 1), "f"),
        )
        return 1e3 * min(timed(lambda: jax.block_until_ready(work(*given)))[1] for _ in range(4))

    ways = {
        "vmap": lambda f, a: jax.vmap(f)(*a),
        "map": lambda f, a: jax.lax.map(lambda b: f(*b), a),
    }
    calls = {"products": CNN.__call__, "native": native}
    return {f"{a} by {b} ms": milliseconds(calls[a], ways[b]) for a in calls for b in ways}


if __name__ == "__main__":
    serve(emulax_cnns, pytorch_cnns, emulax_layouts)
    if "layouts" in sys.argv:
        measure(emulax_layouts, repeats=1)
    elif "table" in sys.argv:
        for dropout in (0, 0.5):
            measure(emulax_cnns, sys.argv[1], {"joint": True, "member_dropout": dropout}, repeats=1)
    else:
        own = measure(emulax_cnns, sys.argv[1], {}, repeats=1)["s"]
        peer = min(
            measure(pytorch_cnns, sys.argv[1], each, repeats=1)["s"] for each in (False, True)
        )
        print(f"  faster peer / emulax: {peer / own:.1f}x")
