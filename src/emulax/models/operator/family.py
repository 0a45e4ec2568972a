"""Plan and train any operator network."""

import abc
import math
from dataclasses import replace
from typing import Any, ClassVar

import jax
import numpy as np

from emulax.data.fields.coder import Examples
from emulax.data.fields.domains import Domain, Points
from emulax.data.stacks import stack
from emulax.models.family import Job
from emulax.models.fields import AbstractFieldFamily, Plan, Reach
from emulax.models.operator.model import (
    Head,
    Learner,
    OperatorModel,
    frozen,
    prepare,
    relative_loss,
    squared_slopes,
)
from emulax.nn.operators import AbstractOperator
from emulax.settings.operators import OperatorSettings
from emulax.storage.arrays import Arrays, section
from emulax.storage.trees import filled, named
from emulax.training import Batches, Cosine, Split
from emulax.training.optimizers import named_optimizer
from emulax.uncertainty.bayesian import Inference, first_draws, train_members

_FEWEST_STEPS = 20


class OperatorFamily(AbstractFieldFamily):
    defaults: ClassVar[dict[str, Any]]
    """For the settings that are `auto`."""

    @abc.abstractmethod
    def network(
        self, inputs: int, outputs: int, home: Domain, settings: Any, given: Arrays, seed: int
    ) -> AbstractOperator: ...

    def given(self, examples: Examples, settings: Any) -> Arrays:
        """Arrays of the network that come from the data, under their names in it."""
        return {}

    def reach(self, settings: Any) -> Reach:
        return Reach()

    def rows_at_once(self, home: Domain, batch_size: int) -> int:
        return int(np.clip(8192 // home.size, 1, math.ceil(batch_size / 2)))

    def _learners(self, examples: Examples, settings: Any, seeds: list[int]) -> list[Learner]:
        some, home, senses = examples.sample(100), examples.home, self.reach(settings).senses
        fields = some.inputs.fields[0]
        inputs = sum(max(count, 1) for count in examples.levels) + (
            fields.size if senses else fields.shape[1]
        )
        numbers, given = some.numbers.shape[1], self.given(examples, settings)
        # Slopes are weighted to count about half as much as values, among the runs' differences.
        varying = (some.fields - some.fields.mean(axis=0)) * (some.emphasis > 0)
        slopes = squared_slopes(varying, home).mean(axis=0)
        weight = np.minimum(0.5 * np.mean(varying**2, axis=(0, 1)) / (slopes + 1e-20), 64)
        domain = Points(home.points[None], home.weights[None]) if some.inputs.points else home
        networks = (
            self.network(inputs, some.fields.shape[2] + numbers, home, settings, given, seed)
            for seed in seeds
        )
        return [
            Learner(Head(each, examples.levels, numbers, senses), domain, weight)
            for each in networks
        ]

    def plan(
        self, examples: Examples, settings: OperatorSettings, seconds: float, epochs: float
    ) -> Plan:
        usual = self.defaults | {
            "batch_size": min(self.defaults["batch_size"], max(2**18 // examples.home.size, 2))
        }
        usual["weight_decay"] = settings.decay(usual["weight_decay"])
        if settings.optimizer == "adam":
            usual["learning_rate"] /= 3
        settings = replace(
            settings, **{k: v for k, v in usual.items() if getattr(settings, k) is None}
        )
        settings = replace(settings, batch_size=min(settings.batch_size or 1, len(examples.rows)))
        size = settings.batch_size or 1
        each = settings.members * _step_seconds(
            self._learners(examples, settings, [0])[0], examples, size
        )
        wanted = epochs * max(len(examples.rows) / size, 10)
        steps = settings.steps or max(int(min(seconds / each, wanted)), _FEWEST_STEPS)
        return Plan(replace(settings, steps=steps), examples, steps * each)

    def fit(self, plan: Plan, job: Job) -> OperatorModel:
        settings, examples = plan.settings, plan.examples
        seeds = np.random.default_rng(job.seed).integers(2**31, size=settings.members).tolist()
        learners = stack(self._learners(examples, settings, seeds))
        for state in job.earlier:
            head = filled(learners.head, first_draws(state, settings.members))
            learners = learners._replace(head=head)
        with jax.enable_x64(False):
            trained = train_members(
                relative_loss,
                learners,
                [
                    Batches(
                        examples.read,
                        settings.batch_size,
                        seed=seed + len(job.earlier),
                        rows=examples.rows,
                    )
                    for seed in seeds
                ],
                Inference(
                    settings.bayesian,
                    len(examples.rows) * examples.home.size,
                    settings.temperature,
                    seed=job.seed,
                ),
                optimizer=named_optimizer(
                    settings.optimizer, settings.learning_rate, settings.weight_decay
                ),
                steps=settings.steps,
                schedule=Cosine(cycles=settings.cycles),
                frozen=frozen,
                split=Split(self.rows_at_once(examples.home, settings.batch_size), prepare),
                check_every=int(np.clip(settings.steps / plan.seconds / 2, 1, 50)),
                **job.training(),
            )
        return OperatorModel(trained.head)

    def state(self, model: OperatorModel) -> Arrays:
        return named(model.heads)

    def restore(
        self, state: Arrays, settings: Any, home: Domain, levels: tuple[int, ...], numbers: int
    ) -> OperatorModel:
        given = {name: array[0] for name, array in section("network", state).items()}
        network = self.network(1, 1, home, settings, given, 0)
        return OperatorModel(
            filled(Head(network, levels, numbers, self.reach(settings).senses), state)
        )


def _step_seconds(learner: Learner, examples: Examples, size: int) -> float:
    """On two cores, from XLA's count of the work in the loss. The rates are fitted to timings."""
    one = examples.read(examples.rows[:1])
    batch = jax.tree.map(
        lambda array: jax.ShapeDtypeStruct((size, *array.shape[1:]), array.dtype), one
    )
    loss = jax.jit(lambda each, batch, key: relative_loss(prepare(each), batch, key))
    with jax.enable_x64(False):
        lowered = loss.lower(learner, batch, None)
        work = lowered.cost_analysis() or lowered.compile().cost_analysis() or {}
    weights = sum(leaf.size for leaf in jax.tree.leaves(learner.head))
    return (
        6e-3
        + 1.3e-8 * weights
        + 4.3e-11 * work.get("flops", 0)
        + 1.5e-9 * work.get("transcendentals", 0)
    )
