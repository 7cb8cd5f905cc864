"""Tells whether two runs train alike, although their code cannot be stored.

The step is traced, so a change to a term's body, to a function that it calls or to a number that it
reads all count, and a comment does not.
"""

import functools
import importlib.metadata
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from artn_jax import files
from artn_jax.data.task import Task
from artn_jax.models.layers import Mode
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import create_state
from artn_jax.training.step import train_step

_TRACED_PACKAGES = ("jax", "flax", "optax")
_TRACED_CODE = ("losses", "methods", "models", "training", "data/augment.py", "data/normalize.py")


class Fingerprint(NamedTuple):
    step: str  # A digest of the traced step.
    libraries: str  # A digest of what traced it. Other libraries may trace the same loss otherwise.


def fingerprint(recipe: Recipe, task: Task, batch_size: int) -> Fingerprint:
    """It is the same on any devices, and for any seed."""
    recipe, method = replace(recipe, mode=Mode()), recipe.method
    is_soft = task.soft_labels is not None
    state = jax.eval_shape(lambda: create_state(recipe, task.input_shape, 0, is_soft))
    numbers = jax.ShapeDtypeStruct((batch_size,), np.int32)
    inputs = jax.ShapeDtypeStruct((batch_size, *task.input_shape), np.float32)
    labels = jax.ShapeDtypeStruct((batch_size,), recipe.label_type)
    batch = {"source": inputs, "target": inputs, "labels": labels, "slot": numbers}
    if task.source.weights is not None:
        batch["weights"] = jax.ShapeDtypeStruct((batch_size,), np.float32)
    if is_soft:
        batch["soft_labels"] = jax.ShapeDtypeStruct((batch_size, recipe.classes), np.float32)

    parts = [str(method.first_steps(recipe.steps))]
    for phase in map(method.phase, range(len(method.phases))):
        traced = jax.jit(functools.partial(train_step, recipe, phase)).trace(state, batch)
        parts.append(traced.lower(lowering_platforms=("cpu",)).as_text())
    return Fingerprint(files.digest(parts), _libraries())


@functools.cache
def _libraries() -> str:
    root = Path(__file__).parent.parent
    paths = [p for name in _TRACED_CODE for p in (root / name, *(root / name).rglob("*.py"))]
    code = [path.read_bytes() for path in sorted(paths) if path.is_file()]
    return files.digest([*map(importlib.metadata.version, _TRACED_PACKAGES), *code])
