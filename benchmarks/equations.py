"""Time to accuracy on equations, with default settings, against DeepXDE.

Arguments name problems. `burgers=7.7e-4` gives the peer's final error, instead of running it.
"""

import sys
import time
from pathlib import Path

import numpy as np
from harness import measure, serve
from pde_peer import deepxde
from pde_references import REFERENCES, UNTUNED, measurements, relative_l2


def emulax_solve(name, peer_error):
    import emulax

    inverse, rounds, start = name == "viscosity", [], time.perf_counter()
    try:
        model = emulax.solve(
            Path(__file__).parent / "problems" / f"{name}.toml",
            data=measurements() if inverse else None,
            callback=lambda so_far: rounds.append((time.perf_counter() - start, so_far)),
        )
    except emulax.FitError as failure:
        model = failure.surrogate
    figures = {"s": time.perf_counter() - start, "residual": model.validation["u"]["residual"]}
    at, values = (REFERENCES | UNTUNED)["burgers" if inverse else name]()
    x = np.column_stack([at[each] for each in model.inputs])

    def error(so_far):
        if inverse:
            return abs(so_far(x[:1])[0, -1] * np.pi / 0.01 - 1)
        return relative_l2(so_far(x).T[: len(values)], values)

    predicted = model.predict(x).mean
    figures["error"] = relative_l2([predicted[each] for each in values], values)
    if inverse:
        found = model.estimates["nu"]
        figures |= {
            "error": abs(found["value"] * np.pi / 0.01 - 1),
            "std": found["std"] * np.pi / 0.01,
        }
    if peer_error:  # the time from which it stays below, for three rounds
        below = (seconds if error(so_far) < peer_error else None for seconds, so_far in rounds)
        run = []
        while len(run) < 3 and (seconds := next(below, 0)) != 0:
            run = [*run, seconds] if seconds else []
        figures["passes the peer s"] = run[0] if run else np.inf
    return figures


if __name__ == "__main__":
    serve(emulax_solve, deepxde)
    for argument in sys.argv[1:] or (*REFERENCES, "viscosity", *UNTUNED):
        name, _, given = argument.partition("=")
        print(name)
        if not given and name not in UNTUNED:
            given = measure(deepxde, name, repeats=1, timeout=4 * 3600)["error"]
        measure(emulax_solve, name, float(given or 0), repeats=1)
