"""A trained network, where it keeps its checkpoints, and running it over many examples."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from etils import epath

from artn_jax.analysis.observe import Observation, Runner, chunks
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Scaler
from artn_jax.inference.model import Model


@dataclass(frozen=True)
class Trained:
    """A network after training, without its training data."""

    model: Model
    results: dict[str, object]
    seen: Observation  # Of the very model that would be saved.
    translations: str | None = None  # As in `Summary`.


@dataclass(frozen=True)
class Workdir:
    """A folder for each network of one `adapt`. By default, nothing is written."""

    baseline: epath.Path | None = None
    adapted: epath.Path | None = None
    unaided: epath.Path | None = None  # For a named method, trained without the given labels.
    # Called with the data's digest before any training. It may refuse that data.
    begin: Callable[[str], None] = lambda digest: None
    # That of an adapted network which has finished training here, and so can take no other.
    scaler: Scaler | None = None


def runner(model: Model) -> Runner:
    def run(embedded: Inputs) -> tuple[np.ndarray, np.ndarray]:
        found = model.predict_embedded(embedded)
        return found.features, found.probabilities

    return run


def predict_all(model: Model, embedded: Inputs) -> tuple[np.ndarray, np.ndarray | None]:
    """Probabilities and novelty, without holding every example's features at once."""
    probabilities, scores = [], []
    for chunk in chunks(embedded):
        found = model.predict_embedded(chunk)
        probabilities.append(found.probabilities)
        if found.novelty is not None:
            scores.append(found.novelty)
    return np.concatenate(probabilities), np.concatenate(scores) if scores else None
