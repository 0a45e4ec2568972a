"""The inputs that could have produced some measurements."""

import functools
import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from emulax.errors import InputError, listed, suggestion
from emulax.studies.arguments import counted
from emulax.studies.inference import errors, findings, nuts
from emulax.studies.inference.doubt import of_surrogate
from emulax.studies.inference.errors import Errors, Sizes
from emulax.studies.inference.likelihood import Gaussian
from emulax.studies.inference.readings import Readings, read
from emulax.studies.particles import Population, strata, tempered
from emulax.studies.spaces.marginals import Choice
from emulax.studies.spaces.reading import Given
from emulax.studies.spaces.space import normals
from emulax.studies.trust import Coverage, Study, begin
from emulax.surrogate.prediction import beside
from emulax.surrogate.scores import check_level
from emulax.surrogate.surrogate import Model
from emulax.training.cores import one_blas_thread

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

METHODS = ("auto", "nuts", "smc", "flow", "match")
MOST_SAMPLES = 100_000


@dataclass(frozen=True)
class Posterior:
    samples: "pd.DataFrame"
    """A column for each unknown input, and for each estimated noise or discrepancy."""
    diagnostics: dict[str, Any]
    unidentified: list[str]
    problem: str | None
    """Why the samples cannot be relied on: no input explains the data, or the chains disagree."""

    def summary(self, level: float = 0.9) -> dict[str, dict[str, Any]]:
        """Each number's mean, std and central interval; each category's shares."""
        check_level(level)

        def of(column: "pd.Series") -> dict[str, Any]:
            if column.dtype.kind not in "if":
                return {"shares": column.value_counts(normalize=True).to_dict()}
            lower, upper = column.quantile([0.5 - level / 2, 0.5 + level / 2]).tolist()
            return {"mean": column.mean(), "std": column.std(), "lower": lower, "upper": upper}

        return {name: of(self.samples[name]) for name in self.samples if len(self.samples)}


@dataclass
class _Found:
    z: np.ndarray
    diagnostics: dict[str, Any]
    problem: str | None = None
    sizes: dict[str, np.ndarray] = field(default_factory=dict)
    entangled: list[str] = field(default_factory=list)


@one_blas_thread
def infer(
    model: Model,
    observed: Any,
    *,
    noise: Sizes | np.ndarray = None,
    correlation: float | dict[str, float] | None = None,
    discrepancy: Sizes = None,
    method: str = "auto",
    samples: int = 2000,
    space: Given | None = None,
    extrapolate: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
) -> Posterior:
    """Sample the inputs that the measurements do not give. The space is their prior.

    Args:
        observed: A row for each experiment, with outputs and any inputs that are known.
        noise: By output, a std such as 0.1, "5%" or "unknown" (the default, but for a flow). Or a
            covariance matrix of the readings, output by output.
        correlation: Of an output's noise among its readings, or lengths such as {"t": 2.0}.
        discrepancy: By output, the std of a smooth difference between simulator and reality.
        method: "nuts", "smc", "flow", or "match" for history matching.
    """
    import pandas as pd

    study, count = begin(model, space, seed), counted(samples, "samples", MOST_SAMPLES, least=2)
    response, method = study.response, method.strip().lower()
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    readings = read(observed, response, sheet, decimal)
    own = study.space.fixed(dict(zip(readings.known, readings.conditions[0], strict=True)))
    if not own.free:
        raise InputError("Every input is known, so none is left to infer. Leave out their columns.")
    if given := [
        c.text for c in own.constraints if c.names & {own.names[i] for i in readings.known}
    ]:
        raise InputError(f"The constraint {given[0]!r} is on an input that the measurements give.")
    study = study._replace(space=own)
    method = "flow" if method == "auto" and response.model.kind == "flow" else method
    estimate = method not in ("flow", "match")
    stated = errors.stated(readings, noise, correlation, discrepancy, estimate=estimate)
    if stated.unknowns and not estimate:
        raise InputError(f"The method {method} cannot estimate {stated.unknowns[0].name}. Give it.")
    sampler = {"flow": _by_flow, "match": _by_matching}.get(method)
    found = (sampler or functools.partial(_by_gaussian, method))(study, readings, stated, count)

    x, unknown, share = own.at_normal(found.z), [], 0.0
    some = 1 + 1024 // len(readings.conditions)
    if len(x):
        coverage = Coverage.of(response, readings.inputs(x[:some]))
        share = coverage.checked(extrapolate or bool(found.problem))
    prior = _prior(study, 4096)
    whole = Coverage.of(response, readings.inputs(own.at_normal(prior[:some])))
    if not whole.holds:
        logger.warning(
            f"{whole.outside:.0%} of the prior is out of range, where the surrogate cannot tell "
            "whether other inputs fit too."
        )
    if not found.problem:
        vague = findings.uninformed(own, found.z, prior)
        if alone := [name for name in vague if name not in found.entangled]:
            logger.warning(f"The measurements do not identify {listed(map(repr, alone))}.")
        if found.entangled:
            tied = listed(map(repr, found.entangled))
            logger.warning(f"The measurements identify {tied} only in combination, not one by one.")
        unknown = alone + found.entangled
    else:
        logger.warning(found.problem)
    columns = own.table(x).columns
    frame = pd.DataFrame(
        beside({own.names[i]: columns[own.names[i]] for i in own.free}, found.sizes)
    )
    facts = found.diagnostics | {"out_of_range": share, "distrusted": study.distrusted}
    return Posterior(frame, facts, unknown, found.problem)


