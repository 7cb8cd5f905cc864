"""Turns a task into one on a frozen backbone's features, so that only the head is trained."""

from dataclasses import replace

import numpy as np

from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Centring, Scaler, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.inference.embedder import Embedder
from artn_jax.models import bert
from artn_jax.models.backbones import BACKBONES


def fit_scaler(backbone: str, features: np.ndarray) -> Scaler:
    """The scaler that suits what a frozen backbone gives."""
    takes = BACKBONES[backbone].takes
    has_other_columns = takes == "text" and features.shape[1] > bert.WIDTH
    if takes == "signals" or has_other_columns:  # Each column has a unit of its own.
        marks_a_category = np.asarray(np.isin(features, (0, 1)).all(0))
        return Standardizer.fit(features, ~marks_a_category)
    return Centring.fit(features)


def embed_task(task: Task, embedder: Embedder) -> Task:
    """The same task, with each example replaced by its scaled features."""
    done: dict[int, np.ndarray] = {}

    def embed(inputs: Inputs) -> np.ndarray:
        if id(inputs) not in done:  # A test set may be the training set itself.
            done[id(inputs)] = embedder.embed(inputs)
        return done[id(inputs)]

    scaler = fit_scaler(embedder.architecture.backbone, embed(task.source.inputs))

    def convert(examples: Examples) -> Examples:
        return replace(examples, inputs=scaler.apply(embed(examples.inputs)))

    return replace(
        task,
        source=convert(task.source),
        target=scaler.apply(embed(task.target)),
        source_test=convert(task.source_test) if task.source_test else None,
        target_test=convert(task.target_test) if task.target_test else None,
        scaler=scaler,
    )
