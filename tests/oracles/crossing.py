"""Pair models with features: all pairs under `make conformance`, and else each model with one."""

import os

import pytest


def crossed(models, features):
    """Both are dicts by name."""
    return [
        pytest.param(model, check, id=f"{model_name}-{name}")
        for row, (model_name, model) in enumerate(models.items())
        for column, (name, check) in enumerate(features.items())
        if os.environ.get("EMULAX_CROSS_ALL") or (row - column) % len(features) == 0
    ]
