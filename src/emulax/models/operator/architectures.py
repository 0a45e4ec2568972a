"""How each operator network is built from its settings."""

from typing import Any, ClassVar

import numpy as np

from emulax.data.fields.coder import Examples
from emulax.data.fields.domains import Domain, Grid
from emulax.data.quadrature import coarse_rule
from emulax.errors import InputError
from emulax.models.fields import Reach
from emulax.models.operator.family import OperatorFamily
from emulax.models.reduced import reduction_of
from emulax.nn import operators
from emulax.settings.operators import DeepONetSettings, KNOSettings
from emulax.storage.arrays import Arrays
from emulax.training.cores import free_lanes

_TRAINING = {"batch_size": 16, "learning_rate": 0.01, "weight_decay": 0.02}


class _OnGrids(OperatorFamily):
    kind: ClassVar[Any]
    keywords: ClassVar[tuple[str, ...]] = ("width", "depth")

    def network(
        self, inputs: int, outputs: int, home: Domain, settings: Any, given: Arrays, seed: int
    ) -> operators.AbstractOperator:
        if not isinstance(home, Grid):
            raise InputError(
                f"{self.kind.__name__} needs a grid, and these runs lie on scattered points. Use "
                "--model kno, deeponet, gp or auto."
            )
        options = {name: getattr(settings, name) for name in self.keywords}
        return self.kind(inputs, outputs, home, **options, seed=seed)


class FNOFamily(_OnGrids):
    kind, keywords = operators.FNO, ("width", "depth", "modes", "padding")
    defaults: ClassVar = _TRAINING | {"width": 32, "depth": 4}


class AFNOFamily(_OnGrids):
    kind, keywords = operators.AFNO, FNOFamily.keywords
    defaults: ClassVar = FNOFamily.defaults


class UNetFamily(_OnGrids):
    kind = operators.UNet
    defaults: ClassVar = _TRAINING | {"width": 16, "depth": 6, "learning_rate": 0.005}

    def reach(self, settings: Any) -> Reach:
        return Reach(at_home=True, fixed=True)

    def rows_at_once(self, home: Domain, batch_size: int) -> int:
        """Inside a loop, XLA takes a convolution's gradient twenty times slower."""
        return -(-batch_size // free_lanes())


class DenseEDFamily(_OnGrids):
    kind, reach, rows_at_once = operators.DenseED, UNetFamily.reach, UNetFamily.rows_at_once
    defaults: ClassVar = UNetFamily.defaults | {"depth": 3}


class KNOFamily(OperatorFamily):
    defaults: ClassVar = _TRAINING | {
        "width": 64,
        "depth": 4,
        "batch_size": 10,
        "learning_rate": 0.02,
    }

    def given(self, examples: Examples, settings: KNOSettings) -> Arrays:
        if isinstance(examples.home, Grid):
            return {}
        pooled = examples.sample(8).inputs.points or examples.home
        points = pooled.points.reshape(-1, pooled.points.shape[-1])
        return {"nodes": coarse_rule(points, pooled.weights.ravel(), settings.nodes).nodes}

    def network(
        self,
        inputs: int,
        outputs: int,
        home: Domain,
        settings: KNOSettings,
        given: Arrays,
        seed: int,
    ) -> operators.AbstractOperator:
        names = "width", "depth", "kernel", "components", "skew"
        options = {name: getattr(settings, name) for name in names}
        if isinstance(home, Grid):
            return operators.KNO(inputs, outputs, home, **options, seed=seed)
        return operators.MeshKNO(inputs, outputs, given["nodes"], **options, seed=seed)

    def rows_at_once(self, home: Domain, batch_size: int) -> int:
        """On a line or a mesh the kernels are most of the work, which each core would repeat."""
        if len(home.shape) == 1:
            return int(np.clip(16384 // home.size, 1, batch_size))
        return min(max(1536 // home.size, 1), super().rows_at_once(home, batch_size))


class DeepONetFamily(OperatorFamily):
    defaults: ClassVar = _TRAINING | {
        "width": 128,
        "depth": 3,
        "batch_size": 32,
        "learning_rate": 0.003,
    }

    def reach(self, settings: DeepONetSettings) -> Reach:
        return Reach(senses=True, at_home=settings.basis > 0)

    def given(self, examples: Examples, settings: DeepONetSettings) -> Arrays:
        """Each scalar output gets a constant mode of its own."""
        if not settings.basis:
            return {}
        reduction = reduction_of(examples, settings.basis)
        (points, channels), numbers = reduction.centre.shape, examples.sample(1).numbers.shape[1]
        modes = np.zeros((len(reduction.modes) + numbers, points, channels + numbers))
        modes[: len(reduction.modes), :, :channels] = reduction.modes.reshape(
            len(reduction.modes), points, channels
        )
        modes[len(reduction.modes) :, :, channels:] = np.eye(numbers)[:, None]
        return {"mean": np.pad(reduction.centre, [(0, 0), (0, numbers)]), "modes": modes}

    def network(
        self, inputs: int, outputs: int, home: Domain, settings: Any, given: Arrays, seed: int
    ) -> operators.AbstractOperator:
        options = {"width": settings.width, "depth": settings.depth, "seed": seed}
        if settings.basis:
            return operators.PODDeepONet(inputs, given["mean"], given["modes"], **options)
        return operators.DeepONet(inputs, outputs, home, **options)

    def rows_at_once(self, home: Domain, batch_size: int) -> int:
        return int(np.clip(2**17 // home.size, 1, batch_size))
