"""One HTML page, or the same figures for your own use."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from emulax.errors import InputError, printable
from emulax.reports import analysis, fields, heldout, live
from emulax.reports.sections import MOST_OUTPUTS, Listing, Section, titled
from emulax.storage.atomic import check_writable, replacing
from emulax.surrogate.surrogate import Model, Surrogate, as_surrogate
from emulax.surrogate.verdict import ADVICE

_MOST_LISTED = 12
_SCORES = {"rows": "held-out runs", "relative_l2": "relative L2", "rmse": "RMSE", "r2": "R2"}
_SCORES |= {"coverage": "inside 90% interval", "accuracy": "accuracy", "log_loss": "log loss"}
_BY_KIND: dict[str, list[Callable[[Any], Iterator[Section]]]] = {
    "table": [heldout.numbers],
    "flow": [heldout.distribution, heldout.numbers],
    "classes": [heldout.classes],
    "images": [heldout.classes],
    "fields": [fields.held_out],
    "solution": [fields.solution],
}


def _members(model: Surrogate) -> list[Any]:
    return vars(model)["members"] if model.kind == "joined" else [model]


def _sections(model: Surrogate, learning_curve: bool, pool: Executor) -> Iterator[Section]:
    """The last is the slowest, and is worked out while the others are drawn."""
    varied = model.kind != "solution" and 0 < len(model.inputs) == len(model.schema.levels)
    last = pool.submit(lambda: list(analysis.importance(model)) if varied else [])

    def all_of_them() -> Iterator[Section]:
        for member in _members(model):
            for make in _BY_KIND[member.kind]:
                yield from make(member)
        if learning_curve:
            last.result()  # both set the threads of the linear algebra
            yield from analysis.more_runs(_members(model)[0])
        for member in _members(model):
            yield from heldout.candidates(member)
        yield from last.result()

    return all_of_them()


def figures(model: Model, *, learning_curve: bool = False) -> dict[str, Figure]:
    """The report's plots, by name."""
    with ThreadPoolExecutor(1) as pool:
        sections = _sections(as_surrogate(model), learning_curve, pool)
        return {panel.name: panel.figure for each in sections for panel in each.panels}


def report(model: Model, path: str | os.PathLike[str], *, learning_curve: bool = False) -> None:
    """Write a page that works offline. It holds training runs: see docs/sharing.md.

    Args:
        learning_curve: Fit again to fewer runs, to show whether more would help.
    """
    path, surrogate = Path(path), as_surrogate(model)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. End the name {path.name} in .html.")
    check_writable(path, [] if model is surrogate else [str(model)])
    names = surrogate.outputs if len(surrogate.outputs) <= _MOST_LISTED else surrogate.worst_first()
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("emulax.reports", "assets"), autoescape=True, finalize=_cell
    )
    with ThreadPoolExecutor(1) as pool:
        page = pages.get_template("page.html").render(
            model=surrogate,
            names=names[:_MOST_LISTED],
            most_outputs=MOST_OUTPUTS,
            advice=ADVICE,
            scores=_scores(surrogate, names[:_MOST_LISTED]),
            sections=_sections(surrogate, learning_curve, pool),
            sliders=live.sliders(_members(surrogate)[0]),
            inputs=_inputs(surrogate),
            drawn=_drawn,
        )
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else printable(value) if type(value) is str else value


def _scores(model: Surrogate, names: Any) -> Listing | None:
    keys = [key for key in _SCORES if any(key in model.validation[name] for name in names)]
    formats = {"r2": "{:.6g}", "coverage": "{:.1%}", "accuracy": "{:.1%}", "rows": "{:,}"}

    def cell(name: str, key: str) -> str:
        value = model.validation[name].get(key)
        return "" if value is None else formats.get(key, "{:.3g}").format(value)

    rows = [[name, *(cell(name, key) for key in keys)] for name in names]
    return Listing("", ["output", *map(_SCORES.__getitem__, keys)], rows) if keys else None


def _inputs(model: Surrogate) -> Listing:
    rows = [
        [
            titled(each),
            ", ".join(each.labels[:20])
            or "{:.5g} to {:.5g}".format(*model.record.ranges[each.name]),
        ]
        for each in model.schema.inputs[:100]
    ]
    return Listing("", ("input", "range"), rows)


def _drawn(figure: Figure) -> str:
    """As SVG whose text the browser sets, in any script."""
    stream = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(stream, format="svg", dpi=130, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
