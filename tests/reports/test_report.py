import json
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import sync_playwright
from scipy.special import ndtr

import emulax
from emulax.reports import live

FIXTURES = Path(__file__).parents[1] / "fixtures"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture(scope="module")
def awkward_page(awkward_model, tmp_path_factory):
    emulax.report(awkward_model, path := tmp_path_factory.mktemp("page") / "report.html")
    return path


def opened(browser, path, width=390):
    page, troubles = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on(
        "request",
        lambda asked: asked.url[:5] in ("file:", "data:", "blob:") or troubles.append(asked),
    )
    page.goto(path.as_uri())
    page.wait_for_selector("#answers b")
    return page, troubles


def shown(page):
    return [
        json.loads(each.get_attribute("data-values")) for each in page.locator("#answers b").all()
    ]


def expected(model, query):
    found = model.predict(query)
    return [[each[name][0] for each in (found.mean, *found.interval())] for name in found.mean]


def test_the_page_is_whole_and_names_stay_text(awkward_page):
    text = awkward_page.read_text()
    assert "<script>window.hit" not in text and "&lt;script&gt;window.hit=1" in text
    assert not re.search(r'(src|href)="(?!data:)', text)
    titles = ["Try it", "Held-out runs", "Held-out classes", "What matters", "Where it holds"]
    assert re.findall("<h2>(.*?)</h2>", text) == titles and text.index(
        'class="verdict'
    ) < text.index("<h2>")


def test_sliders_show_the_models_own_prediction(browser, awkward_page, awkward_model):
    page, troubles = opened(browser, awkward_page)
    page.locator("input[type=range]").first.fill("250")
    page.locator("input[type=number]").last.fill("0.75")
    page.locator("select").select_option(index=1)
    values = [float(each.input_value()) for each in page.locator("input[type=number]").all()]
    query = dict(
        zip(awkward_model.inputs, [*values, page.locator("select").input_value()], strict=True)
    )
    assert 0.2 < values[0] < 0.3 and page.inner_text("#range") == "In range"
    assert_allclose(shown(page), expected(awkward_model, query), rtol=1e-9)
    page.locator("input[type=number]").last.fill("9")
    assert page.inner_text("#range").startswith("Out of range")
    assert page.evaluate("[window.hit, document.documentElement.scrollWidth]") == [None, 390]
    assert page.evaluate("[...document.images].every(each => each.naturalWidth)") and not troubles


@pytest.mark.parametrize(("name", "most"), [("auto", None), ("mlp", None), ("gp", 25_000)])
def test_the_page_runs_each_family(browser, monkeypatch, name, most):
    """A model that is too large keeps its exact median, with a band of about its own width."""
    monkeypatch.setattr(live, "ANCHORS", 128)
    monkeypatch.setattr(live, "MOST_BYTES", most or live.MOST_BYTES)
    model, page = emulax.load(FIXTURES / f"{name}-format1.emx"), browser.new_page()
    page.add_script_tag(path=Path(live.__file__).with_name("assets") / "runtime.js")
    program = live.sliders(model)
    found = page.evaluate(
        "async (own) => [...(await loaded(own))([[0.3, 40, 1]])[0]]",
        json.loads(json.dumps(program)),
    )
    wanted = expected(model, {"a": 0.3, "b": 40, "kind": "q"})
    assert program["exact"] == (most is None)
    if most:
        assert_allclose(found[0], wanted[0][0], rtol=1e-9)
        assert_allclose(found[2] - found[1], wanted[0][2] - wanted[0][1], rtol=0.3)
    else:
        assert_allclose(found, np.ravel(wanted), rtol=1e-8)


def test_an_interpolated_band_holds_as_much_as_the_true_one(quick_fit):
    x, new = np.split(np.random.default_rng(0).random((900, 4)), [300])
    model = quick_fit(x, np.sin(3 * x).prod(axis=1), transform="none")
    true, spread = model.predict(new).distribution, live._interpolated_spread(model)
    with jax.enable_x64(True):
        encoded = model.pipeline.entrance.encoded(new)
        shown = jax.vmap(spread)(encoded[:, None], true.location[:, None])[:, 0]
    assert np.mean(2 * ndtr(1.645 * np.array(shown) / true.spread) - 1) == pytest.approx(
        0.9, abs=0.02
    )


def test_the_learning_curve_tells_whether_runs_help(tmp_path):
    x = np.random.default_rng(0).random((800, 3))
    model = emulax.fit(x[:, :2], x[:, 0] + x[:, 2], model="linear")
    sizes, errors = (
        emulax.figures(model, learning_curve=True)["y: learning curve"].axes[0].lines[0].get_data()
    )
    assert sizes.tolist() == [80, 160, 320, 640]
    assert_allclose(errors, 12**-0.5, rtol=0.08)


def test_a_field_shows_its_held_out_runs():
    a, t = np.random.default_rng(0).random(40), np.linspace(0, 1, 9)
    model = emulax.fit(
        {"a": a, "u": np.exp(a[:, None] * t), "grid": t}, outputs="u", model="linear"
    )
    drawn = emulax.figures(model)["u: the worst run, truth and prediction"].axes[0]
    truth = {line.get_label(): line.get_ydata() for line in drawn.lines}["truth"]
    assert np.abs(np.exp(a[:, None] * t) - truth).max(axis=1).min() < 1e-6


def test_a_solutions_residual_matches_finite_differences():
    model, step = emulax.load(FIXTURES / "pinn-format1.emx"), 1e-3
    points = np.array([-0.6, 0.5]) + step * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
    laplacian = model.predict(points).mean["u"] @ [-4, 1, 1, 1, 1] / step**2
    found = model.residuals_at(np.array([[-0.6, 0.5], [0.5, -0.5]]))[:, 0]
    assert_allclose(found, [laplacian, np.nan], atol=2e-5)


def test_a_notebook_shows_the_verdict_as_text(awkward_model):
    text = awkward_model._repr_html_()
    assert "<script>" not in text and "&lt;script&gt;" in text and "held-out runs" in text
