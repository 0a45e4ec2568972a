from pathlib import Path
from typing import Annotated

from typer import Option

import emulax
from emulax.cli.options import Level, Model


def export(
    model: Model,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL.onnx", help=".onnx or .stablehlo.")],
    level: Level = 0.9,
) -> None:
    """Write the surrogate for another runtime, with its intervals and range check inside."""
    emulax.export(model, out, level=level)
