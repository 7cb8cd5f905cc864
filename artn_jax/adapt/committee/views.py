"""The two domains as dense coordinates, and ways to align them, each from a guess of what moved."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from artn_jax.adapt.committee.classes import class_means
from artn_jax.adapt.committee.problem import Problem
from artn_jax.adapt.shift import find_shift, match_moments
from artn_jax.shallow.moments import centre, moments, unit_length, whiten
from artn_jax.shallow.subspace import shared_subspace

_WIDEST = 600  # Whitening takes time in proportion to the cube of the width.
_REDUCED = 256
_FARTHEST = 1e6  # Deviations. Squares of larger values would swamp single precision.
_FLOOR = 0.02  # Added to a deviation, so that a nearly constant column is not blown up.


class Space(NamedTuple):
    """Both domains without gaps. The source has a mean of about 0 and a deviation of about 1."""

    source: np.ndarray
    target: np.ndarray
    numeric: np.ndarray  # The columns whose scale may be changed, each by itself.
    broken: np.ndarray  # Those that plainly have another unit or zero point in the target.


class Spaces(NamedTuple):
    """The two are the same for counts and embeddings."""

    plain: Space
    logarithmic: Space


Pair = tuple[np.ndarray, np.ndarray]
# It is given the class prior that the target is supposed to have.
View = Callable[[Space, Problem, np.ndarray], Pair]


def unchanged(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    return _tamed(space, space.source, space.target)


def normalized(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """Each row at one length, for when all of a row's values grow and shrink together."""
    return _at_one_length(*unchanged(space, sample, prior))


