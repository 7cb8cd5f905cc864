"""Fits a closed-form method's projections on bounded samples, and adds them to the state."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from artn_jax.data.normalize import to_float
from artn_jax.data.rows import Inputs, most_rows, sample_rows, take
from artn_jax.methods.method import Method
from artn_jax.models.network import PROJECTIONS
from artn_jax.shallow.projections import keeping_length
from artn_jax.training.state import TrainState


def with_projections(
    state: TrainState, method: Method, source: Inputs, target: Inputs
) -> TrainState:
    """They are frozen weights, so checkpoints and the saved model hold them."""
    if method.project is None:
        return state
    samples = _sample(source), _sample(target)
    pair = keeping_length(method.project(*samples), samples[0])
    pair = jax.tree.map(lambda x: np.asarray(x, np.float32), pair)
    return replace(state, frozen=state.frozen | dict(zip(PROJECTIONS.values(), pair, strict=True)))


def _sample(inputs: Inputs) -> np.ndarray:
    rows = take(inputs, sample_rows(len(inputs), most_rows(inputs)))
    return np.asarray(to_float(jnp.asarray(rows)), float)
