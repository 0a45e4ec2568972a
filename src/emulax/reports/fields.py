"""Sections that show fields: a surrogate's held-out runs, and an equation's solution."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from emulax.data.fields.domains import Grid
from emulax.reports import plots
from emulax.reports.heldout import against_actual
from emulax.reports.sections import MOST_OUTPUTS, Listing, Panel, Section, shown, titled
from emulax.storage.arrays import section

_MOST_POINTS = 30_000


def held_out(model: Any) -> Iterator[Section]:
    if not section("examples", model.record.samples):
        yield Section("Held-out runs", "This file keeps no examples. Fit it again to see some.")
        return
    for place, output in shown(model).items():
        own = section(f"examples.{place}", model.record.samples)
        if not own:
            continue
        if output.kind != "field":
            values = (own[key].ravel() for key in ("actual", "mean", "std"))
            panels = against_actual(output.name, titled(output), *values, None)
            yield Section(f"Held-out runs: {output.name}", "", panels)
            continue
        text = "Predicted by a model that had not seen it."
        text += " This is the last step of a rollout." * (model.layout.steps > 0)
        text += " This is the first channel." * (output.channels > 1)
        text += " This is a slice through the middle." * (model.domain.points.shape[-1] > 2)
        for run, kind in enumerate(("A typical", "The worst")):
            points = own["points"][run] if "points" in own else None
            values = [own[key][run, :, 0].astype(float) for key in ("actual", "mean", "std")]
            figures = _figures(model, points, titled(output), *values)
            panels = [
                Panel(f"{output.name}: {kind.lower()} run, {k}", "", v) for k, v in figures.items()
            ]
            yield Section(f"{kind} held-out run: {output.name}", text, panels)


def _figures(
    model: Any, points: np.ndarray | None, name: str, *values: np.ndarray
) -> dict[str, Any]:
    domain, labels = model.domain, model.layout.along
    points = domain.points if points is None else points
    if points.shape[1] == 1 or model.layout.sides:
        order = np.lexsort(points.T)
        # A second branch runs back, so that the line goes around.
        order = np.concatenate(
            [own[:: 1 - 2 * i] for i, own in enumerate(np.array_split(order, points.shape[1]))]
        )
        x, (actual, mean, std) = points[order, 0], (each[order] for each in values)
        both, error = {"truth": actual, "prediction": mean}, {"error": mean - actual, "zero": 0 * x}
        return {
            "truth and prediction": plots.curve(x, both, 1.645 * std, (labels[0], name)),
            "error and spread": plots.curve(
                x, error, 1.645 * std, (labels[0], "error, and the band")
            ),
        }
    if isinstance(domain, Grid):
        where, middle = domain.axes[:2], tuple(size // 2 for size in domain.shape[2:])
        actual, mean, std = (each.reshape(domain.shape)[:, :, *middle] for each in values)
    else:
        rows = np.flatnonzero(~np.isnan(points[:, 0]))
        if points.shape[1] > 2:
            depth = np.abs(points[rows, 2] - np.median(points[rows, 2]))
            rows = rows[depth <= np.quantile(depth, 0.2)]
        rows = rows[:: 1 + len(rows) // _MOST_POINTS]
        where, (actual, mean, std) = points[rows, :2], (each[rows] for each in values)
    shared = {"vmin": np.nanmin([actual, mean]), "vmax": np.nanmax([actual, mean])}
    parts = {
        "truth": (actual, shared),
        "prediction": (mean, shared),
        "error": (mean - actual, plots.centred(mean - actual)),
        "spread": (std, {"cmap": "Oranges", "vmin": 0}),
    }
    return {k: plots.surface(where, v, labels[:2], k, colours) for k, (v, colours) in parts.items()}


def solution(model: Any) -> Iterator[Section]:
    problem = model.form.problem
    names, ranges = problem.coordinates[:2], problem.ranges
    axes = [np.linspace(*ranges[name], 400 if len(names) == 1 else 100) for name in names]
    held = {
        k: v[1] if k == problem.time else np.mean(v) for k, v in ranges.items() if k not in names
    }
    sites = dict(zip(names, np.meshgrid(*axes, indexing="ij"), strict=True)) | held
    x = np.stack(np.broadcast_arrays(*(sites[name] for name in ranges)), axis=-1)
    rows = x.reshape(-1, len(ranges))

    def panel(name: str, caption: str, values: np.ndarray, title: str, colours: dict) -> Panel:
        values = values.reshape(x.shape[:-1])
        if len(names) == 1:
            return Panel(
                name, caption, plots.curve(axes[0], {title: values}, None, (names[0], title))
            )
        return Panel(name, caption, plots.surface(axes, values, names, title, colours))

    means = list(model.predict(rows).mean.items())[:MOST_OUTPUTS]
    panels = [panel(f"{name}: solution", "", values, name, {}) for name, values in means]
    pairs = list(zip(problem.equations, model.residuals_at(rows).T, strict=True))[:MOST_OUTPUTS]
    panels += [
        panel(f"residual {number}", equation.text, values, "residual", plots.centred(values))
        for number, (equation, values) in enumerate(pairs, 1)
    ]
    cells = [
        [
            each["role"],
            each["text"],
            *(["exact"] * 2 if each["exact"] else [each["rms"], each["relative"]]),
        ]
        for each in model.residuals
    ]
    listings = [Listing("On fresh points", ("", "", "residual", "relative"), cells)]
    if constants := {k: v for k, v in model.estimates.items() if "value" in v}:
        found = [
            [k, v["value"], v["std"]] if v["identified"] else [k, "not identified", ""]
            for k, v in constants.items()
        ]
        listings.append(Listing("Estimates", ("", "value", "std"), found))
    text = " ".join(f"Shown at {name} = {value:g}." for name, value in held.items())
    yield Section("The solution", text, panels, listings)
