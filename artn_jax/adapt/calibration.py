"""Temperature scaling, which makes the mean confidence equal an accuracy."""

import numpy as np
from scipy.optimize import brentq

from artn_jax.data.rows import sample_rows

_MOST_VALUES = 200_000
_COLDEST, _HOTTEST = 0.05, 50.0  # Beyond these, confidence no longer ranks the examples.


def find_temperature(probabilities: np.ndarray, accuracy: float) -> float:
    """What to divide the logits by, so that the mean confidence equals `accuracy`."""
    rows, classes = probabilities.shape
    sample = probabilities[sample_rows(rows, _MOST_VALUES // classes)].astype(float)

    def excess(temperature: float) -> float:
        return float(tempered(sample, temperature).max(1).mean() - accuracy)

    if excess(_COLDEST) <= 0:
        return _COLDEST
    if excess(_HOTTEST) >= 0:
        return _HOTTEST
    return float(brentq(excess, _COLDEST, _HOTTEST, xtol=1e-5))


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """The probabilities that the same logits give when they are divided."""
    powers = probabilities / probabilities.max(1, keepdims=True)
    powers **= 1 / temperature
    powers /= powers.sum(1, keepdims=True)
    return np.asarray(powers)
