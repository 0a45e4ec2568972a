"""The command line: parse, call the library, print. Commands import JAX only when they run."""

import contextlib
import gc
import logging
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from emulax import __version__
from emulax.cli import analysis, planning
from emulax.cli.demo import demo
from emulax.cli.evaluate import evaluate
from emulax.cli.export import export
from emulax.cli.extract import extract
from emulax.cli.fit import fit, settings_help
from emulax.cli.infer import infer
from emulax.cli.inspect import inspect
from emulax.cli.predict import predict
from emulax.cli.printing import Notes
from emulax.cli.report import report
from emulax.cli.solve import solve
from emulax.cli.tune import tune
from emulax.errors import FitError, InputError, printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(epilog=settings_help())(fit)
app.command(epilog=settings_help(("pinn",)))(solve)
for command in (
    *(predict, evaluate, inspect, extract, tune),
    *(planning.design, planning.run, planning.suggest, planning.loop),
    *(analysis.optimize, analysis.sensitivity, analysis.propagate, infer, report, export, demo),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"emulax {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Surrogate models of simulations, with error bars that hold."""


def run(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    logger, notes = logging.getLogger("emulax"), Notes()
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="emulax")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (InputError, FitError, MemoryError, OSError) as error:
        print(f"Error: {printable(str(error) or 'Out of memory.')}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        logger.removeHandler(notes)
        logger.setLevel(logging.NOTSET)
    return 0


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no draft file is left
    _use_compilation_cache()
    gc.set_threshold(50_000)  # collecting during imports, and at the end, takes half a second
    status = run()
    gc.freeze()
    hosts = sys.modules.get("emulax.training.hosts")
    if status and hosts and hosts.several():  # an orderly exit would wait for the other processes
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def _use_compilation_cache() -> None:
    """Whoever can write to the cache can run code as the user, so it must be private."""
    folder = os.environ.get("EMULAX_CACHE", platformdirs.user_cache_dir("emulax"))
    with contextlib.suppress(OSError):
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        status = Path(folder).stat()
        private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
        if folder and private and os.access(folder, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", folder)
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
            # An entry that another process is still writing is simply compiled again.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation")
