"""Sections that are worked out for the report: what matters, and whether more runs would help."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from emulax.data.dataset import Dataset
from emulax.data.splits import folds, groups_of
from emulax.errors import InputError
from emulax.models.family import Job
from emulax.reports import plots
from emulax.reports.sections import MOST_OUTPUTS, Panel, Section, shown, titled
from emulax.studies.quiet import quietly
from emulax.studies.sensitivity import sensitivity
from emulax.surrogate.tables.encoding import encode
from emulax.training import Deadline
from emulax.training.cores import in_parallel, one_blas_thread
from emulax.uncertainty.model import moments

_EFFECTS = 4


def importance(model: Any) -> Iterator[Section]:
    title = "What matters"
    try:
        with quietly():
            found = sensitivity(model, evaluations=60_000 if model.record.rows < 600 else 12_000)
    except InputError as error:
        yield Section(title, f"{error} See emulax sensitivity.")
        return
    names = [each.name for each in shown(model).values() if each.name in found["outputs"]]
    panels = []
    for name in names or list(found["outputs"])[-MOST_OUTPUTS:]:
        own = found["outputs"][name]
        caption = "Lines are 90% intervals, which include the surrogate's error."
        panels.append(Panel(f"{name}: sensitivity", caption, plots.indices(own, name)))
        strongest = sorted(own["effects"], key=own["total"].get, reverse=True)[:_EFFECTS]
        if curves := {each: own["effects"][each] for each in strongest}:
            caption = "Averaged over the other inputs."
            panels.append(Panel(f"{name}: main effects", caption, plots.effects(curves, name)))
    text = (
        "Sobol indices, with each input spread over its training range independently. "
        f"{found['out_of_range']:.0%} of those points are out of range."
    )
    yield Section(title, text, panels)


def more_runs(model: Any) -> Iterator[Section]:
    title, record = "Would more runs help?", model.record
    plain = model.kind == "table" and record.model != "cokriging" and not record.group
    if not plain or len(np.unique(groups_of(record.samples["training.x"]))) < 20:
        yield Section(title, "This needs a table of 20 runs or more, without groups or fidelities.")
        return
    sizes, errors = _learning_curve(model)
    panels = []
    for column, output in shown(model).items():
        own = np.maximum(errors[:, column], 1e-300)
        cut = 1 - 2 ** np.polyfit(np.log(sizes[-3:]), np.log(own[-3:]), 1)[0]
        caption = (
            f"Yes: each doubling of the runs has cut the error by about {cut:.0%}."
            if cut > 0.1
            else "Hardly: doubling the runs has cut the error by under 10%."
        )
        figure = plots.learning(sizes, own, titled(output))
        panels.append(Panel(f"{output.name}: learning curve", caption, figure))
    kept = len(record.samples["training.x"])
    text = f"The main model, fitted again to parts of the {kept:,} runs that the file keeps."
    yield Section(title, text + f" The fit had {record.rows:,}." * (kept < record.rows), panels)


@one_blas_thread
def _learning_curve(model: Any) -> tuple[np.ndarray, np.ndarray]:
    x, y = (model.record.samples[f"training.{key}"] for key in "xy")
    data, rng = Dataset(x, y, groups_of(x), model.schema.levels), np.random.default_rng(0)
    part = model.record.parts[model.pipeline.model.weights.sum(axis=1).argmax()]
    fold, positive = folds(data.groups, 5, rng), np.nanmin(y, axis=0) > 0
    others = [
        rng.permutation(np.flatnonzero(fold != each)) for each in range(2 + 3 * (len(x) < 300))
    ]
    sizes = np.unique(np.maximum(min(map(len, others)) // np.array([8, 4, 2, 1]), 4))

    def squares(task: tuple[int, int]) -> np.ndarray:
        size, held = task[0], data.take(fold == task[1])
        encoding, encoded = encode(data.take(others[task[1]][:size]), part.settings, positive)
        own = encoding.of_outputs(part.family.fit(encoded, part.settings, Job(0, Deadline())))
        predicted = encoding.outputs.decode(moments(own, encoding.inputs.encode(held.x)).mean)
        return np.ma.masked_invalid((predicted - held.y) ** 2).mean(axis=0).filled(np.nan)

    found = in_parallel(squares, [(size, each) for size in sizes for each in range(len(others))])
    return sizes, np.sqrt(np.nanmean(np.reshape(found, (len(sizes), len(others), -1)), axis=1))
