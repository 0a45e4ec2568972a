"""Gram matrices of infinite networks on MNIST, against neural-tangents: time and agreement.

Takes the folder of the images. PEER_PYTHON must have peers-nt.txt installed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import measure, serve, timed

CASES = {"dense": 5000, "conv": 500, "pooled": 50}
DEPTH, WEIGHT, BIAS = 3, 2.0, 0.05


def images(folder, case, dtype):
    return (
        np.load(Path(folder) / "mnist_train.npz")["image"][: CASES[case], ..., None] / 255
    ).astype(dtype)


def figures(work, out):
    matrix, cold = timed(work)
    np.save(out, matrix[:500, :500])
    return {"s": cold, "warm s": timed(work)[1]}


def emulax_gram(folder, case, get, dtype, out):
    from emulax.kernels import NNGP, NTK, infinite
    from emulax.models.gp import gram

    x, scales = images(folder, case, dtype), {"weight": WEIGHT, "bias": BIAS}
    if case == "dense":
        layers = infinite.fully_connected(DEPTH, **scales)
    else:
        layers = infinite.cnn(DEPTH, pool=case == "pooled", **scales)
    kernel = (NNGP if get == "nngp" else NTK)(layers, x.shape[1:])
    return figures(lambda: gram(kernel, x), out)


def neural_tangents(folder, case, get, dtype, out, batch):
    import jax
    import neural_tangents as nt
    from neural_tangents import stax

    jax.config.update("jax_enable_x64", dtype == "float64")
    x, scales = images(folder, case, dtype), {"W_std": WEIGHT**0.5, "b_std": BIAS**0.5}
    if case == "dense":
        x, layers = x.reshape(len(x), -1), [stax.Dense(1, **scales), stax.Relu()] * DEPTH
    else:
        layers = [stax.Conv(1, (3, 3), padding="SAME", **scales), stax.Relu()] * DEPTH
        layers.append(stax.GlobalAvgPool() if case == "pooled" else stax.Flatten())
    kernel = stax.serial(*layers, stax.Dense(1, **scales))[2]
    kernel = nt.batch(kernel, batch) if batch else jax.jit(kernel, static_argnums=2)
    return figures(lambda: np.asarray(kernel(x, None, get)), out)


if __name__ == "__main__":
    serve(emulax_gram, neural_tangents)
    batches = {"dense": (0, 500), "conv": (0, 50), "pooled": (5,)}
    for case in sys.argv[2:] or CASES:
        for get, dtype in (("nngp", "float32"), ("nngp", "float64"), ("ntk", "float64")):
            print(case, get, dtype)
            with tempfile.TemporaryDirectory() as scratch:
                ours, theirs = f"{scratch}/ours.npy", f"{scratch}/theirs.npy"
                job = sys.argv[1], case, get, dtype
                own = measure(emulax_gram, *job, ours, repeats=1)["s"]
                peers = [
                    measure(neural_tangents, *job, theirs, n, repeats=1) for n in batches[case]
                ]
                gap = np.abs(np.load(ours) / np.load(theirs) - 1).max()
            print(f"  {min(each['s'] for each in peers) / own:.1f}x; they differ by {gap:.1e}")
