"""Every stored model with every feature: it works, or is refused by name."""

import copy
from pathlib import Path

import numpy as np
import pytest
from crossing import crossed
from numpy.testing import assert_allclose

import emulax

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("*.emx"))
OWN = {"extrapolate": True}


def study(name):
    def check(model, tmp_path):
        if not model.schema.levels or len(model.schema.levels) < len(model.inputs):
            with pytest.raises(emulax.InputError, match=r"this model takes (f|image)"):
                getattr(emulax, name)(model, *[{}] * (name == "infer"))
        else:
            STUDIES[name](model, model.outputs[0], model.kind == "solution")

    return check


def space_of(solution):
    return {"y": [0.1, 0.9]} if solution else None


def sensitivity(model, output, solution):
    own = emulax.sensitivity(model, space=space_of(solution), evaluations=4000, **OWN)["outputs"][
        output
    ]
    assert sum(own["first"].values()) < 1.15 and sum(own["total"].values()) > 0.85


def propagate(model, output, solution):
    own = emulax.propagate(model, space=space_of(solution), **OWN)["outputs"][output]
    low, middle, high = (each["value"] for each in own["quantiles"].values())
    assert low <= middle <= high and low < own["mean"]["value"] < high


def optimize(model, output, solution):
    least, most = (emulax.optimize(model, **{key: output}) for key in ("minimize", "maximize"))
    assert least[f"{output}_mean"][0] < most[f"{output}_mean"][0] and least["in_range"].all()


def suggest(model, output, solution):
    if solution:
        with pytest.raises(emulax.InputError, match="A solution has no runs"):
            emulax.suggest(model)
    else:
        assert not emulax.suggest(model, 3, minimize=output).duplicated().any()


def infer(model, output, solution):
    point = {"x": -0.6, "y": 0.5} if solution else {"a": 0.3, "b": 30.0, "kind": "p"}
    seen = {name: [value] for name, value in list(point.items())[1:]}
    seen[output] = model.predict(point).mean[output]
    method = "match" if model.kind == "flow" else "auto"
    found = emulax.infer(model, seen, noise=0.01, method=method, **OWN)
    [(name, own)] = found.summary(0.999).items()
    assert own["lower"] < point[name] < own["upper"]


def exported(suffix):
    def check(model, tmp_path):
        if (suffix, model.kind) == ("onnx", "flow"):
            with pytest.raises(emulax.InputError, match="A flow cannot"):
                emulax.export(model, tmp_path / "model.onnx")
        else:
            assert emulax.export(model, tmp_path / f"model.{suffix}") < 1e-5

    return check


def report(model, tmp_path):
    emulax.report(model, path := tmp_path / "report.html")
    assert model.verdict[model.outputs[0]].text[:25] in path.read_text()


def copied(model, tmp_path):
    again = copy.deepcopy(model)
    assert again.describe() == model.describe()
    for name, array in model.parameters().items():
        assert_allclose(again.parameters()[name], array, rtol=0)


def damaged(model, tmp_path):
    model.save(path := tmp_path / "model.emx")
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(whole), size=10), *rng.integers(3000, size=10)]:
        flipped = bytes([whole[place] ^ (1 << rng.integers(8))])
        for content in (whole[:place], whole[:place] + flipped + whole[place + 1 :]):
            path.write_bytes(content)
            with pytest.raises(emulax.InputError):
                emulax.load(path)


STUDIES = {each.__name__: each for each in (sensitivity, propagate, optimize, suggest, infer)}
FEATURES = {name: exported(name) for name in ("onnx", "stablehlo")} | {"report": report}
FEATURES |= {name: study(name) for name in STUDIES} | {"copy": copied, "damage": damaged}


@pytest.mark.parametrize(("path", "check"), crossed({f.stem: f for f in FIXTURES}, FEATURES))
def test_every_model_with_every_feature(path, check, tmp_path):
    check(emulax.load(path), tmp_path)
