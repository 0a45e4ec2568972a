"""Gram matrices of infinite networks on MNIST, against neural-tangents: agreement, then time.

Takes the folder of the images. PEER_PYTHON must have peers-tangents.txt installed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import measure, serve, timed

WEIGHT, BIAS = 2.0, 0.05
TIMED = {  # layers, images, and the peer's batch sizes to try
    "dense": ("flatten" + " dense relu" * 3 + " dense", 5000, (0, 1000)),
    "conv": ("conv relu " * 3 + "flatten dense", 500, (50, 100)),
    "pooled": ("conv relu " * 3 + "global dense", 50, (5,)),
}
CHECKED = [
    *(layers for layers, _, _ in TIMED.values()),
    "flatten dense erf dense gelu dense",
    "conv block strided erf pool conv gelu global dense",
    "strided block block relu flatten dense",
]


def images(folder, count, dtype):
    pixels = np.load(Path(folder) / "mnist_train.npz")["image"][:count, ..., None]
    return (pixels / 255).astype(dtype)


def our_gram(layers, get):
    from emulax.kernels import NNGP, NTK, infinite
    from emulax.models.gp import gram

    scales = {"weight": WEIGHT, "bias": BIAS}
    known = {name: infinite.Activation(name) for name in ("relu", "erf", "gelu")} | {
        "dense": infinite.Dense(**scales),
        "conv": infinite.Conv(**scales),
        "strided": infinite.Conv(stride=2, **scales),
        "block": infinite.Residual((infinite.Activation(), infinite.Conv(**scales))),
        "pool": infinite.AveragePool(),
        "global": infinite.GlobalPool(),
        "flatten": infinite.Flatten(),
    }
    kernel = (NNGP if get == "nngp" else NTK)([known[name] for name in layers.split()], (28, 28, 1))
    return lambda x: gram(kernel, x)


def peer_gram(layers, get, batch=0):
    import jax
    import neural_tangents as nt
    from neural_tangents import stax

    scales = {"W_std": WEIGHT**0.5, "b_std": BIAS**0.5}
    conv = stax.Conv(1, (3, 3), padding="SAME", **scales)
    both = stax.parallel(stax.serial(stax.Relu(), conv), stax.Identity())
    known = {"relu": stax.Relu(), "erf": stax.Erf(), "gelu": stax.Gelu(), "conv": conv} | {
        "dense": stax.Dense(1, **scales),
        "strided": stax.Conv(1, (3, 3), (2, 2), "SAME", **scales),
        "block": stax.serial(stax.FanOut(2), both, stax.FanInSum()),
        "pool": stax.AvgPool((2, 2), (2, 2)),
        "global": stax.GlobalAvgPool(),
        "flatten": stax.Flatten(),
    }
    flat = layers.startswith("flatten")  # it is much quicker on inputs that are flat already
    kernel = stax.serial(*(known[name] for name in layers.split()[flat:]))[2]
    kernel = nt.batch(kernel, batch) if batch else jax.jit(kernel, static_argnums=2)
    return lambda x: np.asarray(kernel(x.reshape(len(x), -1) if flat else x, None, get))


def save_matrices(build, folder, out):
    import jax

    jax.config.update("jax_enable_x64", True)
    x = images(folder, 3, float)
    np.save(out, [build(layers, get)(x) for layers in CHECKED for get in ("nngp", "ntk")])
    return {}


def emulax_values(folder, out):
    return save_matrices(our_gram, folder, out)


def neural_tangents_values(folder, out):
    return save_matrices(peer_gram, folder, out)


def emulax_gram(folder, layers, count):
    work, x = our_gram(layers, "nngp"), images(folder, count, np.float32)
    return {"s": timed(lambda: work(x))[1]}


def neural_tangents(folder, layers, count, batch):
    work, x = peer_gram(layers, "nngp", batch), images(folder, count, np.float32)
    return {"s": timed(lambda: work(x))[1]}


if __name__ == "__main__":
    serve(emulax_values, neural_tangents_values, emulax_gram, neural_tangents)
    with tempfile.TemporaryDirectory() as scratch:
        measure(emulax_values, sys.argv[1], ours := f"{scratch}/ours.npy", repeats=1)
        measure(neural_tangents_values, sys.argv[1], theirs := f"{scratch}/theirs.npy", repeats=1)
        print("Greatest relative difference:", np.abs(np.load(ours) / np.load(theirs) - 1).max())
    for name, (*job, batches) in TIMED.items():
        print(name)
        own = measure(emulax_gram, sys.argv[1], *job, repeats=1)["s"]
        peers = [
            measure(neural_tangents, sys.argv[1], *job, n, repeats=1, timeout=400) for n in batches
        ]
        if all(peers):
            print(f"  peer / emulax: {min(each['s'] for each in peers) / own:.1f}x")
