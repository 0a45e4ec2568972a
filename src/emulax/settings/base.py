"""Declare settings, read them from text or Python values, and describe them."""

import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self, get_args, get_origin

from emulax.errors import InputError, suggestion

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def setting(default: Any, text: str, *, least: float = 0, most: float = math.inf) -> Any:
    """A field with its help and, for a number, its limits. A default of None shows as `auto`."""
    return dataclasses.field(default=default, metadata={"help": text, "limits": (least, most)})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _converted(field, getattr(self, field.name)))

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        return cls(**cls.named(values))

    @classmethod
    def named(cls, values: Mapping[str, object]) -> dict[str, Any]:
        """Under the settings' own spellings."""
        known = [field.name for field in dataclasses.fields(cls)]
        named = {key.strip().lower().replace("-", "_"): value for key, value in values.items()}
        for key in named:
            if key not in known:
                raise InputError(f"This model has no setting {key!r}. {suggestion(key, known)}")
        return named

    @classmethod
    def sharing(cls, other: "Settings") -> Self:
        """With the values that `other` has decided for the same settings."""
        known = {field.name for field in dataclasses.fields(cls)}
        return cls(**{k: v for k, v in vars(other).items() if k in known and v is not None})

    @classmethod
    def described(cls) -> Iterator[tuple[str, str, str]]:
        """Each setting's name, default and help."""
        for field in dataclasses.fields(cls):
            default = "auto" if field.default is None else str(field.default).lower()
            yield field.name, default, field.metadata["help"]


def _converted(field: dataclasses.Field, value: object) -> object:
    kind, text = field.type, str(value).strip().lower()
    if field.default is None:
        if value is None or text == "auto":
            return None
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        if text in get_args(kind):
            return text
        wanted = "one of " + ", ".join(get_args(kind))
    elif kind is bool:
        if text in _TRUTH:
            return _TRUTH[text]
        wanted = "true or false"
    elif kind is str:
        if isinstance(value, str):
            return value.strip()
        wanted = "text"
    else:
        least, most = field.metadata["limits"]
        number = number_or_nan(value)
        if least <= number <= most and math.isfinite(number):
            if kind is float:
                return number
            if number % 1 == 0:
                return int(number)
        limits = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        wanted = f"a {'whole ' if kind is int else ''}number {limits}"
    raise InputError(f"The setting {field.name} must be {wanted}, not {value!r}.")


def number_or_nan(value: object) -> float:
    try:
        return float(value) if isinstance(value, str | numbers.Real) else math.nan
    except ValueError:
        return math.nan
