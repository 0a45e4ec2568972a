"""Columns in which a solver says whether each run succeeded."""

import re

import numpy as np

from emulax.data import cells
from emulax.data.names import words

_FAILURE = r".*(fail|diverg|crash|abort|error|time[d _]*out|kill|cancel|(not?|un|non)[-_ ]?conv).*"

# A column's name, and the values in it that mean a failure.
_KINDS = {
    r"(\w+ )?status": _FAILURE,
    r"(is |has )?(converged|success(ful)?|succeeded)": rf"false|no|f|n|0|{_FAILURE}",
    r"(is |has )?(failed|diverged|crashed)": rf"true|yes|t|y|1|{_FAILURE}",
    r"(exit|return|error) ?(code|status)": r"-?[1-9]\d*",
}


def _patterns(name: str) -> list[str]:
    return [values for kind, values in _KINDS.items() if re.fullmatch(kind, words(name))]


def is_status(name: str, column: np.ndarray) -> bool:
    """The status of something other than the run, such as a valve, must report a failure."""
    if re.fullmatch(r"(?!(run|solver|job|case|exit|return|error) )\w+ status", words(name)):
        return bool(reported_failures(name, column).any())
    return bool(_patterns(name))


def results_of_runs(columns: dict[str, np.ndarray]) -> list[str]:
    """The results in a table as `emulax run` writes it: run, the inputs, status, the results."""
    names = list(columns)
    if names[:1] != ["run"] or "status" not in names[2:]:
        return []
    own = all(re.fullmatch("ok|failed(: .*)?", each) for each in cells.labels(columns["status"])[0])
    return names[names.index("status") + 1 :] * own


def reported_failures(name: str, column: np.ndarray) -> np.ndarray:
    """A mask by row. If it would hold every row, the column means something else."""
    labels, rows = cells.labels(column)
    failure = re.compile("|".join(_patterns(name)), re.IGNORECASE)
    denial = re.compile(r"no[ _-]?(err|fail)", re.IGNORECASE)
    bad = [bool(failure.fullmatch(label) and not denial.match(label)) for label in labels]
    failed = np.array([*bad, False])[rows]
    return failed & ~failed.all()
