"""Turns a task into one on a frozen backbone's features, so that only the rest is trained."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from artn_jax.data.rows import Inputs, select
from artn_jax.data.scalers import Centring, Scaler, Softened, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.inference.embedder import Embedder
from artn_jax.models import bert
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.network import Architecture
from artn_jax.training import hosts


def fit_scaler(architecture: Architecture, features: np.ndarray) -> Scaler:
    """The scaler that suits what a frozen backbone gives."""
    takes = BACKBONES[architecture.backbone].takes
    has_other_columns = takes == "text" and features.shape[1] > bert.WIDTH
    if takes == "signals" or has_other_columns:  # Each column has a unit of its own.
        marks_a_category = np.asarray(np.isin(features, (0, 1)).all(0))
        if architecture.ensemble:
            return Softened.fit(features, ~marks_a_category, robust=True)
        return Standardizer.fit(features, ~marks_a_category)
    return Centring.fit(features)


def embed_task(
    task: Task, embedder: Embedder, shape: tuple[int, ...] = (-1,), is_shared: bool = False
) -> Task:
    """The same task, with each example replaced by its features, in this shape.

    If it `is_shared`, every process must call this, and each embeds a part.
    """
    done: dict[int, np.ndarray] = {}

    def embed(inputs: Inputs) -> np.ndarray:
        if id(inputs) not in done:  # A test set may be the training set itself.
            if is_shared:
                found = hosts.shared_out(lambda x: embedder.embed(select(inputs, x)), len(inputs))
            else:
                found = embedder.embed(inputs)
            done[id(inputs)] = found.reshape(len(inputs), *shape)
        return done[id(inputs)]

    return _converted(task, embed)


def scale_task(task: Task, scaler: Scaler | None) -> Task:
    """A model that is trained on the result applies the scaler itself."""
    return replace(_converted(task, scaler.apply_to), scaler=scaler) if scaler else task


def _converted(task: Task, convert: Callable[[Inputs], Inputs]) -> Task:
    def part(examples: Examples) -> Examples:
        return replace(examples, inputs=convert(examples.inputs))

    return replace(
        task,
        source=part(task.source),
        target=convert(task.target),
        source_test=part(task.source_test) if task.source_test else None,
        target_test=part(task.target_test) if task.target_test else None,
    )
