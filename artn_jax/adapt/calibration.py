"""Makes a model's confidence mean what it says, by a temperature in its last layer."""

from dataclasses import replace

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy.optimize import brentq

from artn_jax.data.rows import sample_rows
from artn_jax.inference.model import Model

_MOST_VALUES = 500_000
_LEAST, _MOST = 0.1, 50.0  # Of the temperature. Beyond these, confidence no longer ranks examples.
LAST_LAYER = ("params", "classifier", "output")


def find_temperature(probabilities: np.ndarray, accuracy: float) -> float:
    """What to divide the logits by, so that the mean confidence equals `accuracy`."""
    rows, classes = probabilities.shape
    sample = probabilities[sample_rows(rows, _MOST_VALUES // classes)].astype(float)

    def excess(temperature: float) -> float:
        return float(tempered(sample, temperature).max(1).mean() - accuracy)

    if excess(_LEAST) <= 0:
        return _LEAST
    if excess(_MOST) >= 0:
        return _MOST
    return float(brentq(excess, _LEAST, _MOST, xtol=1e-4))


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities that the same logits give when they are divided."""
    powers = probabilities / probabilities.max(1, keepdims=True)
    powers **= 1 / temperature
    powers /= powers.sum(1, keepdims=True)
    return np.asarray(powers)


def with_temperature(model: Model, temperature: float) -> Model:
    """The same model, with its logits divided. It predicts the same classes."""
    flat = flatten_dict(model.variables)
    for name in ("kernel", "bias"):
        flat[*LAST_LAYER, name] = np.asarray(flat[*LAST_LAYER, name]) / np.float32(temperature)
    return replace(model, variables=unflatten_dict(flat))
