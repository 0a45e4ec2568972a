"""Turn modules into arrays named after their fields, and back."""

import dataclasses
from typing import Any, TypeVar

import jax
import numpy as np

from emulax.storage.arrays import Arrays

Tree = TypeVar("Tree")


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def named(tree: Any) -> Arrays:
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def filled(skeleton: Tree, arrays: Arrays) -> Tree:
    """The skeleton's structure around the given arrays, whatever their shapes."""
    return jax.tree.map_with_path(lambda path, _: arrays[_name(path)], skeleton)


def rebuilt(kind: Any, arrays: Arrays, **others: Any) -> Any:
    """A module whose fields are arrays, apart from `others`."""
    names = [field.name for field in dataclasses.fields(kind) if field.name not in others]
    return kind(**{name: arrays[name] for name in names}, **others)
