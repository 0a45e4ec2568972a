"""A progress bar on standard error, which vanishes when done and stays out of log files."""

import contextlib
import sys
from collections.abc import Callable, Generator


@contextlib.contextmanager
def progress_bar(title: str, total: int, *, show: bool) -> Generator[Callable[[int], None]]:
    """Yields a function to call with each further amount of work done."""
    if not (show and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda amount: bar.advance(task, amount)
