"""Which inputs matter: Sobol indices and main effects."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from emulax.data.names import ByName
from emulax.data.samplers import unit_points
from emulax.errors import InputError
from emulax.studies.arguments import counted
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.marginals import Choice, Distributed
from emulax.studies.spaces.reading import Given
from emulax.studies.spaces.space import Space
from emulax.studies.trust import Coverage, begin, check_defined
from emulax.surrogate.scores import check_level
from emulax.surrogate.surrogate import Model
from emulax.training.cores import one_blas_thread

MOST_INPUTS = 200
_BLOCKS = 8
_EFFECT_POINTS = 17


@one_blas_thread
def sensitivity(
    model: Model,
    *,
    space: Given | None = None,
    level: float = 0.9,
    evaluations: int = 100_000,
    extrapolate: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Under "outputs", each output's "first", "total" and "pairs" indices, by input.

    Their "intervals" hold the surrogate's own error too. "effects" has the main-effect curves.
    `evaluations` is about how many predictions it may make.
    """
    check_level(level)
    response, own, rng, distrusted = begin(model, space, seed)
    if own.constraints or own.correlation is not None:
        raise InputError(
            "Sobol indices need independent inputs. Take the constraints and correlations out of "
            "the space."
        )
    if (size := len(own.free)) > MOST_INPUTS:
        raise InputError(f"Up to {MOST_INPUTS} inputs can vary. Fix the others with --space.")
    rows = counted(evaluations, "evaluations", 2**22, least=2**10) // (
        8 if response.model.kind == "flow" else max(1, response.size // 500)
    )
    base = unit_points(
        "sobol", _BLOCKS << max(int(np.log2(rows / (2 * size + 2) + 1)) - 3, 4), 2 * size, rng
    )

    def errors() -> tuple[float, np.ndarray]:
        """The share out of range; and on a few points, the indices of the mean and of draws."""
        share = Coverage.of(response, own.at(base[:1024, :size])).checked(extrapolate)
        x = own.at(_crossed(base[: max(16, 768 // (2 * size + 2))]))
        count = int(np.clip(2**25 // (len(x) * response.size), 20, 200))
        y = response.raw(response.belief(x).location)
        drawn = y, *response.perturbed(x, y, count, rng)
        return share, _shares(np.array([_variances(response, each, size) for each in drawn]))

    with ThreadPoolExecutor(1) as pool:  # most of either part is compiling
        pending, blocks = pool.submit(errors), []
        for block in np.split(base, _BLOCKS):
            check_defined(y := response.means(own.at(_crossed(block))))
            blocks.append(_variances(response, y, size))
        effects, (share, shifts) = _effects(response, own, base), pending.result()
    best, each = _shares(np.mean(blocks, axis=0)), _shares(np.array(blocks))
    sampling = each.std(axis=0, ddof=1) / np.sqrt(_BLOCKS) * rng.normal(size=shifts[1:].shape)
    ends = np.quantile(shifts[1:] - shifts[0] + sampling, [0.5 - level / 2, 0.5 + level / 2], 0)
    # A surrogate smooths, so its error moves the indices either way.
    half = np.abs(ends).max(axis=0)
    intervals, best = np.stack([best - half, best + half], -1).clip(0, 1), best.clip(0, 1)

    names = [own.names[place] for place in own.free]
    outputs = {
        name: _by_input(best[i], names)
        | {"intervals": _by_input(intervals[i], names), "effects": effects.get(name, {})}
        for i, name in enumerate(response.columns)
    }
    return {
        "outputs": ByName(outputs),
        "level": level,
        "out_of_range": share,
        "distrusted": distrusted,
    }


def _crossed(base: np.ndarray) -> np.ndarray:
    """Two sets of points, and each with one input from the other (Saltelli 2002)."""
    a, b = np.split(base, 2, axis=1)
    swapped = np.eye(a.shape[1] + 1, a.shape[1], -1, dtype=bool)[:, None]
    return np.vstack([*np.where(swapped, b, a), *np.where(swapped, a, b)])


def _variances(response: AbstractResponse, y: np.ndarray, size: int) -> np.ndarray:
    """By output: the variance due to each pair, and to each input on the diagonal; then a row of
    the total effects, and one of the whole variance. A field's points are summed.

    Every estimate is a product of two changes, so an input without effect gets exactly zero.
    """

    def of_output(own: np.ndarray) -> np.ndarray:
        changes = (own[:, 1:] - own[:, :1]).reshape(2, size, -1) / np.sqrt(own.shape[2])
        products = changes[0] @ changes[1].T
        shared = (products + products.T) / 2 * (1 - 1.5 * np.eye(size))
        whole = own.var(axis=(0, 1, 2)).sum() * bool(changes.any())
        return np.vstack([shared, np.sum(changes**2, axis=(0, 2)) / 4, np.full(size, whole)])

    y = np.where(np.isnan(y).any(axis=0), 0, y)  # a point counts if all curves reach it
    y = y.reshape(2, size + 1, -1, response.size)
    return np.array([of_output(y[..., own]) for own in response.columns.values()])


def _shares(variances: np.ndarray) -> np.ndarray:
    whole = variances[..., -1:, :]
    return variances[..., :-1, :] / np.where(whole > 0, whole, np.inf)


def _by_input(shares: np.ndarray, names: list[str]) -> dict[str, Any]:
    values, pairs = shares.tolist(), {}
    for (i, first), (j, second) in itertools.combinations(enumerate(names), 2):
        pairs.setdefault(first, ByName())[second] = values[i][j]
    return {
        "first": ByName({name: values[i][i] for i, name in enumerate(names)}),
        "total": ByName(zip(names, values[-1], strict=True)),
        "pairs": ByName(pairs),
    }


def _effects(response: AbstractResponse, space: Space, base: np.ndarray) -> dict[str, dict]:
    """Each single number's mean over the other inputs, along each input."""
    found: dict[str, dict] = {name: ByName() for name in response.scalars}
    others = space.at(base[:64, : len(space.free)])
    for place in space.free if found else ():
        marginal, name = space.marginals[place], space.names[place]
        edge = 0.01 * isinstance(marginal, Distributed)
        along = np.unique(marginal.quantile(np.linspace(edge, 1 - edge, _EFFECT_POINTS)))
        along = np.array(marginal.values, float) if isinstance(marginal, Choice) else along
        x = np.tile(others, (len(along), 1))
        x[:, place] = np.repeat(along, len(others))
        means = response.means(x).reshape(len(along), len(others), -1).mean(axis=1)
        values = space.table(x[:: len(others)]).columns[name].tolist()
        for output, column in response.scalars.items():
            found[output][name] = {"values": values, "mean": means[:, column].tolist()}
    return found
