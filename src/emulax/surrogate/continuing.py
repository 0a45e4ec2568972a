"""Go on from a model of a table, with new runs."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from emulax.data.cells import spelling
from emulax.data.fields.sources import Source
from emulax.data.queries import find_columns
from emulax.data.roles import Request
from emulax.data.runs import known_runs, labels_of
from emulax.data.schema import Schema, Variable
from emulax.data.splits import repeats
from emulax.data.summaries import without_summaries
from emulax.data.table import Table
from emulax.errors import InputError
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.surrogate.surrogate import Surrogate

logger = logging.getLogger(__name__)


def check_continuable(old: Surrogate) -> None:
    tied = old.record.group and old.kind not in ("fields", "images")
    if old.kind in ("solution", "joined") or tied or old.record.model == "cokriging":
        raise InputError(
            "--from does not go on from a solution, from numbers and classes together, or from a "
            "fit with groups, fidelities or gradients. Fit all the runs afresh."
        )


def continued(old: Surrogate, source: Source, request: Request) -> tuple[Table, Request]:
    """The new runs, after those of the old model that they do not repeat."""
    schema, samples = old.schema, old.record.samples
    alike = {
        role: getattr(Request(), role)
        for role in ("inputs", "outputs")
        if ",".join(np.ravel(getattr(request, role) or ())) == ",".join(getattr(old, role))
    }
    if replace(request, missing=(), accept=(), **alike) != Request():
        raise InputError("With --from, the columns keep their roles. Leave those options out.")
    missing = schema.missing + request.missing
    table = without_summaries(source.table(old.inputs or old.outputs))
    schema = _with_new_labels(schema, table, missing)
    new = np.hstack(known_runs(table, schema, request.accept))
    kept = np.hstack([samples["training.x"], samples["training.y"]])
    if len(kept) < old.record.rows:
        if len(new) < old.record.rows:
            raise InputError(
                f"The model keeps only {len(kept):,} of its {old.record.rows:,} runs. Give the "
                "files of the earlier runs too."
            )
        kept = kept[:0]
    again = _among(kept, new)
    # A stochastic simulator repeats some runs by chance, but not all of them.
    kept = kept[~again] if old.kind != "flow" or again.all() else kept
    kept = np.vstack([kept, _failed(samples, new)])
    logger.info(f"{len(new):,} runs are given, and {len(kept):,} more come from the model.")
    columns: dict[str, Any] = {}
    for each, values in zip(schema.inputs + schema.outputs, np.vstack([kept, new]).T, strict=True):
        labels = np.array([*each.labels, None], object)
        columns[each.name] = (
            labels[np.nan_to_num(values, nan=-1).astype(int)] if each.labels else values
        )

    def where(row: int) -> str:
        return table.where(row - len(kept)) if row >= len(kept) else f"the model's run {row + 1}"

    variables = schema.inputs + schema.outputs
    units = {each.name: each.unit for each in variables if each.unit}
    categories = [each.name for each in variables if each.labels]
    roles = Request(old.outputs, old.inputs, (), categories, (), missing, request.accept)
    return Table(columns, table.source, units, where), roles


def _among(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Text files round, so a run is known again by its first digits."""
    same = repeats(np.nan_to_num(np.vstack([old, new]).astype(np.float32), nan=np.inf))
    return np.isin(same[: len(old)], same[len(old) :])


def _failed(samples: Arrays, new: np.ndarray) -> np.ndarray:
    """The model's runs that gave no output at all, unless they were run again."""
    lacking = samples["failed.outputs"]
    x = samples["failed.x"][lacking.all(axis=1)]
    x = x[~_among(x, new[:, : x.shape[1]])]
    return np.pad(x, ((0, 0), (0, lacking.shape[1])), constant_values=np.nan)


def _with_new_labels(schema: Schema, table: Table, missing: tuple[float, ...]) -> Schema:
    def widened(each: Variable) -> Variable:
        [name], known = find_columns(table, [each]), set(map(spelling, each.labels))
        found = labels_of(table, name, missing) if name and each.labels else ()
        return replace(each, labels=(*each.labels, *(a for a in found if spelling(a) not in known)))

    return Schema(*(tuple(map(widened, role)) for role in (schema.inputs, schema.outputs)), missing)


def start_of(old: Surrogate) -> Arrays:
    """Each part's state, under its label. Another basis would give the outputs other meanings."""
    arrays, start = old.parameters(), {}
    for place, part in enumerate([] if section("basis", arrays) else old.record.parts):
        start |= prefixed(part.label, section(f"parts.{place}", arrays))
    return start
