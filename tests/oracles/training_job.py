"""One small training, as a program: OUT, then a JSON object of how to run it."""

import json
import sys
import time

import jax
import numpy as np
import optax
import psutil

from emulax.nn import MLP
from emulax.training import Batches, Checkpoints, Cosine, Deadline, hosts, stack, train

OPTIMIZER = optax.adam(0.01)


def loss(network, batch, key):
    noise = 0.01 * jax.random.normal(key, ())
    return (network(batch[0] + noise)[:, 0] - batch[1]) ** 2


def trained(members=3, steps=100, pause=0.0, limit=None, **options):
    """The weights, the last step, and how many rows this process read."""
    x, read = np.random.default_rng(0).standard_normal((101, 2), np.float32), []

    def rows_of(rows):
        read.append(len(rows))
        return x[rows], np.sin(x[rows, 0])

    found = train(
        loss,
        stack([MLP(2, 1, 8, 1, seed=seed) for seed in range(members)]),
        [Batches(rows_of, 13, seed=seed, rows=np.arange(90)) for seed in range(members)],
        validation=Batches((x[90:], np.sin(x[90:, 0])), seed=0),
        optimizer=OPTIMIZER,
        steps=steps,
        schedule=Cosine(),
        check_every=10,
        deadline=Deadline(limit),
        **{"callbacks": [lambda *_: time.sleep(pause)]} | options,
    )
    weights = np.hstack([np.ravel(leaf) for leaf in jax.tree.leaves(found.model)])
    return {"weights": weights, "step": found.history[-1].step, "read": sum(read)}


if __name__ == "__main__":
    how = json.loads(sys.argv[2])
    jax.config.update("jax_num_cpu_devices", how.pop("devices", 1))
    if "join" in how:
        hosts.join(*how.pop("join"))
    results = {}
    for place, options in enumerate(how["runs"]):
        if folder := options.pop("folder", None):
            options["checkpoints"] = Checkpoints(folder, seconds=0, resume=True)
        results |= {f"{key}{place}": value for key, value in trained(**options).items()}
    addresses = [each.laddr.ip for each in psutil.Process().net_connections()]
    np.savez(sys.argv[1], addresses=addresses, **results)
