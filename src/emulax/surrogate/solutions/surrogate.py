"""The solution of a problem, as a surrogate of its unknowns over its coordinates."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from emulax.data.schema import Schema
from emulax.equations import tree
from emulax.equations.reading import problem_of
from emulax.errors import InputError
from emulax.models.pinn.network import networks_for
from emulax.models.pinn.solution import Form, Member
from emulax.settings.solvers import PINNSettings
from emulax.storage.arrays import Arrays, prefixed, section
from emulax.storage.trees import filled, named
from emulax.surrogate.function import spanning, too_fine
from emulax.surrogate.record import Record
from emulax.surrogate.rows import Query, RowSurrogate
from emulax.surrogate.scores import Outcomes, Scores, finite_scores
from emulax.surrogate.solutions.prediction import SolutionPrediction
from emulax.uncertainty.model import Chunked


@dataclass(frozen=True, repr=False, eq=False)
class Solution(RowSurrogate):
    form: Form
    members: list[Member]
    residuals: list[dict[str, Any]]
    """Of each equation and condition on fresh points: text, rms, relative, and exact."""
    estimates: dict[str, dict[str, Any]]
    """By name: identified, and for a constant its value and std."""

    kind = "solution"

    def _own(self, values: Array) -> Array:
        return values[..., np.array([list(self.form.trial).index(name) for name in self.outputs])]

    def _compiled(self, function: Callable[[list[Member], Array], Any]) -> Chunked:
        arrays, rest = eqx.partition(self.members, eqx.is_array)
        return Chunked(lambda own, x: function(eqx.combine(own, rest), x), arrays, (1, 256))

    @functools.cached_property
    def _deviations(self) -> Chunked:
        return self._compiled(lambda members, x: self._own(self.form.deviations(members, x)))

    @functools.cached_property
    def _moments(self) -> Chunked:
        def moments(members: list[Member], x: Array) -> tuple[Array, Array]:
            return self._own(self.form.mean(members, x)), self._stds(members, x)

        return self._compiled(moments)

    def _stds(self, members: list[Member], x: Array) -> Array:
        return self._own(jnp.linalg.norm(self.form.deviations(members, x), axis=1))

    @property
    def _traceable(self) -> list[Member]:
        return jax.tree.map(lambda a: jnp.asarray(a) if eqx.is_array(a) else a, self.members)

    def stds(self, x: Array) -> Array:
        return self._stds(self._traceable, x)

    def _answer(self, x: np.ndarray) -> list[np.ndarray]:
        inside = self.form.problem.contains(x)[:, None]
        return [np.where(inside, each, np.nan) for each in self._moments(x)]

    def answer(self, query: Query) -> SolutionPrediction:
        deviations = functools.partial(self._deviations, query.x)
        return SolutionPrediction(self.outputs, query, *self._answer(query.x), deviations)

    def scores(self, x: np.ndarray, actual: np.ndarray, level: float) -> dict[str, Scores]:
        mean, std = self._answer(x)
        with np.errstate(all="ignore"):
            normal = np.nan_to_num((actual - mean) / std)
            outcomes = Outcomes(
                actual, mean, std, normal, -0.5 * normal**2 - np.log(std * np.sqrt(2 * np.pi))
            )
            relative = np.sqrt(
                np.nansum((actual - mean) ** 2, 0) / np.nansum((actual + 0 * mean) ** 2, 0)
            )
            return {
                name: finite_scores({"relative_l2": relative[i]}) | outcomes.scores(i, level)
                for i, name in enumerate(self.outputs)
            }

    def as_function(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        """Inputs broadcast against each other. Outside the domain it is NaN."""
        ends = np.array([self.record.ranges[name] for name in self.inputs]).T
        return self._function(too_fine(spanning(ends), self.schema.inputs) + self._offset)

    def means(self, x: Array) -> Array:
        inside = self.form.problem.contains(x)[:, None]
        return jnp.where(inside, self._own(self.form.mean(self._traceable, x)), jnp.nan)

    def residuals_at(self, x: np.ndarray) -> np.ndarray:
        """Rows by equations: the left side minus the right. NaN outside the domain."""
        found = self._compiled(self.form.residuals)(x)
        return np.where(self.form.problem.contains(x)[:, None], found, np.nan)

    @functools.cached_property
    def _offset(self) -> list[str]:
        """The unknowns whose variation float32 would lose beside their size."""
        low, high = np.array([self.record.ranges[name] for name in self.inputs]).T
        x = low + (high - low) * np.random.default_rng(0).random((256, len(low)))
        return too_fine(spanning(self._answer(x)[0]), self.schema.outputs)

    def parameters(self) -> Arrays:
        return prefixed("parts", named(eqx.filter(self.members, eqx.is_array)))

    def _arrays(self) -> Arrays:
        return {}

    def _entries(self) -> dict[str, Any]:
        # The form is stored, not derived again, so that the weights keep their meaning.
        form = tree.to_json([*self.form.trial.values(), *self.form.switches])
        return {
            "problem": self.form.problem.document,
            "form": form,
            "residuals": self.residuals,
            "estimates": self.estimates,
        }

    @classmethod
    def restored(cls, schema: Schema, record: Record, entries: dict, arrays: Arrays) -> Self:
        problem, roots, part = (
            problem_of(entries["problem"]),
            tree.from_json(entries["form"]),
            record.parts[0],
        )
        names, settings = (*problem.unknowns, *problem.estimates), part.settings
        assert isinstance(settings, PINNSettings)
        if bool(part.variant) != bool(entries["like"]):
            raise InputError(
                "This solution has a network of your own. Open it in Python, with like=."
                if part.variant
                else "like= is only for a solution with a network of your own."
            )
        form = Form(problem, roots[len(names) :], dict(zip(names, roots, strict=False)))
        corners = arrays["parts.0.networks.embedding.corners"]
        networks = networks_for(
            problem, len(form.switches), corners, settings, 1, 0, entries["like"]
        )
        own, rest = eqx.partition(
            [Member(networks, networks, np.ones(()))] * settings.members, eqx.is_array
        )
        members = eqx.combine(filled(own, section("parts", arrays)), rest)
        return cls(schema, record, form, members, entries["residuals"], entries["estimates"])
