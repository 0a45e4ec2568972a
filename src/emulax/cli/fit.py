import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli import hosts
from emulax.cli.options import (
    Accept,
    Along,
    Categorical,
    CheckpointSeconds,
    Copies,
    Data,
    Decimal,
    Group,
    Ignore,
    Inputs,
    Log,
    Missing,
    Out,
    Outputs,
    Pairs,
    Resume,
    Seed,
    Sheet,
    checkpoint_folder,
    given_settings,
)
from emulax.cli.printing import print_members, print_verdicts
from emulax.storage.atomic import check_writable
from emulax.surrogate.registry import MODEL_NAMES, chosen_model, stored_settings

logger = logging.getLogger(__name__)


def fit(
    data: Data,
    out: Out,
    outputs: Outputs = None,
    inputs: Inputs = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    group: Group = None,
    along: Along = None,
    trajectories: Annotated[
        bool, Option("--trajectories", help="Step along the outputs' second axis.")
    ] = False,
    copies: Copies = None,
    missing: Missing = None,
    accept: Accept = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    model: Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(MODEL_NAMES)}.")] = None,
    members: Annotated[int | None, Option(help="Networks in an ensemble.")] = None,
    bayesian: Annotated[bool, Option("--bayesian", help="Variational weights.")] = False,
    fidelity: Annotated[
        str | None, Option(metavar="COLUMN", help="Tells coarse runs from fine ones.")
    ] = None,
    gradients: Annotated[
        bool, Option("--gradients", help="Learn from columns like dy_dx.")
    ] = False,
    pairs: Pairs = None,
    seed: Seed = 0,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Only auto has one by default.")
    ] = None,
    start: Annotated[
        Path | None, Option("--from", metavar="MODEL.emx", help="Go on from it, with new runs.")
    ] = None,
    resume: Resume = False,
    checkpoint_seconds: CheckpointSeconds = 60.0,
    log: Log = None,
    coordinator: hosts.Coordinator = None,
    processes: hosts.Processes = None,
    process_id: hosts.ProcessId = None,
    slurm: hosts.Slurm = False,
) -> None:
    """Fit a surrogate to runs, in a table or as fields, and say how far to trust it."""
    from emulax.training.checkpoints import discard

    given = ({"bayesian": "variational"} if bayesian else {}) | given_settings(pairs, members)
    if first := hosts.joined(coordinator, processes, process_id, slurm):
        check_writable(out, [*data, *filter(None, [copies])])
    if bayesian and not (model or start):
        model = "mlp"
    given |= ({"fidelity": fidelity} if fidelity else {}) | (
        {"gradients": True} if gradients else {}
    )
    model = chosen_model(model, given)
    old = emulax.load(start) if start else None
    own = (
        "auto"
        if old is None
        else old.record.parts[0].model
        if old.kind == "fields"
        else old.record.model
    )
    given = stored_settings(model or own).named(given)
    folder = checkpoint_folder(out, data)
    surrogate = emulax.fit(
        data,
        outputs=outputs or (),
        inputs=inputs or None,
        ignore=ignore or (),
        categorical=categorical or (),
        group=group or (),
        missing=missing or (),
        accept=accept or (),
        along=along or (),
        trajectories=trajectories,
        copies=copies,
        sheet=sheet,
        decimal=decimal,
        model=model,
        seed=seed,
        time_limit=time_limit,
        progress=first,
        start=old,
        checkpoints=folder,
        checkpoint_seconds=checkpoint_seconds,
        resume=resume,
        log=log,
        **given,
    )
    if not first:
        return
    surrogate.save(out)
    discard(folder)
    logger.info(f"Saved {out}: {' + '.join(part.label for part in surrogate.record.parts)}")
    print_members(surrogate)
    print_verdicts(surrogate)


def settings_help(among: tuple[str, ...] = MODEL_NAMES) -> str:
    """Each setting once, under the models that have it."""
    models: dict[tuple[str, str, str], list[str]] = {}
    for name in among:
        for row in stored_settings(name).described():
            models.setdefault(row, []).append(name)
    sections: dict[str, list[str]] = {}
    for (key, default, text), names in models.items():
        title = "every model" if len(names) == len(among) > 1 else ", ".join(names)
        sections.setdefault(title, []).append(f"  {f'{key}={default}':<20} {text}")
    # \b keeps the lines from being rewrapped.
    return "\n\n".join("\n".join([f"\b\nSettings of {k}:", *v]) for k, v in sections.items())
