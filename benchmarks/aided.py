"""Fits with coarse runs beside SMT's MFK, and with gradients beside its GEKPLS."""

import numpy as np
import simulators
from harness import measure, serve, timed


def cases(name, seeds):
    """Fine inputs, coarse inputs, and inputs to test on. Only Forrester's are nested."""
    from scipy.stats import qmc

    if name == "forrester":
        fine = np.array([[0], [0.4], [0.6], [1]])
        yield fine, np.linspace(0, 1, 11)[:, None], np.linspace(0, 1, 501)[:, None]
    for seed in range(seeds * (name == "borehole")):
        yield [qmc.LatinHypercube(8, seed=10 * seed + n).random(n) for n in (10, 60, 2000)]


def scored(predict, name):
    simulator = getattr(simulators, name)

    def error(fine, coarse, test):
        found = predict(fine, simulator(fine), coarse, simulator(coarse, True), test)
        return np.sqrt(np.mean((found - simulator(test)) ** 2))

    errors, seconds = timed(lambda: [error(*each) for each in cases(name, 5)])
    return {
        "median rmse": np.median(errors),
        "worst": max(errors),
        "s a fit": seconds / len(errors),
    }


def named(x):
    return {f"x{place}": column for place, column in enumerate(x.T)}


def emulax_fidelities(name):
    import emulax

    def predict(fine, y, coarse, low, test):
        level = np.repeat(["high", "low"], [len(y), len(low)])
        runs = named(np.vstack([fine, coarse])) | {"level": level, "y": np.append(y, low)}
        return emulax.fit(runs, outputs="y", fidelity="level").predict(test).mean["y"]

    return scored(predict, name)


def emulax_fine_only(name):
    import emulax

    return scored(
        lambda x, y, _, __, test: emulax.fit(x, y, model="gp").predict(test).mean["y"], name
    )


def slopes(name, x):
    simulator, steps = getattr(simulators, name), 1e-6 * np.eye(x.shape[1])
    return np.transpose([(simulator(x + step) - simulator(x - step)) / 2e-6 for step in steps])


def emulax_gradients(name):
    import emulax

    def predict(x, y, _, __, test):
        derivatives = {f"dy_d{key}": own for key, own in named(slopes(name, x)).items()}
        model = emulax.fit(named(x) | derivatives | {"y": y}, outputs="y", gradients=True)
        return model.predict(test).mean["y"]

    return scored(predict, name)


def smt_mfk(name):
    from smt.applications import MFK

    def predict(fine, y, coarse, low, test):
        model = MFK(theta0=[1.0] * fine.shape[1], print_global=False)
        model.set_training_values(coarse, low, name=0)
        model.set_training_values(fine, y)
        model.train()
        return model.predict_values(test)[:, 0]

    return scored(predict, name)


def smt_gekpls(name):
    from smt.surrogate_models import GEKPLS

    def predict(x, y, _, __, test):
        limits = np.tile([0.0, 1.0], (x.shape[1], 1))
        model = GEKPLS(
            theta0=[1e-2] * 2, n_comp=2, xlimits=limits, extra_points=2, print_global=False
        )
        model.set_training_values(x, y)
        for place, own in enumerate(slopes(name, x).T):
            model.set_training_derivatives(x, own[:, None], place)
        model.train()
        return model.predict_values(test)[:, 0]

    return scored(predict, name)


serve(emulax_fidelities, emulax_fine_only, emulax_gradients, smt_mfk, smt_gekpls)
for name in ("forrester", "borehole"):
    print(name)
    others = [emulax_gradients, smt_gekpls] * (name == "borehole")
    for contender in (emulax_fidelities, smt_mfk, emulax_fine_only, *others):
        measure(contender, name, repeats=1)
