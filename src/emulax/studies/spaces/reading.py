"""Read a space from a TOML file, or from a dict like one. See docs/studies.md."""

import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from emulax.data import cells, names
from emulax.data.queries import codes, find_columns
from emulax.data.readers.documents import read_document
from emulax.data.schema import Variable
from emulax.data.table import Table
from emulax.equations.calculus import evaluate
from emulax.equations.inequalities import Inequality
from emulax.equations.parser import Scope, parse
from emulax.equations.tree import symbol
from emulax.errors import InputError, listed, suggestion
from emulax.studies.spaces.marginals import LAWS, AbstractMarginal, Choice, Distributed, Range
from emulax.studies.spaces.space import Space

Given: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

MOST_ENTRIES = 2000


def read_space(given: Given | None, base: Space | None = None) -> Space:
    """With a `base`, which holds a model's inputs, only what is given changes."""
    document = {} if given is None else given
    if not isinstance(document, Mapping):
        document = read_document(Path(document))
    inputs = {str(name): entry for name, entry in document.items()}
    section = _taken(inputs, "inputs", {})
    if not isinstance(section, Mapping):
        raise InputError("inputs must be a [table].")
    inputs |= section
    constraints = _taken(inputs, "constraints", [])
    constraints = [constraints] if isinstance(constraints, str) else constraints
    correlations = _taken(inputs, "correlations", [])
    if not isinstance(constraints, list | tuple) or any(type(c) is not str for c in constraints):
        raise InputError('constraints must be a list of texts, such as ["a < b"].')
    if max(len(inputs), len(constraints)) > MOST_ENTRIES:
        raise InputError(f"A space takes up to {MOST_ENTRIES:,} inputs and constraints.")
    entries = {}
    for name, entry in inputs.items():
        try:
            entries[name] = _entry(name, entry)
        except InputError as error:
            raise InputError(f"In the space, {name!r}: {error}") from None
    if base is None and not entries:
        raise InputError("The space has no inputs. Write each as: name = [low, high]")
    variables = tuple(variable for variable, _ in entries.values())
    marginals = tuple(marginal for _, marginal in entries.values())
    space = _within(base, entries) if base else Space(variables, marginals)
    if not space.free:
        raise InputError("Every input of the space is fixed. Give one a range.")
    parsed = tuple(Inequality.parse(text, space.variables) for text in constraints)
    return replace(space, constraints=parsed, correlation=_correlation(correlations, space))


def _taken(entries: dict[str, Any], key: str, default: Any) -> Any:
    return entries.pop(next((name for name in entries if name.lower() == key), key), default)


