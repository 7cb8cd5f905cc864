"""What given labels say about a model, and a model about them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

_FEWEST = 10  # Fewer labels can hardly beat chance, even if they are all right.
_BY_CHANCE = 0.05


def is_like_chance(labels: np.ndarray, answers: Sequence[np.ndarray]) -> bool:
    """Whether no model's answers agree with the labels more than they would with shuffled ones."""
    if len(labels) < _FEWEST or len(set(labels.tolist())) < 2:
        return False
    for predicted in answers:
        size = max(labels.max(), predicted.max()) + 1
        counts = [np.bincount(x, minlength=size) / len(labels) for x in (labels, predicted)]
        if bdtrc(np.sum(labels == predicted) - 1, len(labels), counts[0] @ counts[1]) < _BY_CHANCE:
            return False
    return True
