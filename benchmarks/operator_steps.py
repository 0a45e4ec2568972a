"""A training step and a prediction of the FNO against neuraloperator's, at equal size; and a step
of the KNO against the same model with every kernel evaluated pair by pair."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import measure, serve, timed

WIDTH, MODES = 32, 16


def milliseconds(work):
    """The first call, with any compilation, in seconds; then the median of those that follow."""
    first, times = timed(work)[1], []
    while len(times) < 5 or sum(times) < 1.5:
        times.append(timed(work)[1])
    return first, 1e3 * statistics.median(times)


def fields(batch, shape):
    return np.random.default_rng(0).normal(size=(2, batch, *shape, 1)).astype(np.float32)


def neuraloperator(shape, batch):
    import torch
    from neuralop import LpLoss
    from neuralop.models import FNO

    model = FNO(n_modes=(MODES,) * len(shape), in_channels=1, out_channels=1, hidden_channels=WIDTH)
    x, y = (torch.from_numpy(each).movedim(-1, 1).contiguous() for each in fields(batch, shape))
    optimizer, loss = torch.optim.AdamW(model.parameters()), LpLoss(d=len(shape))

    def step():
        optimizer.zero_grad()
        loss(model(x), y).backward()
        optimizer.step()

    (first, each), count = (
        milliseconds(step),
        sum(p.numel() * (1 + p.is_complex()) for p in model.parameters()),
    )
    with torch.inference_mode():
        predict = milliseconds(lambda: model(x))[1]
    return {"weights": count, "first s": first, "step ms": each, "predict ms": predict}


def trained_steps(name, network, domain, x, y):
    """Adam steps through the library's own loop and loss, with its batching."""
    import optax

    from emulax.data.fields.coder import Example, Inputs
    from emulax.models.operator.model import Head, Learner, frozen, prepare, relative_loss
    from emulax.surrogate.registry import field_family
    from emulax.training import Batches, Split, train

    x, y, none = x.reshape(len(x), -1, 1), y.reshape(len(x), -1, 1), np.zeros((len(x), 0), "f")
    clock, head = [], Head(network, (), 0, False)

    def watch(check, model):
        clock.append(time.perf_counter())
        return len(clock) > 4 and clock[-1] - clock[0] > 1.5

    start, each = time.perf_counter(), 1 if x.size > 30_000 else 5
    train(
        relative_loss,
        Learner(head, domain, np.zeros(1, "f")),
        Batches(Example(Inputs(none, x, None), y, np.ones_like(y), none), seed=0),
        optimizer=optax.adamw(1e-3),
        steps=10_000,
        frozen=frozen,
        split=Split(field_family(name).rows_at_once(domain, len(x)), prepare),
        check_every=each,
        callbacks=[watch],
    )
    return {"first s": clock[0] - start, "step ms": 1e3 * np.median(np.diff(clock)) / each}


def emulax_fno(shape, batch):
    import jax

    import emulax
    from emulax.data.fields import Grid
    from emulax.nn.operators import FNO

    (x, y), grid = fields(batch, shape), Grid.even(shape)
    network = FNO(1, 1, grid, width=WIDTH, modes=MODES, padding=0, seed=0)
    figures = {"weights": sum(leaf.size for leaf in jax.tree.leaves(network))}
    figures |= trained_steps("fno", network, grid, x, y)
    # Prediction is timed as users get it: in raw units, with bands and the range check.
    options = {
        "modes": MODES,
        "padding": 0,
        "periodic": False,
        "optimizer": "adam",
        "batch_size": 1,
    }
    model = emulax.fit(x, y, model="fno", steps=1, **options)
    return figures | {"predict ms": milliseconds(lambda: model.predict(x))[1]}


