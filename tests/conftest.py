from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import emulax
from emulax.cli import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Public data, which is kept beside the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not present")
    return folder


@pytest.fixture(scope="session")
def wing():
    """Makes noise-free runs with two numbers and a category in, and two numbers out."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        mach, alpha = rng.uniform(0.2, 0.8, rows), rng.uniform(-4, 10, rows)
        flap = rng.choice(["up", "down"], rows)
        lift = np.sin(alpha / 8) / np.sqrt(1 - mach**2) + 0.3 * (flap == "down")
        drag = 0.01 * np.exp(4 * mach + alpha / 10)
        return pd.DataFrame(
            {"mach": mach, "alpha": alpha, "flap": flap, "lift": lift, "drag": drag}
        )

    return make


@pytest.fixture(scope="session")
def quick_fit():
    """One plain GP, with no comparison of candidates."""
    return lambda *data, **options: emulax.fit(*data, model="gp", kernel="matern52", **options)


@pytest.fixture(scope="session")
def wing_model(wing, quick_fit):
    return quick_fit(wing(80), outputs=["lift", "drag"])


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in a scratch folder: the status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def awkward_runs():
    """Names and labels that a page, a plot or a spreadsheet might take for code."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.random((3, 64))
    kind = rng.choice(["</script><script>window.hit=1</script>", "$\\bad{$"], 64)
    inputs = {"Δp [Pa]": a, "$x_1$ 圧力": b, "=1+1": kind}
    results = {"<script>window.hit=1</script>": a + 0.1 * noise, "w" * 200: np.exp(4 * b + noise)}
    return pd.DataFrame(inputs | results | {"<b>": np.where(a > 0.5, "<img src=x>", "$^$")})


@pytest.fixture(scope="session")
def awkward_model(awkward_runs):
    return emulax.fit(awkward_runs, outputs=list(awkward_runs)[3:], model="linear")
