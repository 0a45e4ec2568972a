import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import emulax
from emulax.exports import identities

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_onnx_gives_the_predicted_table_under_any_names(awkward_model, awkward_runs, tmp_path):
    emulax.export(awkward_model, path := tmp_path / "model.onnx", level=0.8)
    onnx.checker.check_model(path, full_check=True)
    session, runs = onnxruntime.InferenceSession(path), awkward_runs[list(awkward_model.inputs)]
    assert [each.name for each in session.get_inputs()] == list(runs)
    assert {each.type for each in session.get_inputs()} == {"tensor(double)", "tensor(string)"}
    expected = awkward_model.predict(runs).to_frame(0.8).drop(columns=list(runs))
    assert [each.name for each in session.get_outputs()] == list(expected)
    inputs = {name: runs[name].to_numpy(object if "=" in name else float) for name in runs}
    for name, values in zip(expected, session.run(None, inputs), strict=True):
        if values.dtype == float:
            assert_allclose(values, expected[name], atol=1e-10)
        else:
            assert values.tolist() == expected[name].tolist()
    unseen = session.run(None, inputs | {"=1+1": np.full(len(runs), "other", object)})
    assert np.isnan(unseen[0]).all() and not unseen[-1].any()


def test_stablehlo_takes_any_number_of_rows(tmp_path):
    model = emulax.load(FIXTURES / "mlp-format1.emx")
    emulax.export(model, path := tmp_path / "model.stablehlo")
    inputs = {"a": np.linspace(0, 2, 5), "b": np.full(5, 30.0), "kind": np.ones(5, np.int32)}
    with jax.enable_x64(True):
        found = jax.export.deserialize(bytearray(path.read_bytes())).call(inputs)
    for name, values in model.predict(inputs | {"kind": ["q"] * 5}).to_frame().iloc[:, 3:].items():
        assert_allclose(found[name], values, rtol=1e-9)


def test_a_wrong_export_is_caught_and_leaves_the_old_file(command, monkeypatch):
    Path("model.onnx").write_text("old")
    monkeypatch.setitem(identities.IDENTITIES, "expm1", lambda x: 1.01 * x)
    status, _, errors = command("export", FIXTURES / "linear-format1.emx", "-o", "model.onnx")
    assert status == 1 and "differs" in errors and Path("model.onnx").read_text() == "old"


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [("flow", "m.onnx", "A flow cannot be exported to ONNX"), ("mlp", "m.pt", "End its name in")],
)
def test_a_refusal_names_its_cause(command, name, out, message):
    status, _, errors = command("export", FIXTURES / f"{name}-format1.emx", "-o", out)
    assert status == 2 and message in errors and not list(Path().iterdir())


@pytest.mark.parametrize(("absent", "module"), [("onnx", "exports.onnx"), ("sklearn", "sklearn")])
def test_a_missing_extra_says_how_to_install_it(absent, module):
    script = f"import sys; sys.modules[{absent!r}] = None; import emulax.{module}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"pip install 'emulax[{absent}]'" in done.stderr
