"""How well class probabilities match known labels, in numbers and in words."""

import math

import numpy as np

from emulax.data.schema import Variable
from emulax.errors import listed
from emulax.storage.arrays import Arrays
from emulax.surrogate.scores import Scores
from emulax.surrogate.verdict import Verdict
from emulax.uncertainty import classes

FEW_EXAMPLES = 5
CALIBRATION_ROWS = 30


def class_scores(chances: np.ndarray, actual: np.ndarray, labels: tuple[str, ...]) -> Scores:
    """`confusion` has a row for each actual label, and a column for each predicted one."""
    known = ~np.isnan(actual + chances[:, 0])
    chances, actual, count = chances[known], actual[known].astype(int), len(labels)
    if not len(actual):
        return {"rows": 0}
    predicted, confidence = chances.argmax(axis=1), chances.max(axis=1)
    excess = np.bincount(
        (10 * confidence).astype(int).clip(0, 9), confidence - (predicted == actual)
    )
    confusion = np.bincount(actual * count + predicted, minlength=count**2).reshape(count, count)
    return {
        "accuracy": float(np.mean(predicted == actual)),
        "log_loss": float(-np.log(chances[np.arange(len(actual)), actual]).mean()),
        "calibration_error": float(np.abs(excess).sum() / len(actual)),
        "labels": list(labels),
        "confusion": confusion.tolist(),
        "rows": len(actual),
    }


def judge(scores: Scores, output: Variable, known: np.ndarray) -> Verdict:
    """`known` is each training run's class."""
    rows, accuracy, confusion = scores["rows"], scores["accuracy"], np.array(scores["confusion"])
    shares = confusion.sum(axis=1) / rows
    guessing = -shares[shares > 0] @ np.log(shares[shares > 0])
    measured = (
        f"On {rows:,} held-out runs the accuracy is {accuracy:.1%}, where the commonest class "
        f"has {shares.max():.1%}, and the log loss is {scores['log_loss']:.3g}."
    )
    counts, labels = np.bincount(known.astype(int), minlength=len(shares)), np.array(output.labels)
    doubts = []
    if rare := labels[counts < FEW_EXAMPLES].tolist():
        doubts.append(f"Fewer than {FEW_EXAMPLES} usable runs show {listed(map(repr, rare))}.")
    if scores["log_loss"] > guessing - max(2 / rows, 0.02 * guessing):
        reason = "nothing was learned, as the classes' shares predict as well"
        return Verdict.against(measured, reason, doubts)
    if accuracy < 0.9:
        doubts.insert(0, f"{1 - accuracy:.0%} of the runs get the wrong class.")
    if missed := labels[(2 * confusion.diagonal() < shares * rows) & (counts >= 5)].tolist():
        doubts.append(f"Most runs of {listed(map(repr, missed))} are missed.")
    if rows < CALIBRATION_ROWS:
        doubts.append("So few runs calibrate the probabilities only roughly.")
    elif scores["calibration_error"] > 0.03 + 2 / math.sqrt(rows):
        doubts.append("The probabilities are poorly calibrated.")
    return Verdict.of(measured, doubts)


def held_out_scores(samples: Arrays, output: Variable, label: str) -> tuple[dict, np.ndarray]:
    """What a record says of an image model's scores, by row and member; and their slopes."""
    scores, actual = samples["held_out.scores"], samples["held_out.actual"]

    def scored(own: np.ndarray) -> Scores:
        return class_scores(classes.cross_fitted(own, actual), actual, output.labels)

    validation, count = scored(scores.mean(axis=1)), scores.shape[1]
    members = {f"member {i}": scored(scores[:, i]) for i in range(count * (count > 1))}
    rows = [
        {"model": name} | {key: own[key] for key in ("rows", "accuracy", "log_loss")}
        for name, own in (members | {label: validation}).items()
    ]
    verdict = judge(validation, output, samples["training.classes"])
    entries = {"validation": {output.name: validation}, "verdict": {output.name: verdict}}
    return entries | {"candidates": rows}, classes.fitted_slopes(scores.mean(axis=1), actual)
