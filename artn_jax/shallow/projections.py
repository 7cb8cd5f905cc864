"""Closed-form adapters. Each gives one projection for the source's rows and one for the target's.

They take `[n, columns]` samples of both domains, and keep at most `width` directions.
"""

import numpy as np
from scipy import linalg

from artn_jax.models.projection import Projection, project, squared_distances

Pair = tuple[Projection, Projection]

_MOST_DIRECTIONS = 512  # TCA looks for its components among this many of the strongest.
_MOST_LANDMARKS = 1000
_LEAST_OVERLAP = 0.3  # LSSA's threshold.


def subspace_alignment(source: np.ndarray, target: np.ndarray, width: int) -> Pair:
    """SA (Fernando, Habrard, Sebban and Tuytelaars 2013).

    With each domain's principal directions P, the source goes to `x P_s P_s^T P_t`, and the
    target to `x P_t`.
    """
    ours, theirs = _directions_of_both(source, target, width)
    return _centred(source, ours @ (ours.T @ theirs)), _centred(target, theirs)


def geodesic_flow(source: np.ndarray, target: np.ndarray, width: int) -> Pair:
    """GFK (Gong, Shi, Sha and Grauman 2012): the mean of all subspaces between P_s and P_t.

    The kernel is `G = integral of F(t) F(t)^T` along the shortest path F. The matrix returned is
    a root of G, so that products of projected rows are the kernel's values.
    """
    ours, theirs = _directions_of_both(source, target, width)
    left, cosines, right = np.linalg.svd(ours.T @ theirs)
    start, end = ours @ left, theirs @ right.T
    angles = np.arccos(np.clip(cosines, 0, 1))
    # Each pair of principal vectors turns in a plane of its own. The kernel's axes in that plane
    # are their sum and their difference, and the integral gives the weight of each.
    along = _unit_columns(start + end) * np.sqrt((1 + np.sinc(angles / np.pi)) / 2)
    across = _unit_columns(start - end) * np.sqrt((1 - np.sinc(angles / np.pi)) / 2)
    # A root needs no more columns than it has rows.
    axes, lengths, _ = np.linalg.svd(np.hstack([along, across]), full_matrices=False)
    return _centred(source, axes * lengths), _centred(target, axes * lengths)


def transfer_components(
    source: np.ndarray, target: np.ndarray, width: int, penalty: float = 1.0
) -> Pair:
    """TCA with a linear kernel K (Pan, Tsang, Kwok and Yang 2011).

    Its components are the leading eigenvectors of `(K L K + penalty I)^-1 K H K`, where L measures
    the gap between the domains' means, and H centres. They are found in the basis of the rows'
    singular vectors, so that K is never formed.
    """
    both = np.vstack([source, target])
    count = min(_MOST_DIRECTIONS, *both.shape)
    rows, values, columns = _leading_svd(both, count)
    kernel = rows * values**2
    gap = kernel[: len(source)].mean(0) - kernel[len(source) :].mean(0)
    centred = kernel - kernel.mean(0)
    vectors = linalg.eigh(centred.T @ centred, np.outer(gap, gap) + penalty * np.eye(count))[1]
    # The last component is the gap itself, so it is never kept.
    matrix = columns.T * values @ vectors[:, ::-1][:, : min(width, max(count - 1, 1))]
    # The paper gives all components one variance, which blows up those that are only noise.
    shared = _centred(both, _unit_columns(matrix))
    return shared, shared


def landmark_alignment(source: np.ndarray, target: np.ndarray, width: int) -> Pair:
    """LSSA (Aljundi, Emonet, Muselet and Sebban 2015): SA on each row's nearness to landmarks.

    A landmark is a row around which both domains look alike, at some scale.
    """
    both = np.vstack([source, target])
    candidates = np.random.default_rng(0).permutation(both)[:_MOST_LANDMARKS]
    distances = np.maximum(squared_distances(both, candidates), 0)
    scales = np.percentile(distances, np.arange(10, 100, 10)) + 1e-12
    overlap = np.max([_overlap(np.exp(-distances / (2 * s)), len(source)) for s in scales], axis=0)
    # Domains that lie far apart have no landmark by the paper's rule, so the best few stand in.
    chosen = np.argsort(-overlap)[: max(np.sum(overlap > _LEAST_OVERLAP), width)]
    sharpness = np.array(1 / (2 * (np.median(distances) + 1e-12)))
    nearness = np.exp(-sharpness * distances[:, chosen])
    width = min(width, both.shape[1])  # A projection is never wider than its input.
    ours, theirs = subspace_alignment(nearness[: len(source)], nearness[len(source) :], width)
    for projection in (ours, theirs):
        projection["landmarks"], projection["sharpness"] = candidates[chosen], sharpness
    return ours, theirs


def keeping_length(pair: Pair, source: np.ndarray) -> Pair:
    """Rescales both, so that the projected source spreads as far as the source itself.

    The learning rates that suit the inputs then suit their projections.
    """
    gain = np.sqrt(source.var(0).sum() / (project(pair[0], source).var(0).sum() + 1e-30))
    ours, theirs = pair[0].copy(), pair[1].copy()
    for projection in (ours, theirs):
        projection["matrix"] = gain * projection["matrix"]
    return ours, theirs


def _overlap(nearness: np.ndarray, source_rows: int) -> np.ndarray:
    """Of the two Gaussians that fit each column in the source and in the target, from 0 to 1."""
    source, target = np.split(nearness, [source_rows])
    spread = source.var(0) + target.var(0) + 1e-30
    return np.exp(-np.square(source.mean(0) - target.mean(0)) / (2 * spread))


def _directions_of_both(source: np.ndarray, target: np.ndarray, width: int) -> list[np.ndarray]:
    width = min(width, *source.shape, *target.shape)
    return [_leading_svd(x - x.mean(0), width)[2].T for x in (source, target)]


def _leading_svd(x: np.ndarray, count: int) -> list[np.ndarray]:
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and few runs need it.

    return list(randomized_svd(x, count, n_iter=5, random_state=0))


def _centred(x: np.ndarray, matrix: np.ndarray) -> Projection:
    return {"mean": x.mean(0), "matrix": matrix}


def _unit_columns(x: np.ndarray) -> np.ndarray:
    return x / (np.linalg.norm(x, axis=0) + 1e-12)
