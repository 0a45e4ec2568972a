"""Default fits on the standard splits of five public tables.

Usage: tables.py FOLDER [NAME...] [KEY=VALUE...]. The keys are `splits` and those of `fit`.
FOLDER holds NAME.csv, with the target last, and
NAME.splits.npz, whose `test` array lists the test rows of each split.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import timed

import emulax

SPLITS = {"yacht": 20, "energy": 20, "concrete": 20, "kin8nm": 5, "power-plant": 5}


def one_split(table, rows, settings):
    target, test = table.columns[-1], table.iloc[rows]
    model, seconds = timed(lambda: emulax.fit(table.drop(index=rows), outputs=[target], **settings))
    scores = model.evaluate(test)[target]
    return {key: scores[key] for key in ("rmse", "nll", "coverage")} | {
        "in range": model.predict(test).in_range.mean(),
        "fit s": seconds,
        "cut short": model.record.stopped_by_time,
    }


if __name__ == "__main__":
    logging.disable()
    folder = Path(sys.argv[1])
    settings = dict(each.split("=") for each in sys.argv[2:] if "=" in each)
    most = int(settings.pop("splits", 20))
    for name in [each for each in sys.argv[2:] if "=" not in each] or SPLITS:
        table = pd.read_csv(folder / f"{name}.csv")
        splits = np.load(folder / f"{name}.splits.npz")["test"][: min(most, SPLITS[name])]
        results = pd.DataFrame([one_split(table, rows, settings) for rows in splits]).astype(float)
        figures = (f"{key} {each.mean():.4g} ± {each.sem():.2g} " for key, each in results.items())
        print(f"{name:12}", *figures, f"slowest {results['fit s'].max():.1f} s", flush=True)
