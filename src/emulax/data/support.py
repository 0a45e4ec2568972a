"""Where each output can lie: within bounds, on a lattice such as the counts, or exactly on an atom.

A value is an atom, such as an exact zero, or else becomes a standardised number on the whole line.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import equinox as eqx
import jax
import numpy as np

from emulax.data import names
from emulax.data.encoders import Scaler
from emulax.data.values import Values, namespace
from emulax.errors import InputError, suggestion

_MOST_LEVELS = 12
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_BOUNDS = re.compile(rf"\s*(.+?)\s*[:=]\s*({_NUMBER})?\s*\.\.\s*({_NUMBER})?\s*", re.IGNORECASE)

Bounds = tuple[float, float]


def declared_bounds(text: str | None, outputs: Sequence[str]) -> dict[str, Bounds]:
    """From text such as "share: 0..100; mass: 0..; drift: .."."""
    found = {}
    for part in filter(str.strip, re.split(r"[;,]", text or "")):
        if not (match := _BOUNDS.fullmatch(part)):
            raise InputError(f"Cannot read the bounds {part.strip()!r}. Write a: 0..1; b: 0..")
        if (name := names.find(match[1], outputs)) is None:
            raise InputError(f"{match[1]!r} is no output. {suggestion(match[1], outputs)}")
        found[name] = float(match[2] or -math.inf), float(match[3] or math.inf)
    return found


class Encoded(NamedTuple):
    """Each is rows by outputs."""

    states: np.ndarray
    """0, or the place of the value's atom, counted from 1."""
    values: np.ndarray
    """At an atom, standard normal noise stands in."""
    log_det: np.ndarray
    """Turns the density of `values` into the raw value's density or mass; -inf if impossible."""


def _step(distinct: np.ndarray, rows: int) -> float:
    """Of the lattice that the values lie on; 0 if there is none."""
    whole = np.all(distinct % 1 == 0) and np.abs(distinct).max() < 2**40
    if len(distinct) > 1 and len(distinct) < rows / 2:
        least, span = np.diff(distinct).min(), np.ptp(distinct)
        steps = (distinct - distinct[0]) / span * round(min(span / least, 1e6))
        if np.abs(steps - steps.round()).max() < 1e-6 and span / least < 1e6:
            return span / steps[-1].round()
    return float(whole)


def _of_column(
    y: np.ndarray, bounds: Bounds | None
) -> tuple[list[float], float, float, float, float]:
    """The atoms, the open bounds of the other values, and their lattice's step and origin."""
    distinct, counts = np.unique(y, return_counts=True)
    least, most = distinct[0], distinct[-1]
    step = _step(distinct, len(y))
    levels = len(distinct) <= _MOST_LEVELS and counts.min() >= 3
    if levels and (not step or round(np.ptp(distinct) / step) >= len(distinct)):  # with gaps
        return distinct.tolist(), math.nan, math.nan, 0, 0
    # Values pile up at an end where an output is clipped. On a lattice, a few repeat by chance.
    piled = counts >= max(8 if step else 3, 0.02 * len(y))
    beside = np.maximum(np.append(0, counts[:-1]), np.append(counts[1:], 0))
    spiked = piled & (counts > 2 * beside) if step else counts > 1
    low = least if piled[0] else 0 if least >= 0 else -math.inf
    high = most if piled[-1] else 0 if most <= 0 else 1 if least >= 0 and most <= 1 else math.inf
    low, high = bounds or (low, high)
    is_atom = np.isin(distinct, (low, high)) | ((distinct == 0) & spiked)
    rest = distinct[~is_atom]
    if len(rest) <= 1:
        return distinct.tolist(), math.nan, math.nan, 0, 0
    if step:  # each point of the lattice owns the half step to either side
        first, last = np.ceil((low - least) / step - 1e-9), np.floor((high - least) / step + 1e-9)
        low = least + step * (first + is_atom[0] - 0.5)
        high = least + step * (last - is_atom[-1] + 0.5)
    return distinct[is_atom].tolist(), low, high, step, least


