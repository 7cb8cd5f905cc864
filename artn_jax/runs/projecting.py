"""Fits a closed-form method's projections on bounded samples, and adds them to the state."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from etils import epath

from artn_jax.data.normalize import to_float
from artn_jax.data.rows import Inputs, most_rows, sample_rows, take
from artn_jax.methods.method import Method
from artn_jax.models.layers import Variables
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


def stored_projections(folder: epath.Path | None) -> Variables:
    """Zeros in the shapes of the projections in a run's checkpoints, to be restored into."""
    if folder is None or not (folder / "checkpoints").exists():
        return {}
    import orbax.checkpoint as ocp  # It is slow to import.

    try:
        last = max(ocp.utils.checkpoint_steps(folder / "checkpoints"))
        path = folder / "checkpoints" / str(last) / "default"
        frozen = ocp.StandardCheckpointHandler().metadata(path).tree["frozen"]
        shapes = {name: frozen[name] for name in PROJECTIONS.values()}
    except Exception:  # There is no checkpoint yet, or restoring it will say what is wrong.
        return {}
    return dict(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))


def projections_in(parts: Variables) -> Variables:
    return {name: part for name, part in parts.items() if name in PROJECTIONS.values()}


def _sample(inputs: Inputs) -> np.ndarray:
    rows = take(inputs, sample_rows(len(inputs), most_rows(inputs)))
    return np.asarray(to_float(jnp.asarray(rows)), float)
