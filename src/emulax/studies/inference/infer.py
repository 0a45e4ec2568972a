"""The inputs that could have produced some measurements."""

import functools
import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from emulax.errors import InputError, listed, suggestion
from emulax.studies.arguments import counted
from emulax.studies.inference import errors, findings
from emulax.studies.inference.errors import Sizes
from emulax.studies.inference.methods import by_flow, by_gaussian, by_matching, prior_sample
from emulax.studies.inference.readings import read
from emulax.studies.spaces.reading import Given
from emulax.studies.trust import Coverage, begin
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
            mean, std = column.agg(["mean", "std"]).tolist()
            return {"mean": mean, "std": std, "lower": lower, "upper": upper}

        return {name: of(self.samples[name]) for name in self.samples if len(self.samples)}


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
    sampler = {"flow": by_flow, "match": by_matching}.get(method)
    found = (sampler or functools.partial(by_gaussian, method))(study, readings, stated, count)

    x, unknown, share = own.at_normal(found.z), [], 0.0
    some = 1 + 1024 // len(readings.conditions)
    if len(x):
        coverage = Coverage.of(response, readings.inputs(x[:some]))
        share = coverage.checked(extrapolate or bool(found.problem))
    prior = prior_sample(study, 4096)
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
