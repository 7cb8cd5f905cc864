"""Turns raw rows into dense coordinates without gaps, by one rule for both domains."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.sources import harmonize
from artn_jax.shallow.moments import moments, unit_length
from artn_jax.shallow.subspace import shared_subspace

_WIDEST = 600  # Whitening takes time in proportion to the cube of the width.
_REDUCED = 256
_FARTHEST = 1e6  # Deviations. Squares of larger values would swamp single precision.


class Space(NamedTuple):
    """The source has a mean of about 0 and a deviation of about 1."""

    source: np.ndarray
    target: np.ndarray
    numeric: np.ndarray  # The columns whose scale may be changed, each by itself.


class Spaces(NamedTuple):
    """The two are the same for counts and embeddings."""

    plain: Space
    logarithmic: Space


def make_spaces(sample: Sample) -> Spaces:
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
    logs = (np.where(magnitudes, np.arcsinh(x / knee), x) for x in (source, target))
    plain = _of_measurements(source, target, sample)
    return Spaces(plain, _of_measurements(next(logs), next(logs), sample))


def tf_idf(sample: Sample) -> tuple[sparse.csr_array, sparse.csr_array]:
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


def _of_measurements(source: np.ndarray, target: np.ndarray, sample: Sample) -> Space:
    mean, deviation = moments(source)
    # A model that leans on a column which the target hardly has would find it missing.
    used = (deviation > 1e-7 * np.abs(mean)) & ~lost_columns(source, target)
    gain = np.where(sample.numeric, 1 / np.where(used, deviation, 1), 2) * used
    source, target = (
        np.nan_to_num((x - mean) * gain).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        for x in (source, target)
    )
    source = harmonize(source, sample.labels, sample.domains, sample.numeric)
    if source.shape[1] <= _WIDEST:
        return Space(source, target, sample.numeric)
    return _rescaled(*shared_subspace(np.arcsinh(source), np.arcsinh(target), _REDUCED))


def _of_directions(source: np.ndarray, target: np.ndarray, sample: Sample) -> Space:
    source, target = unit_length(source), unit_length(target)
    if source.shape[1] > _WIDEST:
        source, target = shared_subspace(source, target, _REDUCED)
    fixed = np.zeros(source.shape[1], bool)
    return _rescaled(harmonize(source, sample.labels, sample.domains, fixed), target)


def _rescaled(source: np.ndarray, target: np.ndarray) -> Space:
    """Here a column means nothing by itself, so all share one scale."""
    mean = source.mean(0)
    scale = (source - mean).std() + 1e-6
    return Space((source - mean) / scale, (target - mean) / scale, np.zeros(len(mean), bool))
