"""Calibrate each output's bands, and score them on runs that they did not use."""

import numpy as np

from emulax.data.schema import Variable
from emulax.surrogate.fields.bands import Bands
from emulax.surrogate.fields.choice import Choice
from emulax.surrogate.fields.forecast import Answer, Field
from emulax.surrogate.fields.scores import scores_of, sums_of
from emulax.surrogate.scores import Scores


def calibrated(choice: Choice) -> tuple[dict[str, Bands], dict[str, Scores]]:
    coder, bands, validation = choice.forecaster.coder, {}, {}
    for place, output in enumerate(choice.forecaster.outputs):
        answer, actual = joined(choice, place)
        size = coder.home.size if output.kind == "field" else 1
        bands[output.name] = Bands.fit(answer, actual, size)
        validation[output.name] = _validated(answer, actual, size, output, coder.stepping)
    return bands, validation


def joined(choice: Choice, place: int) -> tuple[Answer, Field]:
    """One output's held-out runs of all folds, with every array as long as the runs."""

    def whole(answer: Answer) -> list[np.ndarray]:
        return [np.broadcast_to(each, (len(answer.mean), *each.shape[1:])) for each in answer]

    parts = zip(*(whole(trial.answers[place]) for trial in choice.held_out), strict=True)
    actual = np.concatenate([trial.actual[place] for trial in choice.held_out])
    answer = Answer(*map(np.concatenate, parts))
    shared = np.all(answer.nearest == answer.nearest[0])
    return answer._replace(nearest=answer.nearest[:1]) if shared else answer, actual


def _validated(
    answer: Answer, actual: Field, size: int, output: Variable, stepping: bool
) -> Scores:
    """Each part of the held-out runs is scored with bands from the other parts."""

    def of(rows: np.ndarray) -> tuple[Answer, Field]:
        return Answer(*(each[rows] if len(each) > 1 else each for each in answer)), actual[rows]

    count = min(len(actual), 5 if len(actual) < 50 else 2)
    parts = np.arange(len(actual)) % count == np.arange(count)[:, None]
    sums = [
        sums_of(*of(rows), Bands.fit(*of(~rows if count > 1 else rows), size), 0.9)
        for rows in parts
    ]
    scores = scores_of(sums, output, 0.9, stepping)
    return scores if count > 1 else scores | {"coverage": None, "nll": None}
