"""Sections on the runs that a surrogate was scored on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from emulax.reports import plots
from emulax.reports.sections import Listing, Panel, Section, shown, titled
from emulax.storage.arrays import section

_WORST_RUNS = 5
_MOST_COLUMNS = 12
_MOST_CORNERS = 5


def against_actual(name: str, title: str, *values: Any) -> list[Panel]:
    """From actual values, means, stds and any normal scores."""
    actual, mean, std, normal = values
    missed = " Orange runs lie outside their 90% interval." * (normal is not None)
    return [
        Panel(
            f"{name}: predicted against actual",
            "Bars reach 1.64 standard deviations.",
            plots.parity(actual, mean, std, title),
        ),
        Panel(
            f"{name}: residuals",
            f"They should show no trend.{missed}",
            plots.residuals(actual, mean, normal, title),
        ),
    ]


def numbers(model: Any) -> Iterator[Section]:
    held, panels, listings = section("held_out", model.record.samples), [], []
    inputs = model.schema.inputs[:_MOST_COLUMNS]
    for column, output in shown(model).items():
        rows = np.flatnonzero(np.isfinite(held["actual"] + held["mean"] + held["std"])[:, column])
        if not len(rows):
            continue
        own = actual, mean, std, normal = [
            held[k][rows, column] for k in ("actual", "mean", "std", "normal")
        ]
        panels += against_actual(output.name, titled(output), *own)
        caption = "Honest intervals stay in the grey, which allows for luck."
        panels.append(Panel(f"{output.name}: calibration", caption, plots.calibration(normal)))
        worst = [
            [actual[i], mean[i], std[i]]
            + [
                v.labels[int(x)] if v.labels else x
                for v, x in zip(inputs, held["x"][rows[i]], strict=False)
            ]
            for i in np.argsort(-np.abs(actual - mean))[:_WORST_RUNS]
        ]
        header = "actual", "predicted", "std", *map(titled, inputs)
        listings.append(Listing(f"The worst runs for {output.name}", header, worst))
    count, scored = len(held["x"]), max(each["rows"] for each in model.validation.values())
    text = "Each run was predicted by a model that had not seen it."
    text += f" Shown are {count:,} of the {scored:,} that were scored." * (count < scored)
    yield Section("Held-out runs", text, panels, listings)


def classes(model: Any) -> Iterator[Section]:
    [(name, scores)] = model.validation.items()
    figure = plots.confusion(np.array(scores["confusion"]), scores["labels"])
    panel = Panel(f"{name}: confusion", "Each row is shaded by its shares.", figure)
    yield Section(
        "Held-out classes", "Each run was classed by a model that had not seen it.", [panel]
    )


def distribution(model: Any) -> Iterator[Section]:
    held, names = section("held_out", model.record.samples), model.outputs[:_MOST_CORNERS]
    drawn = model.mixture.sample(model.entered(held["x"])[0], 1, np.random.default_rng(0))[0]
    figure = plots.corner(held["actual"], drawn, names)
    caption = "Orange: held-out runs. Blue: one draw from the flow at each run's inputs."
    yield Section(
        "The joint distribution", "The two should look alike.", [Panel("corner", caption, figure)]
    )


def candidates(model: Any) -> Iterator[Section]:
    rows, outputs = model.record.candidates, [each.name for each in shown(model).values()]
    if len(rows) < 2:
        return
    chosen, panels = " and ".join(part.label for part in model.record.parts), []
    if "rmse" in rows[0]:
        header = "model", "runs", *(f"RMSE of {name}" for name in outputs)
        cells = [[each["model"], each["rows"], *map(each["rmse"].get, outputs)] for each in rows]
        errors = {each[0]: each[2] for each in cells if each[2] is not None}
        panels = [Panel(f"{outputs[0]}: candidates", "", plots.candidates(errors, outputs[0]))]
    else:
        header, cells = list(rows[0]), [list(each.values()) for each in rows]
    text = f"The surrogate is {chosen}. A candidate with fewer runs was beaten, and left early."
    yield Section("Candidates", text, panels, [Listing("Held-out errors", header, cells)])
