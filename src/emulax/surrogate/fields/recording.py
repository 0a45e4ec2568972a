"""What a fit of fields says when it starts, and remembers when it ends."""

import logging
from dataclasses import asdict

import numpy as np

from emulax.data.fields.domains import Grid
from emulax.data.fields.frame import Frame
from emulax.data.fields.runs import Cases
from emulax.data.fields.training import TrainingRuns
from emulax.data.roles import announce_roles
from emulax.data.schema import Variable
from emulax.surrogate.fields.choice import Choice
from emulax.surrogate.fields.forecast import channels_of
from emulax.surrogate.order import Order
from emulax.surrogate.record import Record
from emulax.surrogate.verdict import diverged_caveat, judge

logger = logging.getLogger(__name__)


def announce(runs: TrainingRuns, frame: Frame) -> None:
    def described(variable: Variable) -> str:
        kind = f"field of {variable.channels} channels" if variable.channels > 1 else variable.kind
        return variable.name + f" ({kind})" * (variable.kind in ("field", "category"))

    schema, layout, domain = runs.schema, runs.layout, runs.data.domain
    inputs = [
        *map(described, schema.inputs),
        *["the geometry"] * layout.moving,
        *["the state"] * (layout.steps > 0),
    ]
    announce_roles(inputs, map(described, schema.outputs), runs.roles.unused)
    wrapped = [name for name, wraps in zip(layout.along, frame.periodic, strict=False) if wraps]
    facts = [
        f"a grid of {' x '.join(map(str, domain.shape))}"
        if isinstance(domain, Grid)
        else f"{'up to ' * layout.moving}{domain.size:,} points",
        *[f"periodic along {' and '.join(wrapped)}"] * bool(wrapped),
        *["two branches kept apart"] * bool(layout.sides),
        *[f"a hole of {runs.hole.sum():,} points"] * bool(runs.hole.any()),
        *[f"{layout.steps:,} time steps"] * (layout.steps > 0),
    ]
    logger.info(f"Fields: {len(runs.rows):,} runs on {', '.join(facts)}.")


def record_of(
    runs: TrainingRuns,
    count: int,
    some: Cases,
    choice: Choice,
    validation: dict,
    order: Order,
    cut: bool,
) -> Record:
    schema, x = runs.schema, runs.data.x[runs.rows]
    columns = list(x.T) + [
        some.fields[..., own] for _, own in channels_of(schema.inputs[x.shape[1] :])
    ]
    names = [each.name for each in schema.outputs]
    caveats = [diverged_caveat(runs.diverged)] if runs.diverged else []
    return Record(
        model=order.model,
        settings=asdict(order.settings),
        parts=[choice.part],
        seed=order.seed,
        stopped_by_time=cut,
        rows=len(runs.rows),
        ranges={
            each.name: [float(np.nanmin(values)), float(np.nanmax(values))]
            for each, values in zip(schema.inputs, columns, strict=True)
        },
        unused=runs.roles.unused,
        group=runs.roles.group,
        failed=dict.fromkeys(names, count - len(runs.rows)),
        validation=validation,
        verdict={
            each.name: judge(validation[each.name], each.unit, caveats) for each in schema.outputs
        },
        candidates=[
            {
                "model": each.name,
                "rows": len(each.actual[0]),
                "rmse": dict(zip(names, each.rmse, strict=True)),
            }
            for each in choice.compared
        ],
        samples={"training.x": x[:2000], "training.y": runs.data.y[runs.rows[:2000]]},
    )
