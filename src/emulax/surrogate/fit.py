"""Fit a surrogate to runs: a table, or fields."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emulax.data.arrays import as_table, is_array, joined
from emulax.data.cells import as_codes
from emulax.data.fields.sources import Source, training_source
from emulax.data.images import labelled_images
from emulax.data.roles import Names, Request
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.surrogate import registry, retraining
from emulax.surrogate.continuing import check_continuable, continued, start_of
from emulax.surrogate.order import Order
from emulax.surrogate.surrogate import Model, Surrogate, as_surrogate
from emulax.surrogate.tracking import Tracking, facts
from emulax.training import Check


def fit(
    data: Any,
    y: Any = None,
    *,
    outputs: Names = (),
    inputs: Names | None = None,
    ignore: Names = (),
    categorical: Names = (),
    group: Names = (),
    missing: float | Iterable[float] = (),
    accept: float | Iterable[float] = (),
    along: Names = (),
    trajectories: bool = False,
    copies: Any = None,
    sheet: str | None = None,
    decimal: str | None = None,
    model: str | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    progress: bool = True,
    start: Model | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float = 60.0,
    resume: bool = False,
    log: str | os.PathLike[str] | None = None,
    callbacks: Sequence[Callable[[Check, Any], bool | None]] = (),
    **settings: Any,
) -> Surrogate:
    """Fit a surrogate, and measure it on runs that it did not see.

    Args:
        data: A file or list of files, a DataFrame, a dict of arrays, or an array of inputs.
        y: The outputs, if `data` holds only inputs.
        outputs: The columns or arrays to predict: names, or patterns such as "cp_*".
        inputs: Those to predict from. By default all others but bookkeeping.
        ignore: Those to leave unused.
        categorical: Inputs or outputs whose numbers are labels.
        group: Columns whose equal values mark rows to hold out together.
        missing: Numbers that stand for no value, such as -999.
        accept: Numbers that look like such codes but are real.
        along: The abscissa, if a table's outputs are curves.
        trajectories: The outputs' second axis is time, to step along.
        copies: Augmented copies of images: a file, a dict of arrays, or a function of images.
        sheet: The sheet of a workbook.
        decimal: "." or ",", for numbers that can be read two ways.
        model: "auto" by default, or a name from docs/models.md or docs/fields.md.
        seed: The same seed gives the same surrogate, unless the time limit ends the fit.
        time_limit: Seconds. Only "auto" has one by default.
        progress: Show a progress bar, on a terminal only.
        start: An older model to go on from, with its roles, settings, and runs or weights.
        checkpoints: A folder in which networks keep their progress.
        checkpoint_seconds: The time between checkpoints, and before the first.
        resume: Go on from those checkpoints.
        log: A .jsonl file to add the settings, curves and scores to.
        callbacks: Each gets every check of every training, and the networks so far.
        settings: The model's own.
    """
    if old := None if start is None else as_surrogate(start):
        check_continuable(old)
    further = old if old and retraining.retrains(old) else None
    model, chosen = (
        retraining.settings_of(old, model, settings) if further else _chosen(old, model, settings)
    )
    order = Order(model, chosen, seed, time_limit, progress, old=further).checked()
    codes = as_codes(missing), as_codes(accept)
    request = Request(
        outputs, inputs, ignore, categorical, group, *codes, along, trajectories, copies
    )
    source = Source(data, sheet, decimal)
    if y is not None:
        if outputs:
            raise InputError("Give either y or outputs, not both.")
        source, request = _with_outputs(source, y, request, model in registry.OPERATOR_NAMES)
    if further:
        request = retraining.roles_of(further, request)
    elif old:
        table, request = continued(old, source, request)
        source = Source(table)
    return Tracking(checkpoints, checkpoint_seconds, resume, log).run(
        order._replace(callbacks=callbacks, start=start_of(old) if old else None),
        functools.partial(facts, source, request),
        functools.partial(_fitted, source, request),
    )


def _chosen(old: Surrogate | None, model: str | None, settings: dict[str, Any]) -> tuple[str, Any]:
    model = registry.chosen_model(model, settings)
    model = (model or (old.record.model if old else "auto")).strip().lower()
    if old and model == old.record.model:
        settings = old.record.settings | settings
    return model, registry.settings_class(model).parse(settings)


def _fitted(source: Source, request: Request, order: Order) -> Surrogate:
    """Each kind is imported only when it is needed, as importing is much of a small job."""
    operator = order.model in registry.OPERATOR_NAMES
    if not operator and (images := labelled_images(source, request)):
        from emulax.surrogate.classes.image_fit import fit_images

        return fit_images(*images, request, order)
    if order.model == "cnn":
        raise InputError("cnn classifies images: it needs an array of them, and one of labels.")
    if request.copies is not None or getattr(order.settings, "augment", None):
        raise InputError("augment and copies are for labelled images. Tables take a symmetry.")
    if order.model == "flow":
        found, request = _as_columns(source, request)
    else:
        found = training_source(source, request, insist=operator)
    if not isinstance(found, Table):
        if order.model == "cokriging":
            raise InputError("Fidelities and gradients are for tables of single numbers.")
        from emulax.surrogate.fields.fit import fit_fields

        return fit_fields(found, request, order)
    if operator or request.trajectories:
        raise InputError(
            f"{'--trajectories' if request.trajectories else order.model} is for fields, and "
            f"{found.source} is a plain table. If its outputs are curves, name their abscissa "
            "with --along."
        )
    from emulax.surrogate.tables.fit import fit_table

    return fit_table(found, request, order)


def _as_columns(source: Source, request: Request) -> tuple[Table, Request]:
    """An array of several columns stands for all of them."""
    if request.along:
        raise InputError("A flow takes a table, with a column for each point of a curve.")
    table, arrays = source.table("x"), source.arrays() or {}

    def widened(patterns: Names) -> list[str]:
        given = (
            patterns.split(",")
            if isinstance(patterns, str) and arrays
            else np.ravel(patterns).tolist()
        )
        return [
            f"{each}_*" if each in arrays and each not in table.columns else each for each in given
        ]

    inputs = request.inputs and widened(request.inputs)
    return table, replace(request, outputs=widened(request.outputs), inputs=inputs)


def _with_outputs(source: Source, y: Any, request: Request, fields: bool) -> tuple[Source, Request]:
    data = source.data
    if fields or any(getattr(each, "ndim", 0) > 2 for each in (data, y)):
        results = y if isinstance(y, Mapping) else {"y": y}
        causes = {"x": data} if is_array(data) else source.arrays() or source.table("x").columns
        return Source({**causes, **results}), replace(request, outputs=list(results))
    table = source.table("x")
    if request.inputs is None and is_array(data):
        request = replace(request, inputs=list(table.columns))
    results = as_table(np.asarray(y) if getattr(y, "name", "") is None else y, "y")
    return Source(joined(table, results)), replace(request, outputs=list(results.columns))
