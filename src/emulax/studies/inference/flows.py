"""The likelihood of readings under a flow."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from emulax.data.table import Table
from emulax.errors import InputError
from emulax.studies.inference.readings import Readings
from emulax.studies.quiet import quietly
from emulax.studies.response import AbstractResponse
from emulax.studies.spaces.space import Space, normals
from emulax.surrogate.fit import fit

logger = logging.getLogger(__name__)

SIMULATIONS = 10_000
MOST_FLOWS = 8


class FlowLikelihood:
    """Each experiment is one run. If the model is a flow of just what was measured, it serves.

    Otherwise a flow learns the readings from simulated ones, noise included. Where they are many,
    it is a funnel: a surjection onto the few dimensions that carry them.
    """

    def __init__(
        self,
        response: AbstractResponse,
        space: Space,
        readings: Readings,
        noise: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._response, self._space, self._readings = response, space, readings
        kinds: dict[bytes, list[np.ndarray]] = {}
        for experiment in np.unique(readings.experiment):
            rows = np.flatnonzero(readings.experiment == experiment)
            own = readings.places[rows], readings.weights[rows], noise[np.ix_(rows, rows)]
            kinds.setdefault(b"".join(each.tobytes() for each in own), []).append(rows)
        apart = readings.experiment[:, None] != readings.experiment
        if len(kinds) > MOST_FLOWS or noise[apart].any():
            raise InputError(
                f"A flow takes independent experiments, with up to {MOST_FLOWS} different sets of "
                "readings and noise."
            )
        self._parts = []
        for same in map(np.array, kinds.values()):
            own = noise[np.ix_(same[0], same[0])]
            whole = response.model.kind == "flow" and same.shape[1] == response.size
            direct = whole and not own.any()
            flow = response.model if direct else self._learned(same, own, rng)
            self._parts.append((flow, same))

    def _inputs(self, x: np.ndarray, same: np.ndarray) -> np.ndarray:
        """Rows by these experiments by inputs."""
        readings = self._readings
        return readings.inputs(x).reshape(len(x), -1, x.shape[1])[:, readings.setting[same[:, 0]]]

    def _learned(self, same: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> Any:
        response, space, readings = self._response, self._space, self._readings
        logger.info(f"Fitting a flow to {SIMULATIONS:,} simulated experiments: about a minute.")
        z = normals(space.draw(SIMULATIONS, rng, response.noise_size))
        x = self._inputs(space.at_normal(z), same)[
            np.arange(len(z)), rng.integers(len(same), size=len(z))
        ]
        y = response.runs(x, z[:, len(space.free) :])
        y = (y[:, readings.places[same[0]]] * readings.weights[same[0]]).sum(axis=2)
        y += rng.multivariate_normal(np.zeros(len(noise)), noise, len(y), method="eigh")
        inputs, outputs = (
            {f"{k}{i}": c for i, c in enumerate(v.T)} for k, v in (("x", x), ("y", y))
        )
        own: dict[str, Any] = {"inputs": list(inputs), "outputs": list(outputs), "diverged": "keep"}
        with quietly():
            return fit(Table(inputs | outputs), **own, model="flow", seed=int(rng.integers(2**31)))

    def _by_experiment(self, x: np.ndarray, work: Callable) -> np.ndarray:
        found = []
        for flow, same in self._parts:
            encoded = flow.entered(self._inputs(x, same).reshape(-1, x.shape[1]))[0]
            y = np.tile(self._readings.values[same], (len(x), 1))
            found.append(work(flow.mixture, encoded, y).reshape(len(x), -1))
        return np.hstack(found)

    def log_prob(self, x: np.ndarray) -> np.ndarray:
        return self._by_experiment(x, lambda flow, x, y: flow.log_prob(x, y)).sum(axis=1)

    def explains(self, x: np.ndarray, rng: np.random.Generator) -> bool:
        """Whether runs at these inputs are ever about as unlikely as the measurements."""

        def of_draws(flow: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
            return flow.log_prob(x, flow.sample(x, 1, rng)[0])

        usual = self._by_experiment(x, of_draws).sum(axis=1)
        usual = usual[np.isfinite(usual)]
        return bool(np.quantile(self.log_prob(x), 0.9) > usual.min() - 2 * usual.std())
