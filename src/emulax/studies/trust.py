"""What every study checks: the surrogate's verdict, and how far it is asked to extrapolate."""

import logging
from typing import NamedTuple

import numpy as np

from emulax.errors import InputError, listed
from emulax.studies.arguments import generator
from emulax.studies.kinds import response_of
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.reading import Given, read_space
from emulax.studies.spaces.space import Space
from emulax.surrogate.surrogate import Model, as_surrogate

logger = logging.getLogger(__name__)


MOST_BEYOND = 0.1


class Study(NamedTuple):
    response: AbstractResponse
    space: Space
    rng: np.random.Generator
    distrusted: list[str]


def begin(model: Model, space: Given | None, seed: int) -> Study:
    model = as_surrogate(model)
    if distrusted := [name for name, each in model.verdict.items() if each.trust == "none"]:
        logger.warning(
            f"Do not trust what follows for {listed(map(repr, distrusted))}: the surrogate failed "
            "its own check. See `emulax inspect`."
        )
    response = response_of(model)
    return Study(response, read_space(space, response.space), generator(seed), distrusted)


class Coverage(NamedTuple):
    """Shares of some evaluations."""

    outside: float
    beyond: float
    """Those that are still out of range when moved a tenth of the way to the middle."""
    culprits: list[str]

    @classmethod
    def of(
        cls, response: AbstractResponse, x: np.ndarray, weights: np.ndarray | None = None
    ) -> "Coverage":
        rows = slice(None, None, 1 + len(x) // int(np.clip(2**22 // response.size, 64, 1024)))
        x, weights = x[rows], None if weights is None else weights[rows]
        low, high = np.transpose([response.model.record.ranges[k] for k in response.space.names])
        numeric = np.equal(response.model.schema.levels, 0)
        log = np.array([getattr(each, "log", False) for each in response.space.marginals])
        own, start, end = (
            np.where(log, np.log(np.maximum(each, 1e-300)), each) for each in (x, low, high)
        )
        outside = beyond = ~response.in_range(x)
        if outside.any():
            moved = 0.9 * own + 0.05 * (start + end)
            moved = np.where(log, np.exp(log * moved), np.where(numeric, moved, x))
            beyond = outside & ~response.in_range(moved)
        far = np.abs(own - (start + end) / 2) > 0.55 * (end - start)
        past = far.mean(axis=0) > MOST_BEYOND / 4
        culprits = [
            f"{name!r} was fitted from {a:.4g} to {b:.4g}"
            for name, a, b, flag in zip(
                response.space.names, low, high, past & numeric, strict=True
            )
            if flag
        ]
        return cls(
            *(float(np.average(each, weights=weights)) for each in (outside, beyond)), culprits
        )

    @property
    def holds(self) -> bool:
        return self.beyond <= MOST_BEYOND

    def complaint(self) -> str:
        cause = listed(self.culprits, 4) or "the runs fill only part of their ranges"
        return (
            f"{self.outside:.0%} of the evaluations that it rests on are out of range: {cause}. "
            "Add runs there, narrow the --space, or pass --extrapolate."
        )

    def checked(self, extrapolate: bool) -> float:
        if not (self.holds or extrapolate):
            raise InputError(f"The result is withheld, as {self.complaint()}")
        return reported(self.outside)


def reported(share: float) -> float:
    level = logging.WARNING if share > MOST_BEYOND else logging.INFO
    logger.log(level, f"{share:.1%} of the evaluations are out of range.")
    return share


def check_defined(y: np.ndarray) -> None:
    if share := np.isnan(y).all(axis=-1).mean():
        raise InputError(
            f"The model has no prediction for {share:.1%} of the space, which lies outside its "
            "domain. Fix or narrow the coordinates with --space."
        )