def _prior(study: Study, count: int, extra: int = 0) -> np.ndarray:
    return normals(study.space.draw(count, study.rng, extra))


def _allowed(study: Study, score: Any) -> Any:
    """A score of inputs and normal coordinates, as one of the coordinates alone."""

    def of_normals(z: np.ndarray) -> np.ndarray:
        x = study.space.at_normal(z)
        scores = score(x, z)
        return np.where((study.space.violation(x) == 0) & ~np.isnan(scores), scores, -np.inf)

    return of_normals


def _particles(study: Study, score: Any, count: int, extra: int = 0) -> tuple[np.ndarray, dict]:
    """From two independent populations, so that they can be compared as chains are."""
    halves = [
        study.rng.permutation(
            tempered(
                _allowed(study, score), _prior(study, max(count, 2000) // 2 + 1, extra), study.rng
            )
        )
        for _ in range(2)
    ]
    z = np.stack(halves, axis=1).reshape(-1, halves[0].shape[1])
    return z[:count], {"r_hat": nuts.diagnostics(np.array(halves))[0]}


def _unsettled(facts: dict[str, Any], count: int) -> str | None:
    few = facts.get("effective_samples", np.inf) < 100
    if (
        facts["r_hat"] < 1.05 + 0.05 * (facts["method"] != "nuts")
        and not few
        and facts.get("divergences", 0) <= count / 50
    ):
        return None
    figures = listed(f"{key} {value:.3g}" for key, value in facts.items() if key != "method")
    return (
        f"The sampler did not converge: {figures}. Ask for more --samples, or narrow the --space."
    )


def _by_gaussian(
    method: str, study: Study, readings: Readings, stated: Errors, count: int
) -> _Found:
    response, space, rng, size = study.response, study.space, study.rng, len(study.space.free)
    discrete = [
        space.names[i]
        for i in space.free
        if isinstance(space.marginals[i], Choice) or space.marginals[i].count < np.inf
    ]
    smooth = not (discrete or space.constraints or response.model.kind == "flow")
    if method == "nuts" and not smooth:
        raise InputError(
            "NUTS needs continuous inputs, no constraints and no flow. Use --method smc."
        )

    def predicted(x: np.ndarray) -> np.ndarray:
        pieces = np.array_split(x, 1 + len(x) * len(readings.conditions) * response.size // 2**22)
        return np.vstack(
            [readings.of(response.means(readings.inputs(each))) for each in pieces if len(each)]
        )

    def around(z: np.ndarray) -> Gaussian:
        own = of_surrogate(response, readings, space.at_normal(z), stated.covariance, rng)
        return Gaussian.of(readings.values, stated, own, spreads)

    def score(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        return gaussian.log_prob(predicted(x), z[:, size:])

    # The surrogate's error is first averaged over the prior, and then over a rough posterior.
    pilot = _prior(
        study,
        int(np.clip(2**14 // len(readings.conditions), 16 * size + 48, 256 + size // 8 * 256)),
        len(stated.unknowns),
    )
    spreads = _spreads(readings, predicted(space.at_normal(pilot)))
    gaussian = around(pilot)
    pilot = tempered(_allowed(study, score), pilot, rng)
    gaussian = around(pilot)
    facts: dict[str, Any] = {}
    if smooth and method != "smc":
        z, own = nuts.sample(response, space, readings, gaussian, pilot, count, rng)
        facts = {"method": "nuts"} | own
    if method != "nuts" and (not facts or _unsettled(facts, count)):
        if facts:
            logger.info(
                "The NUTS chains disagree, as with several modes or a thin ridge. Tempering."
            )
        z, own = _particles(study, score, count, len(stated.unknowns))
        facts = {"method": "smc"} | own

    def standardised(z: np.ndarray) -> np.ndarray:
        return gaussian.standardised(predicted(space.at_normal(z)), z[:, size:])[0]

    some = z[:256]
    misfit = findings.unexplained(
        readings, stated, gaussian, predicted(space.at_normal(some)), some[:, size:]
    )
    sizes = dict(
        zip((each.name for each in stated.unknowns), gaussian.sizes(z[:, size:]).T, strict=True)
    )
    return _Found(
        z,
        facts,
        misfit or _unsettled(facts, count),
        sizes,
        findings.entangled(space, z, standardised),
    )


def _spreads(readings: Readings, predicted: np.ndarray) -> np.ndarray:
    """For each reading, how much its output varies over the prior and the settings."""
    spreads = np.zeros(len(readings.values))
    for name in set(readings.output):
        own = predicted[:, readings.output == name]
        if np.isnan(own).all(axis=0).any():
            raise InputError(f"A reading of {name!r} lies outside the model's domain.")
        spreads[readings.output == name] = np.nanstd(own) + 1e-9 * np.nanmax(np.abs(own)) + 1e-100
    return spreads


def _by_flow(study: Study, readings: Readings, stated: Errors, count: int) -> _Found:
    from emulax.studies.inference.flows import FlowLikelihood

    response, space, rng, noise = study.response, study.space, study.rng, stated.covariance
    if response.model.kind != "flow":
        own = of_surrogate(response, readings, space.at_normal(_prior(study, 64)), noise, rng)
        noise = noise + own * (readings.experiment[:, None] == readings.experiment)
    likelihood = FlowLikelihood(response, space, readings, noise, rng)
    z, facts = _particles(study, lambda x, z: likelihood.log_prob(x), count)
    facts = {"method": "flow"} | facts
    misfit = "No input in the space can explain the measurements: no run is nearly so unlikely."
    explained = likelihood.explains(space.at_normal(np.resize(z, (500, z.shape[1]))), rng)
    return _Found(z, facts, _unsettled(facts, count) if explained else misfit)


def _by_matching(study: Study, readings: Readings, stated: Errors, count: int) -> _Found:
    """The prior, where no reading is implausible: three deviations off, or as rare among many."""
    response, rng = study.response, study.rng
    cut = -ndtri(0.00135 / len(readings.values))

    def margin(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        belief = response.belief(readings.inputs(x))
        centre, half = map(readings.of, response.central(belief))
        spread = np.sqrt(half**2 + stated.covariance.diagonal())
        return cut - np.max(np.abs(readings.values - centre) / (spread + 1e-300), axis=1)

    score = _allowed(study, margin)
    found = strata(score, _prior(study, 1024), rng, goal=0, least=1e-12)
    kept = found.weights * (found.scores >= 0)
    facts = {"method": "match", "plausible_share": float(kept.sum()), "cut": float(cut)}
    if not kept.any():
        problem = (
            "No input in the space can explain the measurements: the least implausible is "
            f"{cut - found.scores.max():.3g} standard deviations off."
        )
        return _Found(found.z[:0], facts, problem)
    population = Population(score, rng.choice(found.z, max(count, 256), p=kept / kept.sum()), rng)
    population.move(lambda own: np.where(own >= 0, 0, -np.inf), 5, local=0.3)
    return _Found(population.z[:count], facts)
