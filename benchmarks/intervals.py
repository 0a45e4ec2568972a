"""Coverage of 90% intervals, and the share in range, on fresh runs of simulators."""

import argparse
import time

import numpy as np
from simulators import borehole, piston, runs

import emulax


def noise_free(seeds, sizes):
    print("simulator  runs  coverage (lowest seed)  claimed  in range  rmse      fit s")
    for simulator, inputs in ((borehole, 8), (piston, 7)):
        x, y = runs(simulator, 2000, inputs, seed=999)
        for count in sizes:
            results, start = [], time.perf_counter()
            for seed in seeds:
                model = emulax.fit(*runs(simulator, count, inputs, seed=seed), seed=seed)
                scores, inside = model.evaluate(x, y)["y"], model.predict(x).in_range.mean()
                claimed = model.validation["y"]["coverage"]
                results.append((scores["coverage"], claimed, inside, scores["rmse"]))
            coverage, claimed, inside, rmse = np.mean(results, axis=0)
            lowest, seconds = min(results)[0], (time.perf_counter() - start) / len(seeds)
            print(
                f"{simulator.__name__:9}  {count:4}  {coverage:.3f} ({lowest:.3f})           "
                f"{claimed:.3f}    {inside:.3f}     {rmse:.2e}  {seconds:.1f}",
                flush=True,
            )


REGIONS = {
    "half": lambda x: x[:, 0] > 0.5,
    "corner": lambda x: (x[:, 0] > 0.5) & (x[:, 1] > 0.5),
    "disc": lambda x: np.hypot(x[:, 0] - 0.5, x[:, 1] - 0.5) < 0.33,
}


def uneven_noise(seeds, sizes):
    print("noisy region  runs  coverage: quiet  noisy   (noise 0.05 and 0.5)")
    for name, is_noisy in REGIONS.items():

        def draw(count, seed, is_noisy=is_noisy):
            rng = np.random.default_rng(seed)
            x = rng.random((count, 3))
            noise = np.where(is_noisy(x), 0.5, 0.05) * rng.normal(size=count)
            return x, np.sin(4 * x[:, 0]) + x[:, 1] * x[:, 2] + noise

        x, y = draw(4000, 999)
        for count in sizes:
            models = [emulax.fit(*draw(count, seed), seed=seed) for seed in seeds]
            quiet, noisy = (
                np.mean([model.evaluate(x[rows], y[rows])["y"]["coverage"] for model in models])
                for rows in (~is_noisy(x), is_noisy(x))
            )
            print(f"{name:12}  {count:4}  {quiet:15.3f}  {noisy:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    noise_free(seeds, (50, 100, 200))
    noise_free(seeds[:8], (500,))
    uneven_noise(seeds[:3], (300, 1000))