class Support(eqx.Module):
    atoms: Values
    """Outputs by atoms, filled up with NaN."""
    low: Values
    high: Values
    """NaN for an output that has nothing but atoms."""
    step: Values
    origin: Values
    centre: Values
    scale: Values

    @classmethod
    def fit(cls, y: np.ndarray, outputs: Sequence[str], bounds: dict[str, Bounds]) -> Self:
        for name, column in zip(outputs, y.T, strict=True):
            low, high = bounds.get(name, (-math.inf, math.inf))
            if not low <= column.min() <= column.max() <= high:
                raise InputError(
                    f"{name!r} runs from {column.min():g} to {column.max():g}, beyond its declared "
                    f"bounds of {low:g} and {high:g}."
                )
        atoms, *rest = zip(*map(_of_column, y.T, map(bounds.get, outputs)), strict=True)
        most = max(1, *map(len, atoms))
        table = np.array([[*each, *[math.nan] * (most - len(each))] for each in atoms])
        parts, ones = (table, *np.array(rest, float)), np.ones(len(outputs))
        plain = cls(*parts, 0 * ones, ones).encode(y, np.random.default_rng(0).random(y.shape))
        scaler = Scaler.fit(np.where(plain.states == 0, plain.values, np.nan), ones)
        return cls(*parts, scaler.centre, scaler.scale)

    @property
    def allowed(self) -> np.ndarray:
        """Outputs by states."""
        return ~np.isnan(np.column_stack([self.low, self.atoms]))

    @property
    def is_discrete(self) -> np.ndarray:
        """Whether each output has values of positive probability."""
        return (self.step > 0) | self.allowed[:, 1:].any(axis=1)

    def encode(self, y: np.ndarray, uniform: np.ndarray) -> Encoded:
        """`uniform` is noise, which spreads each point of a lattice over its step."""
        from scipy.special import ndtri

        hits, uniform = y[..., None] == self.atoms, uniform.clip(1e-9, 1 - 1e-9)
        states = np.where(hits.any(axis=-1), hits.argmax(axis=-1) + 1, 0)
        spread, noise = y + self.step * (uniform - 0.5), ndtri(uniform)
        has_low, has_high = np.isfinite(self.low), np.isfinite(self.high)
        with np.errstate(all="ignore"):
            above, below = (
                np.where(has_low, spread - self.low, 1),
                np.where(has_high, self.high - spread, 1),
            )
            line = np.where(has_low | has_high, np.log(above) - np.log(below), spread)
            slope = np.where(has_low | has_high, has_low / above + has_high / below, 1)
            log_det = np.log(slope * np.where(self.step > 0, self.step, 1) / self.scale)
            off = np.abs(((y - self.origin) / self.step + 0.5) % 1 - 0.5) > 1e-5
        possible = np.isfinite(line) & self.allowed[:, 0] & ~(off & (self.step > 0))
        values = np.clip((line - self.centre) / self.scale, -1e6, 1e6)
        stand_in = 0.5 * (noise**2 + math.log(2 * math.pi))
        return Encoded(
            states,
            np.where((states == 0) & possible, values, noise),
            np.where(states > 0, stand_in, np.where(possible, log_det, -np.inf)),
        )

    def decode(self, states: Values, values: Values) -> Values:
        """Draws are many, so what no output needs is skipped."""
        xp, y = namespace(values), values * self.scale + self.centre
        has_low, has_high = np.isfinite(self.low), np.isfinite(self.high)
        low, high = np.where(has_low, self.low, 0), np.where(has_high, self.high, 0)
        if np.any(has_low | has_high):
            ratio = xp.exp(xp.clip(y * np.where(has_low, 1, -1), -340, 340))
            inside = xp.where(has_low, low + ratio, high - ratio)
            inside = xp.where(has_low & has_high, low + (high - low) / (1 + 1 / ratio), inside)
            y = xp.where(has_low | has_high, inside, y)
        if self.step.any():
            step = np.where(self.step > 0, self.step, 1)
            inside = xp.clip(y, self.low + step / 4, self.high - step / 4)
            point = self.origin + step * xp.round((inside - self.origin) / step)
            scale = 10 ** (9 - np.floor(np.log10(step)))
            point = xp.round(point * scale) / scale  # three steps of 0.1 are 0.3
            if xp is not np:  # a mean over draws then has the slope that it has on average
                point += y - jax.lax.stop_gradient(y)
            y = xp.where(self.step > 0, point, y)
        for place in np.flatnonzero(self.allowed[:, 1:].any(axis=0)):
            y = xp.where(states == place + 1, self.atoms[:, place], y)
        return y

    def on_atom(self, y: np.ndarray) -> np.ndarray:
        found = np.zeros(y.shape, bool)
        for atoms in self.atoms.T[self.allowed[:, 1:].any(axis=0)]:
            found |= y == atoms
        return found

    def described(self, column: int) -> str:
        """In words; empty for the whole line."""
        atoms, step = self.atoms[column][self.allowed[column, 1:]], self.step[column]
        exact = " or ".join(f"{each:g}" for each in atoms)
        if not self.allowed[column, 0]:
            return f"always {exact}"
        low, high = self.low[column] + step / 2, self.high[column] - step / 2
        low, high = (0 if abs(each) < 1e-6 * step else each for each in (low, high))
        words = [f"in steps of {step:g}"] * bool(step)
        words += [f"{'from' if step else 'above'} {low:.6g}"] * math.isfinite(low)
        words += [f"{'to' if step else 'below'} {high:.6g}"] * math.isfinite(high)
        return ", or ".join(
            filter(None, [" ".join(words) or "any" * bool(exact), exact and f"exactly {exact}"])
        )