def _number(value: Any) -> float:
    """Text such as "-pi" is worked out."""
    if isinstance(value, str):
        [value] = evaluate([parse(value, Scope((), symbol)).expression], lambda _: math.nan)
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not abs(float(value)) < 1e150
    ):
        raise InputError(f"{value!r} is not a finite number.")
    return float(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _entry(name: str, entry: Any) -> tuple[Variable, AbstractMarginal]:
    if not isinstance(entry, Mapping):
        numeric = _is_list(entry) and not any(isinstance(each, str | bool) for each in entry)
        if numeric and len(entry) != 2:
            raise InputError("a range is [low, high]. For some values, write { choices = [...] }.")
        entry = {"range": entry} if numeric else {"choices": entry if _is_list(entry) else [entry]}
    own = {str(key).lower(): value for key, value in entry.items()}
    law = str(own.pop("distribution", "uniform")).lower()
    if law not in ("uniform", *LAWS):
        raise InputError(f"there is no distribution {law!r}. {suggestion(law, ['uniform', *LAWS])}")
    allowed = ["choices", "weights"] if "choices" in own else ["range", "log", "integer"]
    if law in LAWS:
        allowed = [*(key for key in LAWS[law][0] if key not in ("low", "high")), "range"]
    if strange := [key for key in own if key not in allowed]:
        offered = allowed + ["choices", "distribution"] * (law == "uniform")
        raise InputError(f"it cannot have {strange[0]!r}. {suggestion(strange[0], offered)}")
    if "choices" in own:
        return _choice(name, own["choices"], own.get("weights", ()))
    if law in LAWS:
        return Variable(name), _distributed(law, own)
    (low, high), log, integer = _ends(own), own.get("log", False), own.get("integer", False)
    if not isinstance(log, bool) or not isinstance(integer, bool):
        raise InputError("log and integer are true or false, beside range = [low, high].")
    if log and low <= 0:
        raise InputError(f"a log range must lie above zero, and this starts at {low:g}.")
    if integer and (low % 1 or high % 1):
        raise InputError("a range of integers must end at whole numbers.")
    return Variable(name, "integer" if integer else "number"), Range(low, high, log, integer)


def _ends(entry: dict[str, Any]) -> tuple[float, float]:
    if not _is_list(ends := entry.get("range", ())) or len(ends) != 2:
        raise InputError("it needs range = [low, high].")
    low, high = map(_number, ends)
    if low > high:
        raise InputError(f"the range is reversed. Write [{high:g}, {low:g}].")
    if low == high:
        raise InputError(f"the range is empty. To fix the value, write {low:g} alone.")
    return low, high


def _choice(name: str, values: Any, weights: Any) -> tuple[Variable, Choice]:
    if not _is_list(values) or not 0 < len(values) <= MOST_ENTRIES:
        raise InputError(f"choices must be a list of 1 to {MOST_ENTRIES:,} values.")
    shares = tuple(map(_number, weights)) if _is_list(weights) else (0.0,)
    if shares and (len(shares) != len(values) or min(shares) <= 0):
        raise InputError("weights must be a positive number for each choice.")
    if len({cells.spelling(str(value)) for value in values}) < len(values):
        raise InputError("it has the same choice twice.")
    if any(isinstance(value, str | bool) for value in values):
        labels = tuple(str(value).strip() for value in values)
        return Variable(name, "category", labels=labels), Choice(tuple(range(len(labels))), shares)
    own = tuple(map(_number, values))
    return Variable(name, "number" if any(v % 1 for v in own) else "integer"), Choice(own, shares)


def _distributed(law: str, entry: dict[str, Any]) -> Distributed:
    from scipy import stats

    keys, make = LAWS[law]
    limits = _ends(entry) if "range" in entry or "low" in keys else (-math.inf, math.inf)
    values = dict(zip(("low", "high"), limits, strict=True))
    if absent := [key for key in keys if key not in values | entry]:
        raise InputError(f"a {law} distribution needs {listed(absent)}.")
    values |= {key: _number(entry[key]) for key in keys if key in entry}
    with np.errstate(all="ignore"):
        marginal = Distributed(make(stats, *(np.float64(values[key]) for key in keys)), limits)
        sound = np.ptp(marginal.law.cdf(limits)) > 1e-9 and values.get("std", 1) > 0
    if not sound:
        given = listed(f"{key} {values[key]:g}" for key in keys)
        raise InputError(
            f"no {law} distribution has {given}{' and this range' * ('range' in entry)}."
        )
    return marginal


def _within(base: Space, entries: dict[str, tuple[Variable, AbstractMarginal]]) -> Space:
    units = {name: unit for name in entries if (unit := names.split_unit(name)[1])}
    header = Table(dict.fromkeys(entries, np.zeros(0)), "the space", units)
    found, marginals = find_columns(header, base.variables), list(base.marginals)
    if strange := [name for name in entries if name not in found]:
        hint = suggestion(strange[0], base.names)
        raise InputError(f"The space names {strange[0]!r}, which is no input of the model. {hint}")
    for place, (variable, name) in enumerate(zip(base.variables, found, strict=True)):
        if name is None:
            continue
        own, marginal = entries[name]
        if variable.labels and isinstance(marginal, Choice):
            column = np.array(own.labels or marginal.values, object)
            table = Table({name: column}, "The space", where=lambda row: f"choice {row + 1}")
            marginal = replace(marginal, values=tuple(codes(table, name, variable.labels, ())))
        elif variable.labels:
            raise InputError(f"{name!r} is a category. List some of {listed(variable.labels)}.")
        elif own.labels:
            raise InputError(
                f"{name!r} is a number, and the space gives it text. Use range = [...]."
            )
        marginals[place] = marginal
    return replace(base, marginals=tuple(marginals))


def _correlation(triples: Sequence, space: Space) -> np.ndarray | None:
    if not _is_list(triples) or not all(_is_list(each) and len(each) == 3 for each in triples):
        raise InputError('correlations must be a list such as [["a", "b", 0.5]].')
    matrix, numeric = np.eye(len(space.names)), [v.name for v in space.variables if not v.labels]
    for *pair, value in triples:
        a, b = (space.names.index(names.one_of(str(n), numeric, "numeric input")) for n in pair)
        if a == b or not abs(_number(value)) < 1:
            raise InputError(
                f"The correlation of {listed(pair)} must join two inputs, within -1 and 1."
            )
        matrix[a, b] = matrix[b, a] = _number(value)
    if np.linalg.eigvalsh(matrix)[0] < 1e-9:
        raise InputError("No inputs can have all these correlations at once. Weaken some.")
    return matrix if len(triples) else None
