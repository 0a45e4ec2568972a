import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import emulax
from emulax.storage import arrays
from emulax.surrogate.registry import FAMILY_NAMES, OPERATOR_NAMES, STORED_NAMES

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUICK = {
    "gp": {"kernel": "matern52+matern12", "warp": True},
    "mlp": {"steps": 100},
    "sparse-gp": {"kernel": "rbf", "inducing": 20},
    "cokriging": {"kernel": "rbf"},
    "nngp": {"activation": "erf", "depth": 1},
}


def test_a_new_process_predicts_exactly_the_same(wing, tmp_path):
    new = wing(30, seed=1)
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = []
    for name in FAMILY_NAMES:
        model = emulax.fit(
            wing(260), outputs="drag", ignore="lift", model=name, **QUICK.get(name, {})
        )
        model.save(tmp_path / name)
        expected.append(model.predict(new).to_frame().filter(regex="_").to_numpy(float))
        assert emulax.load(tmp_path / name).describe() == model.describe()
    script = (
        "import emulax, numpy, sys; numpy.save('out', [emulax.load(name).predict('new.csv')"
        ".to_frame().filter(regex='_').to_numpy(float) for name in sys.argv[1:]])"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, "-c", script, *FAMILY_NAMES], cwd=tmp_path, env=environment, check=True
    )
    assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.emx")), ids=lambda path: path.stem)
def test_files_of_every_format_still_predict_the_same(path):
    recorded = json.loads(path.with_suffix(".json").read_text())
    model = emulax.load(path)
    table = model.predict(recorded["query"]).to_frame()
    single = model.record.model in (*OPERATOR_NAMES, "flow", "cnn")  # these compute in float32
    for name, values in recorded["predicted"].items():
        assert_allclose(
            table[name], values, rtol=1e-4 if single else 1e-6, atol=1e-5 if single else 1e-9
        )


def test_every_family_has_a_fixture():
    parts = [part for path in FIXTURES.glob("*.emx") for part in emulax.load(path).record.parts]
    assert {part.model for part in parts} == set(STORED_NAMES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer emulax"),
        ({"parts": [{"model": "os.system"}]}, "holds a 'os.system' model"),
        ({"schema": None}, "not a whole emulax model"),
    ],
)
def test_a_foreign_header_is_refused(wing_model, tmp_path, change, message):
    wing_model.save(path := tmp_path / "model.emx")
    header, content = arrays.read(path)
    arrays.write(path, header | change, content)
    with pytest.raises(emulax.InputError, match=message):
        emulax.load(path)
