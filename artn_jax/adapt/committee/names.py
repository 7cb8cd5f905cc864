"""The vote of the class names, for a backbone that knows words."""

import numpy as np
from scipy.special import softmax

from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.sample import Sample
from artn_jax.shallow.moments import unit_length

_SHARPNESS = 100.0  # About what such models multiply their cosines by.
# All other candidates learn from the source, and so share its faults. The names do not.
_MOST_WEIGHT = 0.5
# Of what a model of the source gains over guessing, the names must gain the first of these shares
# to count at all, and the second to count in full.
_SKILLS = (0.7, 0.9)


def name_vote(names: np.ndarray, sample: Sample) -> Vote:
    return Vote("class names", "names", _answer(np.asarray(sample.target), names))


def name_weight(names: np.ndarray, sample: Sample, source_accuracy: float) -> float:
    """The names have never seen the source, so their accuracy on it is an honest test of them."""
    right = _answer(np.asarray(sample.source), names).argmax(1) == sample.labels
    # Each class counts alike, or one good name for the commonest class would carry the others.
    counts = np.bincount(sample.labels)
    accuracy, chance = np.average(right, weights=1 / counts[sample.labels]), 1 / np.sum(counts > 0)
    # Where the source is hard for every model, beating those models would prove little.
    skill = (accuracy - chance) / max(source_accuracy - chance, 0.4)
    return float(np.interp(skill, _SKILLS, (0, _MOST_WEIGHT)))


def _answer(features: np.ndarray, names: np.ndarray) -> np.ndarray:
    return softmax(_SHARPNESS * unit_length(features) @ names.T, axis=1)
