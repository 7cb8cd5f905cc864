"""Moves source rows to where they would lie in the target, so that one model can learn both."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from artn_jax.adapt.committee.classes import class_shares
from artn_jax.adapt.committee.records import Matrix
from artn_jax.adapt.committee.sample import Sample
from artn_jax.shallow.moments import moments


@dataclass(frozen=True)
class Move:
    """A scale and an offset, [sources, columns]. Counts have none, and stay sparse."""

    scales: np.ndarray | None = None
    offsets: np.ndarray | None = None

    def __call__(self, x: Matrix, domains: np.ndarray | None) -> Matrix:
        if self.scales is None or self.offsets is None or sparse.issparse(x):
            return x
        which = 0 if domains is None else domains
        return (x * self.scales[which] + self.offsets[which]).astype(np.float32)


def fit_move(sample: Sample, labels: np.ndarray, source_count: int) -> Move:
    """Gives each source the target's moments, at the class shares of the target's `labels`."""
    if sample.kind == "counts":
        return Move()
    source, target = np.asarray(sample.source), np.asarray(sample.target)
    scales, offsets = np.ones((2, source_count, source.shape[1])) * [[[1]], [[0]]]
    for domain in np.unique(sample.domains):
        own = sample.domains == domain
        sizes = np.bincount(sample.labels[own], minlength=sample.class_count)
        shared = sizes[labels] > 0  # Target rows of a class that this source has.
        if shared.sum() < 10:
            continue
        shares = class_shares(labels[shared], sample.class_count)
        mean, deviation = moments(source[own], (shares / np.maximum(sizes, 1))[sample.labels[own]])
        wanted_mean, wanted = moments(target[shared])
        moves = sample.numeric & (deviation > 0) & (wanted > 0)
        if sample.kind == "measurements":
            scales[domain, moves] = wanted[moves] / deviation[moves]
        offsets[domain, moves] = (wanted_mean - scales[domain] * mean)[moves]
    return Move(scales, offsets)
