"""Run independent pieces of work on all cores, without changing JAX's devices."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

import jax
from threadpoolctl import ThreadpoolController

from emulax.training import hosts
from emulax.training.stopping import Deadline

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def free_cores() -> int:
    """The cores that this thread may use: one, if it is itself among several workers."""
    if getattr(_worker, "busy", False):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_lanes() -> int:
    """How many compiled calls are worth running side by side. An accelerator takes one."""
    return free_cores() if jax.default_backend() == "cpu" else 1


@functools.cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be seen)

    return ThreadpoolController()


def blas_threads(count: int) -> contextlib.AbstractContextManager:
    """Set the threads of NumPy's and SciPy's linear algebra for a while.

    Idle BLAS threads spin and starve JAX, and their number changes the rounding. The setting is
    the whole process's, so workers leave it as their caller made it.
    """
    if getattr(_worker, "busy", False):
        return contextlib.nullcontext()
    return _libraries().limit(limits=count, user_api="blas")


def one_blas_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function that alternates between NumPy and JAX."""

    @functools.wraps(function)
    def limited(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with blas_threads(1):
            return function(*arguments, **options)

    return limited


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    deadline: Deadline | None = None,
) -> list[Result]:
    """Map in threads; compiled JAX and LAPACK release the interpreter while they run.

    Give the `deadline` of work that has one. After an error it expires, so that the running pieces
    return soon. Several processes consult each other on it, so there the pieces take turns.
    """
    items = list(items)
    if len(items) <= 1 or free_cores() == 1 or (deadline and hosts.several()):
        return [work(item) for item in items]
    x64 = jax.enable_x64.value  # a new thread would not inherit it

    def run(item: Item) -> Result:
        _worker.busy = True
        with jax.enable_x64(x64):
            return work(item)

    with ThreadPoolExecutor(free_cores()) as pool:
        try:
            return list(pool.map(run, items))
        except BaseException:
            if deadline:
                deadline.expire()
            pool.shutdown(cancel_futures=True)
            raise
