"""Chooses the target rows that are most worth labelling."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances

_MOST_CLUSTERS = 300
_LEAST_DOUBT = 0.1  # The committee can be sure and wrong, so every row has some weight.


def most_useful(
    points: np.ndarray, answer: np.ndarray, known: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Up to `count` rows that are not `known`: the centres of large, doubtful groups first.

    A label at the centre of a group speaks for all of it, which one at a boundary does not.
    """
    free = np.flatnonzero(~known)
    weights = _LEAST_DOUBT + 1 - answer[free].max(1)
    groups = min(count, len(free), _MOST_CLUSTERS)
    if groups == 0:
        return free[:0]
    # With the answers beside the coordinates, no group straddles a boundary between classes.
    points = np.c_[points / (np.sqrt(points.var(0).sum()) + 1e-9), answer / 2]
    if known.any():  # Rows beside an earlier label have little left to tell.
        gaps = euclidean_distances(points[free], points[known], squared=True).min(1) + 1e-9
        weights = weights * gaps / (gaps + np.median(gaps))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than groups.
        means = KMeans(groups, n_init=2, max_iter=30, random_state=seed)
        distances = means.fit_transform(points[free], sample_weight=weights)
    masses = np.bincount(means.labels_, weights, groups)
    centres = distances.argmin(0)[np.argsort(-masses, kind="stable")]
    order = np.r_[centres, np.argsort(-weights, kind="stable")]
    return free[order[np.sort(np.unique(order, return_index=True)[1])]][:count]
