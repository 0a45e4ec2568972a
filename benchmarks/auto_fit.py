"""The default fit on 300 runs against AutoEmulate's default comparison, as whole processes."""

import numpy as np
from harness import measure, serve
from simulators import piston, runs

TRAINING, TEST = runs(piston, 300, 7, seed=1), runs(piston, 2000, 7, seed=2)


def figures(mean):
    return {"rmse": float(np.sqrt(np.mean((np.ravel(mean) - TEST[1]) ** 2)))}


def emulax_auto():
    import emulax

    return figures(emulax.fit(*TRAINING).predict(TEST[0]).mean["y"])


def autoemulate():
    import torch
    from autoemulate import AutoEmulate

    x, y = (torch.tensor(array, dtype=torch.float32) for array in TRAINING)
    best = AutoEmulate(x, y[:, None], random_seed=0, show_progress_bar=False).best_result()
    return figures(best.model.predict_mean(torch.tensor(TEST[0], dtype=torch.float32)).detach())


if __name__ == "__main__":
    serve(emulax_auto, autoemulate)
    ours, theirs = measure(emulax_auto), measure(autoemulate, repeats=1)
    print(f"  peer / emulax: {theirs['process s'] / ours['process s']:.1f}x")
