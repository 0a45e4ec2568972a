"""Check the plain arguments of a study."""

import numbers
from collections.abc import Iterable

import numpy as np

from emulax.errors import InputError


def counted(value: object, what: str, most: int, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(counted(seed, "The seed", 2**63, least=0))


def texts(given: str | Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
