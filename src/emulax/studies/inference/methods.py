"""The ways to sample a posterior, in the normal coordinates of its space."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from emulax.errors import InputError, listed
from emulax.studies.inference import findings, nuts
from emulax.studies.inference.doubt import of_surrogate
from emulax.studies.inference.errors import Errors
from emulax.studies.inference.likelihood import Gaussian
from emulax.studies.inference.readings import Readings
from emulax.studies.particles import Population, strata, tempered
from emulax.studies.spaces.space import normals
from emulax.studies.trust import Study

logger = logging.getLogger(__name__)


@dataclass
class Found:
    z: np.ndarray
    diagnostics: dict[str, Any]
    problem: str | None = None
    sizes: dict[str, np.ndarray] = field(default_factory=dict)
    entangled: list[str] = field(default_factory=list)


def prior_sample(study: Study, count: int, extra: int = 0) -> np.ndarray:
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
                _allowed(study, score),
                prior_sample(study, max(count, 2000) // 2 + 1, extra),
                study.rng,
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


def by_gaussian(method: str, study: Study, readings: Readings, stated: Errors, count: int) -> Found:
    response, space, rng, size = study.response, study.space, study.rng, len(study.space.free)
    discrete = any(space.marginals[place].count < np.inf for place in space.free)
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
    pilot = prior_sample(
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
    return Found(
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


def by_flow(study: Study, readings: Readings, stated: Errors, count: int) -> Found:
    from emulax.studies.inference.flows import FlowLikelihood

    response, space, rng, noise = study.response, study.space, study.rng, stated.covariance
    if response.model.kind != "flow":
        own = of_surrogate(response, readings, space.at_normal(prior_sample(study, 64)), noise, rng)
        noise = noise + own * (readings.experiment[:, None] == readings.experiment)
    likelihood = FlowLikelihood(response, space, readings, noise, rng)
    z, facts = _particles(study, lambda x, z: likelihood.log_prob(x), count)
    facts = {"method": "flow"} | facts
    misfit = "No input in the space can explain the measurements: no run is nearly so unlikely."
    explained = likelihood.explains(space.at_normal(np.resize(z, (500, z.shape[1]))), rng)
    return Found(z, facts, _unsettled(facts, count) if explained else misfit)


def by_matching(study: Study, readings: Readings, stated: Errors, count: int) -> Found:
    """The prior, where no reading is implausible: three deviations off, or as rare among many."""
    response, rng = study.response, study.rng
    cut = -ndtri(0.00135 / len(readings.values))

    def margin(x: np.ndarray, z: np.ndarray) -> np.ndarray:
        belief = response.belief(readings.inputs(x))
        centre, half = map(readings.of, response.central(belief))
        spread = np.sqrt(half**2 + stated.covariance.diagonal())
        return cut - np.max(np.abs(readings.values - centre) / (spread + 1e-300), axis=1)

    score = _allowed(study, margin)
    found = strata(score, prior_sample(study, 1024), rng, goal=0, least=1e-12)
    kept = found.weights * (found.scores >= 0)
    facts = {"method": "match", "plausible_share": float(kept.sum()), "cut": float(cut)}
    if not kept.any():
        problem = (
            "No input in the space can explain the measurements: the least implausible is "
            f"{cut - found.scores.max():.3g} standard deviations off."
        )
        return Found(found.z[:0], facts, problem)
    population = Population(score, rng.choice(found.z, max(count, 256), p=kept / kept.sum()), rng)
    population.move(lambda own: np.where(own >= 0, 0, -np.inf), 5, local=0.3)
    return Found(population.z[:count], facts)
