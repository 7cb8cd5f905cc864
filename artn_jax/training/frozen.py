"""Turns a task into one on a frozen backbone's features, so that only the head is trained."""

from dataclasses import replace

import numpy as np

from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Centring
from artn_jax.data.task import Examples, Task
from artn_jax.inference.embedder import Embedder


def embed_task(task: Task, embedder: Embedder) -> Task:
    """The same task, with each example replaced by its scaled features."""
    done: dict[int, np.ndarray] = {}

    def embed(inputs: Inputs) -> np.ndarray:
        if id(inputs) not in done:  # A test set may be the training set itself.
            done[id(inputs)] = embedder.embed(inputs)
        return done[id(inputs)]

    scaler = Centring.fit(embed(task.source.inputs))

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
