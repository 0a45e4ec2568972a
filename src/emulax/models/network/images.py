"""Ensembles of networks that classify images."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from emulax.models.family import Job
from emulax.nn import CNN
from emulax.settings.models import CNNSettings
from emulax.storage.trees import filled
from emulax.training import Batches, Cosine, stack, train
from emulax.training.optimizers import named_optimizer
from emulax.uncertainty.bayesian import Inference, first_draws, train_members
from emulax.uncertainty.ensemble import class_loss, joint_class_loss

Shape = tuple[int, int, int]


def decided(settings: CNNSettings, shape: Shape, rows: int) -> CNNSettings:
    """Halve the image down to 8 pixels, and see each image some four times."""
    size = min(settings.batch_size, rows)
    return replace(
        settings,
        batch_size=size,
        depth=settings.depth or max(int(np.ceil(np.log2(max(shape[:2]) / 8))), 1),
        steps=settings.steps or int(np.clip(round(4 * rows / size, -2), 300, 20_000)),
    )


def network(settings: CNNSettings, shape: Shape, classes: int, seed: int) -> CNN:
    return CNN(shape, classes, settings.width, settings.depth or 1, seed=seed)


def fit(
    x: np.ndarray, labels: np.ndarray, shape: Shape, classes: int, settings: CNNSettings, job: Job
) -> Any:
    """A stack of networks."""
    seeds = np.random.default_rng(job.seed).integers(2**31, size=settings.members).tolist()
    members = stack([network(settings, shape, classes, seed) for seed in seeds])
    if job.start:
        members = filled(members, first_draws(job.start, settings.members))
    data = x, labels.astype(np.int32)
    batches = [Batches(data, settings.batch_size, seed=seed) for seed in seeds]
    options: dict[str, Any] = job.training() | {
        "optimizer": named_optimizer("adam", settings.learning_rate, settings.decay(0.05)),
        "steps": settings.steps,
        "schedule": Cosine(),
        "check_every": 20,
    }
    with jax.enable_x64(False):
        if settings.joint:
            return train(
                joint_class_loss(settings.member_dropout), members, batches[0], **options
            ).model
        how = Inference(settings.bayesian, len(x), settings.temperature, seed=job.seed)
        return train_members(class_loss, members, batches, how, **options)
