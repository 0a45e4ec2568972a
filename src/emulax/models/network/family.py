"""Fit an ensemble of MLPs to a table."""

import functools
from dataclasses import replace

import jax
import numpy as np

from emulax.data.dataset import Dataset, Shape
from emulax.data.splits import folds
from emulax.data.values import one_hot
from emulax.models.family import AbstractFamily, Job
from emulax.models.network.ensemble import Ensemble, gaussian_loss
from emulax.nn import MLP
from emulax.settings.models import MLPSettings
from emulax.storage.arrays import Arrays
from emulax.storage.trees import filled, named
from emulax.training import Batches, Cosine, EarlyStopping, stack
from emulax.training.optimizers import named_optimizer
from emulax.uncertainty.bayesian import Inference, train_members

_MOST_WATCHED = 1024

# For line searches and validation, which compare the loss's values.
_unweighted_loss = functools.partial(gaussian_loss, beta=0.0)


class MLPFamily(AbstractFamily):
    def variants(self, settings: MLPSettings, shape: Shape) -> dict[str, MLPSettings]:
        size = 32 if shape.rows < 500 else 128 if shape.rows < 50_000 else 512
        steps = settings.steps or int(np.clip(round(0.2 * shape.rows, -3), 1000, 20_000))
        steps *= 1 if settings.steps or settings.bayesian == "none" else 2
        if settings.optimizer == "lbfgs":
            size, steps = shape.rows, settings.steps or 500
        decay = (
            settings.decay(100 / max(steps, 1000))
            if settings.weight_decay is None
            else settings.weight_decay
        )
        size = min(settings.batch_size or size, shape.rows)
        return {"": replace(settings, steps=steps, batch_size=size, weight_decay=decay)}

    def suits(self, shape: Shape) -> bool:
        return shape.rows >= 200

    def cost(self, settings: MLPSettings, shape: Shape) -> float:
        weights = settings.width * (settings.width * settings.depth + shape.inputs + shape.outputs)
        rows = (settings.steps or 0) * (settings.batch_size or 0)
        return settings.members * rows * weights * 1e-10

    def fit(self, data: Dataset, settings: MLPSettings, job: Job) -> Ensemble:
        rng = np.random.default_rng(job.seed)
        arrays = one_hot(data.x, data.levels).astype(np.float32), data.y.astype(np.float32)
        # Each member watches rows of its own for when to stop, so the ensemble learns from all.
        fold = folds(data.groups, max(10, len(data) // _MOST_WATCHED), rng)
        watched_size = min(2 ** int(np.log2(np.bincount(fold).max())) * 2, _MOST_WATCHED)
        networks, batches, watched = [], [], []
        for member, seed in enumerate(rng.integers(2**31, size=settings.members).tolist()):
            own = fold == member % (fold.max() + 1)
            rows = np.flatnonzero(own if own.all() else ~own)
            sizes = arrays[0].shape[1], 2 * data.shape.outputs, settings.width, settings.depth
            networks.append(MLP(*sizes, seed=seed))
            batches.append(Batches(arrays, settings.batch_size, seed=seed, rows=rows))
            watched.append(Batches(arrays, watched_size, seed=seed, rows=np.flatnonzero(own)))
        steps = settings.steps or 1
        lbfgs = settings.optimizer == "lbfgs"
        members, loss = stack(networks), _unweighted_loss if lbfgs else gaussian_loss
        fits = job.start and job.start.keys() - {"ceilings"} == named(Ensemble(members)).keys()
        start = filled(Ensemble(members), job.start).networks if job.start and fits else None
        if jax.tree.map(np.shape, start) == jax.tree.map(np.shape, members):
            members = start
        # A Bayesian loss is twice the negative log likelihood, as a mean over the outputs.
        how = Inference(settings.bayesian, data.y.size / 2, settings.temperature, seed=job.seed)
        with jax.enable_x64(False):
            trained = train_members(
                loss if how.method == "none" else _unweighted_loss,
                members,
                batches,
                how,
                optimizer=named_optimizer(
                    settings.optimizer, settings.learning_rate, settings.weight_decay
                ),
                steps=steps,
                schedule=np.ones_like if lbfgs else Cosine(cycles=settings.cycles),
                validation=watched,
                validation_loss=_unweighted_loss,
                stopping=EarlyStopping(settings.patience, burn_in=steps // 100),
                check_every=5 if lbfgs else 50,
                **job.training(),
            )
        return Ensemble(trained, data.levels).capped(data.x)

    def restore(self, state: Arrays, settings: MLPSettings, levels: tuple[int, ...]) -> Ensemble:
        network = MLP(1, 1, 1, settings.depth, seed=0)
        return filled(Ensemble(network, levels, state.get("ceilings")), state)
