"""Ways to bring the two domains together, each from another belief about what moved."""

from collections.abc import Callable

import numpy as np

from artn_jax.adapt.committee.classes import class_means
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Space
from artn_jax.shallow.moments import centre, moments, unit_length, whiten
from artn_jax.shallow.subspace import shared_subspace

Pair = tuple[np.ndarray, np.ndarray]
# It is given the class shares that the target is supposed to have.
View = Callable[[Space, Sample, np.ndarray], Pair]

_FLOOR = 0.02  # Added to a deviation, so that a nearly constant column is not blown up.


def unchanged(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    return _tamed(space, space.source, space.target)


def normalized(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """Each row at one length, for when all of a row's values grow and shrink together."""
    return _at_one_length(*unchanged(space, sample, shares))


def repaired(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """Changes only the columns that no mixture of the classes explains, as after a new unit."""
    wanted_mean, wanted = moments(space.source, sample.weights_for(shares))
    mean, deviation = moments(space.target)
    scale = np.where(deviation > 0, wanted / np.maximum(deviation, 1e-12), 1)
    moved = ((space.target - mean) * scale + wanted_mean).astype(np.float32)
    return _tamed(space, space.source, np.where(broken_columns(space, sample), moved, space.target))


def broken_columns(space: Space, sample: Sample) -> np.ndarray:
    """Whether the target's mean is a deviation outside the class means, or its spread far off."""
    present = np.unique(sample.labels)
    means = class_means(space.source, sample.labels, sample.class_count)
    squares = class_means((space.source - means[sample.labels]) ** 2, sample.labels, len(means))
    mean, deviation = moments(space.target)
    noise = 3 / np.sqrt(len(space.target))
    outside = np.maximum(means[present].min(0) - mean, mean - means[present].max(0))
    too_wide = deviation > (2 + noise) * np.sqrt(squares[present].max(0) + means[present].var(0))
    too_narrow = deviation * (2 + noise) < np.sqrt(squares[present].min(0))
    return space.numeric & ((outside > 1 + noise) | too_wide | (too_narrow & (noise < 1)))


def standardized(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """Each domain by its own means and deviations."""
    return _tamed(space, *_standardized(space, sample.weights_for(shares)))


def centred(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """Each domain about its own mean, and each row at one length."""
    return _at_one_length(centre(space.source, sample.weights_for(shares)), centre(space.target))


def reduced(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """As `centred`, along only the main directions. The others hold more style than class."""
    width = max(32, 3 * sample.class_count)
    return _at_one_length(*shared_subspace(*centred(space, sample, shares), width))


def whitened(space: Space, sample: Sample, shares: np.ndarray) -> Pair:
    """Each domain by its own covariance (CORAL)."""
    weights = sample.weights_for(shares)
    source, target = _standardized(space, weights)
    return _tamed(space, whiten(source, weights), whiten(target))


def for_labels(sample: Sample) -> tuple[View, View]:
    """Two views in which rows that lie close together are likely to share a label."""
    return (standardized, whitened) if sample.kind == "measurements" else (standardized, centred)


def _standardized(space: Space, weights: np.ndarray) -> Pair:
    def own(x: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        mean, deviation = moments(x, weights)
        # A column in a much larger unit has tiny values, and the floor must shrink with them.
        floor = _FLOOR * np.minimum(np.abs(x - mean).max(0), 1) + 1e-9
        return ((x - mean) / np.where(space.numeric, deviation + floor, 1)).astype(np.float32)

    return own(space.source, weights), own(space.target, None)


def _tamed(space: Space, source: np.ndarray, target: np.ndarray) -> Pair:
    """asinh leaves ordinary measurements nearly as they are, and pulls outliers in."""
    if not space.numeric.any():
        return source, target
    return np.arcsinh(source), np.arcsinh(target)


def _at_one_length(source: np.ndarray, target: np.ndarray) -> Pair:
    length = 0.7 * source.shape[1] ** 0.5  # As long as a standardized and tamed row.
    return length * unit_length(source), length * unit_length(target)
