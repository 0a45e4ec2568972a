"""Say in plain words how far a solution, and each estimate, can be trusted."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from emulax.equations import places
from emulax.errors import listed
from emulax.models.pinn.solution import Outcome
from emulax.surrogate.verdict import Verdict

GOOD, USABLE = 1e-3, 2e-2
"""Relative residuals."""
_IDENTIFIED = 0.3
_ADVICE = (
    "Check the equations, and that the conditions agree where they meet; or try network=fourier, "
    "or a higher --time-limit."
)


def estimates_of(outcome: Outcome) -> dict[str, dict[str, Any]]:
    """For a constant, its value and deviation. For both kinds, how much of it the data fixes."""
    form, found = outcome.form, {}
    if not form.problem.estimates:
        return found
    x = jnp.column_stack(list(places.anywhere(form.problem, 1, np.random.default_rng(0)).values()))
    means, deviations = form.mean(outcome.members, x)[0], form.deviations(outcome.members, x)[0]
    for name, estimate in form.problem.estimates.items():
        column, share = (
            list(form.trial).index(name),
            float(np.mean(outcome.doubts[name] < _IDENTIFIED)),
        )
        found[name] = {"identified": share > 0.9, "share_identified": share}
        if not estimate.over:
            found[name] |= {
                "value": float(means[column]),
                "std": float(jnp.linalg.norm(deviations[:, column])),
            }
    return found


def verdict_of(residuals: list[dict], estimates: dict[str, dict], cut_short: bool) -> Verdict:
    worst = max(
        (each for each in residuals if each["role"] != "data"), key=lambda each: each["relative"]
    )
    measured = (
        f"On fresh points the largest relative residual is {worst['relative']:.2g}, "
        f"of {worst['text']!r}."
    )
    if worst["relative"] > USABLE:
        advice = "Allow more time." if cut_short else _ADVICE
        if any(each["role"] == "data" for each in residuals):
            advice += " The equations may also be unable to explain the measurements."
        return Verdict("none", f"The solve did not converge. {measured} {advice}")
    doubts = ["It has converged only roughly."] * (worst["relative"] > GOOD)
    if unknown := [name for name, each in estimates.items() if not each["identified"]]:
        doubts.append(f"The measurements cannot identify {listed(map(repr, unknown))}.")
    if misfit := [
        each["text"] for each in residuals if each["role"] == "data" and each["relative"] > 0.5
    ]:
        doubts.append(f"The solution is far from the measurements of {listed(map(repr, misfit))}.")
    return Verdict.of(measured, doubts, "It has converged.")
