"""One pass over the fields, to find holes, incomplete runs, wild ones and repeats."""

import logging
from typing import NamedTuple

import numpy as np

from emulax.data.fields.bundle import Bundle
from emulax.data.fields.domains import Points
from emulax.data.fields.runs import chunks, finite
from emulax.data.roles import Request
from emulax.data.runs import FEWEST_RUNS
from emulax.data.suspects import missing_code
from emulax.errors import InputError, listed

logger = logging.getLogger(__name__)


class Survey(NamedTuple):
    hole: np.ndarray
    """The points at which no run has a value."""
    incomplete: np.ndarray
    spans: np.ndarray
    fingerprints: np.ndarray
    """Equal for runs that start from equal values."""


def survey(bundle: Bundle, name: str, request: Request) -> Survey:
    stored, domain = bundle.fields[name], bundle.domain
    width = domain.size * max(stored.channels, 1)
    probe, hole, parts = np.random.default_rng(0).normal(size=width), np.ones(domain.size, bool), []
    for runs in chunks(np.arange(bundle.count), width * stored.frames):
        values = finite(stored.read(runs), request.missing)
        if not parts:
            refuse_code(values, name, bundle.table.source, request.accept)
        gaps, flat = np.isnan(values).any(axis=(1, 3)), values.reshape(len(runs), -1)
        hole &= gaps.all(axis=0)
        if isinstance(domain, Points) and not domain.shared:
            real = domain.real[runs]
            gaps = (gaps & real) | ~real.any(axis=1, keepdims=True)
        spans = np.fmax.reduce(flat, axis=1) - np.fmin.reduce(flat, axis=1)
        parts.append(
            (gaps.sum(axis=1), spans, (np.nan_to_num(flat[:, :width]) * probe).sum(axis=1))
        )
    gaps, spans, fingerprints = map(np.concatenate, zip(*parts, strict=True))
    if hole.all():
        raise InputError(f"{name!r} in {bundle.table.source} has no point with a value.")
    hole &= domain.shared
    return Survey(hole, gaps > hole.sum(), spans, fingerprints)


def refuse_code(values: np.ndarray, name: str, source: str, accept: tuple[float, ...]) -> None:
    for channel in values.reshape(-1, values.shape[-1])[:200_000].T:
        if suspect := missing_code(finite(channel, accept)):
            code = suspect[0]
            text = str(
                np.float32(code) if abs(code) < 3e38 and float(np.float32(code)) == code else code
            )
            raise InputError(
                f"{name!r} in {source} holds {text} many times, far from all other values, as a "
                f"code for missing data would be. Add --missing {text} if it is one, or "
                f"--accept {text} if it is a real value."
            )


def _wild(spans: np.ndarray) -> np.ndarray:
    """Runs whose values range a thousand times wider than those of most runs, beyond a gap."""
    ordered = np.sort(spans[spans > 0])
    jumps = np.flatnonzero(ordered[1:] > 1000 * ordered[:-1])
    jumps = jumps[jumps + 1 >= 2 / 3 * len(ordered)]
    return spans > ordered[jumps[0]] if len(jumps) else np.zeros(len(spans), bool)


def usable_runs(
    bundle: Bundle, surveys: dict[str, Survey], may_diverge: list[str]
) -> tuple[np.ndarray, str]:
    """The runs to learn from, and where the diverged ones are."""
    unusable = np.zeros(bundle.count, bool)

    def leave_out(runs: np.ndarray, why: str) -> str:
        new = np.flatnonzero(runs & ~unusable).tolist()
        unusable[new], places = True, listed(map(bundle.table.where, new), 3)
        if new:
            logger.warning(f"{len(new):,} of {bundle.count:,} runs are left out, {why}: {places}.")
        return places

    for name, each in surveys.items():
        leave_out(each.incomplete, f"as {name!r} holds NaN or is missing")
    lost = np.any([_wild(surveys[name].spans) for name in may_diverge], axis=0)
    diverged = leave_out(np.asarray(lost), "as diverged")
    if len(rows := np.flatnonzero(~unusable)) < FEWEST_RUNS:
        raise InputError(
            f"{bundle.table.source} has {len(rows)} complete runs, and fitting needs {FEWEST_RUNS}."
            + " Only a NaN that all runs share is a hole in the domain." * bool(unusable.any())
        )
    return rows, diverged
