"""MNIST: a finite network, its NNGP, and the sparse and invariant forms of that.

Takes the folder of the images, then any of the cases' names. Each trains on the first images.
"""

import sys
from pathlib import Path

import numpy as np
from harness import measure, serve, timed

MOVES = "shift(2)+rotate(15)"
CASES = {
    "nngp-1k": (1000, {}),
    "nngp": (10_000, {}),
    "invariant": (10_000, {"augment": "shift(1.5)+rotate(15)"}),
    "sparse": (10_000, {"inducing": 750}),
    "invariant-sparse": (10_000, {"inducing": 750, "augment": MOVES}),
    "sparse-60k": (60_000, {}),
}


def digits(folder, rows):
    train, test = (np.load(Path(folder) / f"mnist_{each}.npz") for each in ("train", "test"))
    return train["image"][:rows], train["label"][:rows], test["image"], test["label"]


def emulax_process(folder, rows, settings):
    import emulax

    x, y, new, actual = digits(folder, rows)
    model, seconds = timed(lambda: emulax.fit(x, y, model="nngp", **settings))
    scores, predicting = timed(lambda: model.evaluate(new, actual)["y"])
    kept = {key: scores[key] for key in ("accuracy", "log_loss", "calibration_error")}
    return kept | {"fit s": seconds, "predict s": predicting}


def emulax_finite(folder, rows):
    import optax

    from emulax.kernels import infinite
    from emulax.nn import FiniteNetwork
    from emulax.training import Batches, Cosine, train

    def unit(images):
        x = images.reshape(len(images), -1).astype(np.float32)
        return x / np.sqrt(np.mean(x**2, axis=1, keepdims=True))

    def loss(network, batch, key):
        return optax.softmax_cross_entropy_with_integer_labels(network(batch[0]), batch[1])

    x, y, new, actual = digits(folder, rows)
    network = FiniteNetwork(infinite.fully_connected(bias=0.01, outputs=10), 784, seed=0)
    batches = Batches((unit(x), y.astype(np.int32)), 128, seed=0)
    options = {"optimizer": optax.sgd(30.0, momentum=0.9), "steps": 2000, "schedule": Cosine()}
    trained, seconds = timed(lambda: train(loss, network, batches, **options))
    accuracy = np.mean(np.argmax(trained.model(unit(new)), axis=1) == actual)
    return {"accuracy": float(accuracy), "fit s": seconds}


if __name__ == "__main__":
    serve(emulax_process, emulax_finite)
    for name in sys.argv[2:] or ("finite", *CASES):
        print(name)
        job = (emulax_process, *CASES[name]) if name in CASES else (emulax_finite, 10_000)
        measure(job[0], sys.argv[1], *job[1:], repeats=1)
