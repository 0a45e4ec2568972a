"""Signs that a table does not mean what it seems to: codes, results as inputs, thin designs."""

import re
from collections.abc import Iterator

import numpy as np

from emulax.data.splits import repeats

_NINES = re.compile(r"-?9{3,}(\.9+)?|-99(\.9+)?|-999\.25|-(8{3,}|7{3,})|-32768|32767|65535")


def missing_code(values: np.ndarray, *, lone: bool = False) -> tuple[float, int] | None:
    """A repeated extreme that stands apart from the other values, and how often it occurs.

    With `lone`, a single value counts too, if it is very far out.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return None
    for ordered, count in ((distinct, counts[0]), (distinct[::-1], counts[-1])):
        code, rest = ordered[0], ordered[1:]
        gap, span = abs(code - rest[0]), abs(rest[-1] - rest[0])
        nines = _NINES.fullmatch(f"{code:.12g}")
        if code == 0 or (count < 2 and not (lone and gap > (3 if nines else 100) * span)):
            continue
        spacing = np.abs(np.diff(rest[:11])).max()
        if nines:
            apart = gap > 3 * spacing
        elif np.all(rest * code > 0):
            # The last of 1, 10, 100 is far from the others too, but no more so in logarithms.
            steps = np.abs(np.diff(np.log(np.abs(ordered[:12]))))
            few = len(rest) < 8
            apart = gap > (1e6 if few else 8) * span and steps[0] > 3 * steps[1:].max()
        elif code < 0 <= rest.min() and len(rest) >= 8 and code == round(code):
            apart = gap > 8 * spacing and gap > 0.05 * span and rest[0] + code < gap
        else:
            apart = gap > (1e6 if len(rest) < 8 else 5) * span
        if apart:
            return float(code), int(count)
    return None


def derived_inputs(x: np.ndarray, levels: tuple[int, ...]) -> list[int]:
    """Inputs that the others determine almost exactly. Results usually stand right of causes,
    so columns are tried from the right, and one that is found explains no further one."""
    x = x[:: 1 + len(x) // 600]
    x = x[np.unique(repeats(x), return_index=True)[1]]
    varied = [column for column, count in enumerate(levels) if count == 0 and np.ptp(x[:, column])]
    found: list[int] = []
    for column in varied[:0:-1][:30]:
        others = [other for other in varied if other != column and other not in found]
        if len(np.unique(x[:, column])) < 5:
            continue
        for view in (x, _logarithms(x)):
            target = _standard(view[:, column])
            features = _standard(view[:, others])
            if any(_held_out_error(terms, target) < 1e-3 for terms in _polynomials(features)):
                found.append(column)
                break
    return sorted(found)


def echoed_outputs(x: np.ndarray, y: np.ndarray) -> list[int]:
    """Inputs that are an output in other units, where there are further inputs."""
    rows = np.flatnonzero(~np.isnan(y.sum(axis=1)))[:600]
    if len(rows) < 8 or np.count_nonzero(np.ptp(x[rows], axis=0)) < 2:
        return []
    correlation = _standard(x[rows]).T @ _standard(y[rows]) / len(rows)
    return np.flatnonzero(np.abs(correlation).max(axis=1, initial=0) > 1 - 1e-6).tolist()


def swept_input(x: np.ndarray) -> int | None:
    """The input that alone changes from most rows to the next, as along a run in a long table."""
    changed = np.diff(x[:5000], axis=0) != 0
    alone = changed[changed.sum(axis=1) == 1].sum(axis=0)
    column = int(alone.argmax())
    runs = np.count_nonzero(np.delete(changed, column, axis=1).sum(axis=1)) + 1
    return column if runs >= 3 and alone[column] > 0.85 * len(changed) else None


def _standard(x: np.ndarray) -> np.ndarray:
    x = x / np.maximum(np.abs(x).max(axis=0), 1e-300)
    return (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)


def _logarithms(x: np.ndarray) -> np.ndarray:
    signed = np.all(x > 0, axis=0) | np.all(x < 0, axis=0)
    return np.log(np.abs(x), where=signed, out=x.copy())


def _polynomials(x: np.ndarray) -> Iterator[np.ndarray]:
    terms = np.ones((len(x), 1))
    left, right = np.triu_indices(x.shape[1] if x.shape[1] <= 16 else 0, 1)
    for more in (x, x**2, x**3, x[:, left] * x[:, right]):
        terms = np.hstack([terms, more])
        if terms.shape[1] <= min(0.8 * len(x) - 2, 200):
            yield terms


def _held_out_error(terms: np.ndarray, target: np.ndarray) -> float:
    """The leave-one-out mean squared error of least squares."""
    solved = np.linalg.solve(terms.T @ terms + 1e-8 * np.eye(terms.shape[1]), terms.T)
    leverage = np.minimum(np.sum(terms * solved.T, axis=1), 1 - 1e-9)
    return float(np.mean(((target - terms @ (solved @ target)) / (1 - leverage)) ** 2))


def one_at_a_time(x: np.ndarray, levels: tuple[int, ...]) -> np.ndarray | None:
    """The baseline, if nearly every run differs from it in at most one of several inputs.

    It is NaN for inputs that merely follow the others.
    """
    x = x[:: 1 + len(x) // 5000]
    x = x[np.unique(repeats(x), return_index=True)[1]]
    tallies = (np.unique(column, return_counts=True) for column in x.T)
    baseline = np.array([values[counts.argmax()] for values, counts in tallies])
    moved = x != baseline
    if np.sum(moved.mean(axis=0) < 0.9) < 2:
        return None
    if np.mean(moved.sum(axis=1) <= 1) < 0.95:
        derived = derived_inputs(x, levels)
        moved[:, derived], baseline[derived] = False, np.nan
    alone = moved.sum(axis=1) <= 1
    swept = moved[alone].sum(axis=0)
    # A category seen once beside a sweep is not such a design.
    several = np.sum(swept >= 2) >= 2 or np.sum(swept >= 1) >= 3
    return baseline if several and alone.mean() >= 0.95 else None