def kno_problem(shape, batch):
    from emulax.data.fields import Grid, Points
    from emulax.data.quadrature import coarse_rule
    from emulax.nn.operators import KNO, MeshKNO

    if isinstance(shape, list):
        grid = Grid.even(shape)
        return KNO(1, 1, grid, seed=0), grid, *fields(batch, shape)
    mesh = Points(np.random.default_rng(0).random((shape, 2))).weighted()
    nodes = coarse_rule(mesh.points, mesh.weights, 128).nodes
    return MeshKNO(1, 1, nodes, seed=0), mesh, *fields(batch, [shape])


def emulax_kno(shape, batch):
    return trained_steps("kno", *kno_problem(shape, batch))


def emulax_direct(shape, batch):
    import jax
    import jax.numpy as jnp
    import optax

    sys.path.append(str(Path(__file__).parents[1] / "tests" / "oracles"))
    import direct_kno

    network, domain, x, y = jax.device_put(kno_problem(shape, batch))
    forward = direct_kno.on_grid if isinstance(shape, list) else direct_kno.on_mesh
    optimizer = optax.adamw(1e-3)
    state = [network, optimizer.init(network)]

    @jax.jit
    def update(network, moments, x, y, domain):
        gradient = jax.grad(lambda n: jnp.mean((forward(n, x, domain) - y) ** 2))(network)
        change, moments = optimizer.update(gradient, moments, network)
        return optax.apply_updates(network, change), moments

    def step():
        state[:] = jax.block_until_ready(update(*state, x, y, domain))

    return dict(zip(("first s", "step ms"), milliseconds(step), strict=True))


def emulax_large_mesh(count):
    import emulax

    rng = np.random.default_rng(0)
    points, gain = rng.random((count, 2)), rng.random((20, 1))
    source = np.sin(5 * gain + 3 * points[:, 0])
    data = {"points": points, "f": source, "u": source * np.cos(2 * points[:, 1])}
    model, seconds = timed(
        lambda: emulax.fit(data, outputs="u", model="kno", steps=5, batch_size=10)
    )
    return {"fit s": seconds, "predict s": timed(lambda: model.predict(data))[1]}


def emulax_large_file(runs):
    import h5py

    import emulax

    rng, x = np.random.default_rng(0), np.arange(256, dtype=np.float32) / 256
    with tempfile.NamedTemporaryFile(suffix=".h5") as stream:
        with h5py.File(stream.name, "w") as file:
            f, u = (file.create_dataset(name, (runs, 256, 256), "f") for name in "fu")
            for run, (a, b) in enumerate(rng.random((runs, 2), np.float32)):
                f[run] = field = np.outer(np.sin(5 * a * x), np.cos(5 * b * x))
                u[run] = field**2
        seconds = timed(lambda: emulax.fit(stream.name, outputs="u", model="fno", steps=10))[1]
        return {"file MB": Path(stream.name).stat().st_size / 1e6, "fit s": seconds}


def ratios(peer, ours, *arguments):
    print(*arguments)
    theirs, own = (measure(each, *arguments, repeats=1) for each in (peer, ours))
    print("  ratio", *(f"{key} {theirs[key] / own[key]:.2f}" for key in own if key.endswith("ms")))


if __name__ == "__main__":
    serve(
        neuraloperator, emulax_fno, emulax_kno, emulax_direct, emulax_large_mesh, emulax_large_file
    )
    parts = sys.argv[1:] or ("fno", "kno", "memory", "file")
    for shape, batch in (([16, 16], 16), ([64, 64], 16), ([128, 128], 8), ([32, 32, 32], 4)) * (
        "fno" in parts
    ):
        ratios(neuraloperator, emulax_fno, shape, batch)
    for shape in ([128], [32, 32], 2000) * ("kno" in parts):
        ratios(emulax_direct, emulax_kno, shape, 10)
    for count in (10_000, 100_000) * ("memory" in parts):
        print(count, "points")
        measure(emulax_large_mesh, count, repeats=1)
    for runs in (800, 8000) * ("file" in parts):
        measure(emulax_large_file, runs, repeats=1)