def repaired(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """Changes only the broken columns."""
    wanted = moments(space.source, sample.weights_for(prior))
    repair = match_moments(moments(space.target), wanted, space.broken)
    return _tamed(space, space.source, repair(space.target))


def standardized(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """Each domain by its own means and deviations."""
    return _tamed(space, *_standardized(space, sample.weights_for(prior)))


def centred(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """Each domain about its own mean, and each row at one length."""
    return _at_one_length(centre(space.source, sample.weights_for(prior)), centre(space.target))


def reduced(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """As `centred`, along only the main directions. The others hold more style than class."""
    width = max(32, 3 * sample.class_count)
    return _at_one_length(*shared_subspace(*centred(space, sample, prior), width))


def whitened(space: Space, sample: Problem, prior: np.ndarray) -> Pair:
    """Each domain by its own covariance (CORAL)."""
    weights = sample.weights_for(prior)
    source, target = _standardized(space, weights)
    return _tamed(space, whiten(source, weights), whiten(target))


# These are right only if the target has the supposed prior, and these only if no column broke.
ASSUME_THE_PRIOR = (standardized, centred, reduced, whitened)
UNCORRECTED = (unchanged, normalized)


def for_labels(sample: Problem) -> tuple[View, View]:
    """Two views in which rows that lie close together are likely to share a label."""
    return (standardized, whitened) if sample.kind == "measurements" else (standardized, centred)


def make_spaces(sample: Problem) -> Spaces:
    if sample.kind == "counts":
        space = _of_directions(*shared_subspace(*tf_idf(sample), _REDUCED), sample)
        return Spaces(space, space)
    source, target = np.asarray(sample.source), np.asarray(sample.target)
    if sample.kind == "embeddings":
        space = _of_directions(np.nan_to_num(source), np.nan_to_num(target), sample)
        return Spaces(space, space)
    # Far from zero asinh is a logarithm, which turns a sensor's changed gain into an offset.
    knee = 0.3 * moments(np.abs(source))[0] + 1e-30
    magnitudes = sample.numeric & (np.abs(_usual_sign(source) + _usual_sign(target)) == 2)
    logs = [np.where(magnitudes, np.arcsinh(x / knee), x) for x in (source, target)]
    plain, logarithmic = (_of_measurements(x, z, sample) for x, z in ((source, target), logs))
    if not plain.numeric.any():
        return Spaces(plain, logarithmic)
    shift = find_shift(plain.source, sample.labels, plain.target, plain.numeric, sample.rules)
    broken = shift.size > sample.rules.plain_move
    return Spaces(plain._replace(broken=broken), logarithmic._replace(broken=broken))


def tf_idf(sample: Problem) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Sublinear counts at unit length, without the words that only one row has."""
    both = sparse.vstack([sample.source, sample.target], format="csr")
    both.data = np.log1p(np.maximum(np.nan_to_num(both.data), 0))
    rows_with = np.bincount(both.indices[both.data > 0], minlength=both.shape[1])
    used = np.flatnonzero(rows_with >= min(2, rows_with.max()))
    idf = 1 + np.log(both.shape[0] / np.maximum(rows_with[used], 1))
    both = sparse.csr_array(normalize(both[:, used].multiply(idf)), dtype=np.float32)
    return both[: len(sample.labels)], both[len(sample.labels) :]


def lost_columns(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Whether the target has a value in a column less than a quarter as often as the source."""
    return np.mean(~np.isnan(target), axis=0) < np.mean(~np.isnan(source), axis=0) / 4


def _usual_sign(x: np.ndarray) -> np.ndarray:
    """1 or -1 for a column in which at most one value in twenty has the other sign, or else 0."""
    return (np.mean(x < 0, axis=0) <= 0.05).astype(int) - (np.mean(x > 0, axis=0) <= 0.05)


def _of_measurements(source: np.ndarray, target: np.ndarray, sample: Problem) -> Space:
    mean, deviation = moments(source)
    # A model that leans on a column which the target hardly has would find it missing.
    used = (deviation > 1e-7 * np.abs(mean)) & ~lost_columns(source, target)
    gain = np.where(sample.numeric, 1 / np.where(used, deviation, 1), 2) * used
    source, target = (
        np.nan_to_num((x - mean) * gain).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        for x in (source, target)
    )
    source = _harmonized(source, sample, rescale=sample.numeric)
    if source.shape[1] <= _WIDEST:
        return Space(source, target, sample.numeric, np.zeros_like(used))
    return _rescaled(*shared_subspace(np.arcsinh(source), np.arcsinh(target), _REDUCED))


def _of_directions(source: np.ndarray, target: np.ndarray, sample: Problem) -> Space:
    source, target = unit_length(source), unit_length(target)
    if source.shape[1] > _WIDEST:
        source, target = shared_subspace(source, target, _REDUCED)
    return _rescaled(_harmonized(source, sample, rescale=False), target)


def _rescaled(source: np.ndarray, target: np.ndarray) -> Space:
    """Here a column means nothing by itself, so all share one scale."""
    mean = source.mean(0)
    scale, none = (source - mean).std() + 1e-6, np.zeros(len(mean), bool)
    return Space((source - mean) / scale, (target - mean) / scale, none, none)


def _harmonized(x: np.ndarray, sample: Problem, rescale: np.ndarray | bool) -> np.ndarray:
    """Moves several sources onto each other.

    They are compared class by class, so they may have different classes and priors.
    """
    labels, domains, count = sample.labels, sample.domains, sample.class_count
    if np.ptp(domains) == 0:
        return x
    x, groups, every = x.copy(), domains * count + labels, np.ones(x.shape[1], bool)
    for _ in range(3):  # The pooled class means move as the sources do.
        pooled = class_means(x, labels, count)[labels]
        for rows in (domains == domain for domain in np.unique(domains)):
            within = x - class_means(x, groups, groups.max() + 1)[groups]
            wanted = pooled[rows].mean(0), np.sqrt(pooled[rows].var(0) + within.var(0))
            has_scale = rescale & (within[rows].std(0) > 1e-6)
            x[rows] = match_moments(moments(x[rows]), wanted, every, has_scale)(x[rows])
    return x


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
