"""Start a fit as one of several processes."""

import logging
from typing import Annotated

from typer import Option

from emulax.errors import InputError

Coordinator = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Where process 0 of several listens.")
]
Processes = Annotated[int | None, Option(help="How many share the fit.")]
ProcessId = Annotated[int | None, Option(help="This one's number, from 0.")]
Slurm = Annotated[bool, Option("--slurm", help="Take those three from Slurm.")]


def joined(coordinator: str | None, processes: int | None, place: int | None, slurm: bool) -> bool:
    """Whether this is the process that reports and writes."""
    from emulax.training import hosts

    given = [each is not None for each in (coordinator, processes, place)]
    if coordinator is not None and processes is not None and place is not None and not slurm:
        hosts.join(coordinator, processes, place)
    elif any(given):
        raise InputError("Give --coordinator, --processes and --process-id together, or --slurm.")
    elif slurm:
        hosts.join_slurm()
    if not hosts.is_first():
        logging.getLogger("emulax").setLevel(logging.ERROR)
    return hosts.is_first()
