"""Say in plain words how far each output can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from emulax.surrogate.scores import Scores
from emulax.uncertainty.predictive import rows_needed

Trust = Literal["good", "limited", "none"]
ADVICE = {"good": "Trust it", "limited": "Use it with care", "none": "Do not trust it"}


@dataclass(frozen=True)
class Verdict:
    trust: Trust
    text: str

    @classmethod
    def of(
        cls, measured: str, doubts: list[str], good: str = "Trust it where in_range is true."
    ) -> Self:
        advice = f"{ADVICE['limited']}." if doubts else good
        return cls("limited" if doubts else "good", " ".join([measured, advice, *doubts]))

    @classmethod
    def against(cls, measured: str, reason: str, doubts: Sequence[str] = ()) -> Self:
        return cls("none", " ".join([measured, f"{ADVICE['none']}: {reason}.", *doubts]).strip())

    def __str__(self) -> str:
        return self.text


def diverged_caveat(runs: str) -> str:
    return f"Left out as diverged, and not in these scores: {runs}. If real, set diverged=keep."


def judge(scores: Scores, unit: str, caveats: list[str]) -> Verdict:
    """`caveats` are reasons for care that the scores cannot show."""
    rows, r2, coverage = int(scores["rows"] or 0), scores["r2"], scores["coverage"] or 0
    if rows == 0:
        return Verdict.against("", "no run with this output could be held out")
    if r2 is None:
        return Verdict("good", "The same in every run, and predicted as that constant.")
    error = f"{scores['rmse']:.3g} {unit if unit != '-' else ''}".strip()
    digits = int(np.clip(1 - math.log10(max(1 - r2, 1e-9)), 2, 6))
    share = f"{r2:.{digits}f}" if r2 > -100 else "below -100"
    measured = f"On {rows:,} held-out runs the error (RMSE) is {error}, R2 is {share}"
    covered = f"90% intervals cover {coverage:.0%}"
    if (relative := scores.get("relative_l2")) is not None:
        measured = measured.replace(
            "the error", f"the relative L2 error is {relative:.3g}, the error"
        )
        covered = f"90% pointwise bands cover {coverage:.0%} of the points"
    measured += "." if scores["coverage"] is None else f", and {covered}."
    doubts = list(caveats)
    if rows < rows_needed(0.9):
        doubts.append("With so few runs, the intervals are the model's own and uncalibrated.")
    elif coverage < 0.88 - 2.5 * math.sqrt(0.09 / rows):
        doubts.append("The intervals cover too little.")
    elif rows < 20:
        doubts.append("So few runs measure the error only roughly.")
    if r2 <= np.clip(8 / rows, 0.02, 0.7):  # by luck, pure noise seldom gets further
        reason = "nothing was learned, as the average run predicts about as well"
        return Verdict.against(measured, reason, doubts)
    if r2 < 0.9:
        doubts.insert(0, f"{1 - r2:.0%} of the variance is unexplained.")
    return Verdict.of(measured, doubts)
