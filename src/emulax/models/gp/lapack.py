"""In-place LAPACK on symmetric matrices, reading and writing the lower triangle only.

JAX has no `potri` and its Cholesky is half as fast. SciPy's Python wrappers hold the interpreter
lock, so that fits could not share the cores; its Cython ones, called through ctypes, do not.
"""

import ctypes
import functools
import importlib
from collections.abc import Callable

import numpy as np

from emulax.errors import FitError
from emulax.training import hosts
from emulax.training.cores import blas_threads, free_cores

JITTER = 1e-12


@functools.cache
def _routine(name: str) -> Callable[..., None]:
    from scipy import LowLevelCallable

    exported = LowLevelCallable.from_cython(
        importlib.import_module("scipy.linalg.cython_lapack"), name
    )
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.CFUNCTYPE(None)(address_of(exported.function, exported.signature.encode()))


def _call(name: str, matrix: np.ndarray, *flags: bytes, share: bool = True) -> bool:
    assert matrix.dtype == np.float64 and matrix.flags.c_contiguous
    size, info = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    share = share and len(matrix) > 1500 and not hosts.several()  # all hosts must round alike
    with blas_threads(free_cores() if share else 1):
        # NumPy's lower triangle is Fortran's upper.
        _routine(name)(b"U", *flags, size, matrix.ctypes, size, ctypes.byref(info))
    return info.value == 0


def cholesky(build: Callable[[], np.ndarray], noise: float, *, share: bool = True) -> np.ndarray:
    """The factor of `build()` plus noise, with the least jitter that lets it exist.

    With `share`, a large matrix uses all free cores, and its rounding depends on their number.
    """
    for jitter in JITTER * 100.0 ** np.arange(6):
        matrix = build()
        diagonal = np.einsum("ii->i", matrix)
        diagonal += noise + jitter * diagonal.mean()
        if _call("dpotrf", matrix, share=share) and np.isfinite(diagonal).all():
            return matrix
    raise FitError("The kernel's matrix is not positive definite, even with jitter.")


def solve(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    from scipy.linalg import cho_solve

    return cho_solve((factor.T, False), vector, check_finite=False)


def inverse_from(factor: np.ndarray) -> np.ndarray:
    """Overwrite a factor with the inverse of the matrix that it came from."""
    _call("dpotri", factor)
    return factor


def inverted(factor: np.ndarray, *, share: bool = True) -> np.ndarray:
    """Overwrite a factor with its own inverse."""
    _call("dtrtri", factor, b"N", share=share)
    return factor


def whitener(build: Callable[[], np.ndarray], noise: float) -> np.ndarray:
    """The inverse of the factor, with the same rounding on any number of cores."""
    return inverted(cholesky(build, noise, share=False), share=False)
