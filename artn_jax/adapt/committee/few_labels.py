"""Chooses the target rows that are most worth labelling, and uses their labels.

The labels correct the votes, and choose among them. A correction is Gaussian-process regression on
a vote's errors at the labelled rows. Its answer with each label left out in turn has a closed form,
so every corrected vote is scored on labels that it did not see.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances

from artn_jax.adapt.committee import candidates, classifiers, operating_point, views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import normalized, one_hot
from artn_jax.adapt.committee.problem import Problem
from artn_jax.adapt.committee.views import Pair, Space
from artn_jax.adapt.committee.weights import Ensemble, Evidence, trust
from artn_jax.analysis.scores import class_shares

_MOST_CLUSTERS = 300


def most_useful(
    sample: Problem, space: Space, answer: np.ndarray, free: np.ndarray, count: int
) -> np.ndarray:
    """Up to `count` of the sample's `free` rows: the centres of large, doubtful groups first.

    A label at the centre of a group speaks for all of it, which one at a boundary does not.
    """
    known = sample.given >= 0
    weights = sample.rules.least_doubt + 1 - answer[free].max(1)
    groups = min(count, len(free), _MOST_CLUSTERS)
    if groups == 0:
        return free[:0]
    prior = class_shares(answer.argmax(1), sample.class_count)
    points = views.for_labels(sample)[1](space, sample, prior)[1]
    # With the answers beside the coordinates, no group straddles a boundary between classes.
    points = np.c_[points / (np.sqrt(points.var(0).sum()) + 1e-9), answer / 2]
    if known.any():  # Rows beside an earlier label have little left to tell.
        gaps = euclidean_distances(points[free], points[known], squared=True).min(1) + 1e-9
        weights = weights * gaps / (gaps + np.median(gaps))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fewer distinct rows than groups.
        means = KMeans(groups, n_init=2, max_iter=30, random_state=sample.seed)
        distances = means.fit_transform(points[free], sample_weight=weights)
    masses = np.bincount(means.labels_, weights, groups)
    centres = distances.argmin(0)[np.argsort(-masses, kind="stable")]
    order = np.r_[centres, np.argsort(-weights, kind="stable")]
    return free[order[np.sort(np.unique(order, return_index=True)[1])]][:count]


def use_labels(
    ensemble: Ensemble, sample: Problem, space: Space, evidence: Evidence
) -> tuple[Ensemble, np.ndarray]:
    """The new ensemble, and its leave-one-out answers for the labelled rows."""
    rules, known = sample.rules, sample.given >= 0
    truth = one_hot(sample.given[known], sample.class_count)
    prior = class_shares(ensemble.answer.argmax(1), sample.class_count)
    plain, white = (view(space, sample, prior) for view in views.for_labels(sample))
    kernel = _kernel(ensemble, sample, plain, white[1], evidence.clustered)
    # Where classes overlap, one label says little about its neighbours.
    apart, overlapping = rules.label_noise
    least = overlapping * (apart / overlapping) ** evidence.clustered
    options = [_correction(kernel, known, noise) for noise in (least, 10 * least)]

    # Labels come at the natural class shares, so they correct votes without the class weights.
    weighted = operating_point.class_weights(sample).astype(np.float32)
    votes = [replace(vote, answer=normalized(vote.answer / weighted)) for vote in ensemble.votes]
    blank = np.full_like(ensemble.answer, 1 / sample.class_count)
    votes.append(Vote("the given labels alone", blank))
    fixed, unseen = zip(*(_corrected(vote, known, truth, options) for vote in votes), strict=True)
    revived = rules.revived_weight
    before = np.r_[ensemble.weights + revived / len(ensemble.weights), revived]
    weights, left_out = _weighed(unseen, truth, before, rules.label_loss_scale)

    # Self-training carries a label across a whole cluster, which is further than a kernel reaches.
    natural = replace(sample, weights=sample.weights / weighted[sample.labels])
    vote = candidates.CLUSTERS(natural, *white, Ensemble(fixed, weights).answer)
    vote = replace(vote, name=f"{vote.name}, with the labels")
    weights = np.r_[weights, trust(vote, evidence, sample) / 4]
    every = Ensemble((*fixed, vote), weights / weights.sum())

    factors = operating_point.needed_weights(sample, every.answer)
    factors = factors * operating_point.rare_class_floor(
        sample, ensemble.answer, every.answer * factors, left_out * factors
    )
    return _rescaled(every, factors), normalized(left_out * factors)


def _rescaled(ensemble: Ensemble, factors: np.ndarray) -> Ensemble:
    """Multiplies each class's probability. The votes share a divisor, so their mean does too."""
    scale = (factors / (ensemble.answer @ factors)[:, None]).astype(np.float32)
    votes = [replace(vote, answer=vote.answer * scale) for vote in ensemble.votes]
    return Ensemble(votes, ensemble.weights)


@dataclass(frozen=True)
class _Correction:
    """Two matrices that turn errors at the labelled rows into changes."""

    spread: np.ndarray  # [rows, labelled rows]
    left_out: np.ndarray  # [labelled rows, labelled rows], with zeros on the diagonal.


def _kernel(
    ensemble: Ensemble, sample: Problem, plain: Pair, white: np.ndarray, clustered: float
) -> np.ndarray:
    """How alike the errors at two rows are, [rows, labelled rows]. It reads no label's class.

    It is a sum of kernels, since a few labels would often choose the wrong one among them.
    """
    known = sample.given >= 0
    telling = plain[1] * np.sqrt(classifiers.importances(sample, plain[0]))
    # Rows with like votes have like errors, as when two classes have changed places.
    total = _linear_kernel([vote.answer for vote in ensemble.votes], known)
    # Where classes overlap, a linear fit to a few labels runs wild.
    total += clustered * _linear_kernel([telling], known)
    for x in (telling, white):
        x = (x - x.mean(0)).astype(float) / (np.sqrt(x.var(0).sum()) + 1e-9)
        total += np.exp(-euclidean_distances(x, x[known]))
    return total


def _linear_kernel(blocks: Sequence[np.ndarray], known: np.ndarray) -> np.ndarray:
    """[rows, labelled rows], for the blocks' columns side by side, at a total variance of 1."""
    products, variance = np.zeros((len(known), known.sum())), 1e-9
    for block in blocks:
        x = (block - block.mean(0)).astype(float)
        products += x @ x[known].T
        variance += float(x.var(0).sum())
    return products / variance


def _correction(kernel: np.ndarray, known: np.ndarray, noise: float) -> _Correction:
    inverse = np.linalg.inv(kernel[known] + noise * np.eye(known.sum()))
    left_out = np.eye(len(inverse)) - inverse / np.diag(inverse)[:, None]
    return _Correction((kernel @ inverse).astype(np.float32), left_out.astype(np.float32))


def _corrected(
    vote: Vote, known: np.ndarray, truth: np.ndarray, options: Sequence[_Correction]
) -> tuple[Vote, np.ndarray]:
    """The better vote, and its leave-one-out answers for the labelled rows."""
    errors = truth - vote.answer[known]
    unseen = [_clipped(vote.answer[known] + option.left_out @ errors) for option in options]
    weights, left_out = _weighed(unseen, truth, np.ones(len(options)), 1.0)
    spread = sum(w * option.spread for w, option in zip(weights.tolist(), options, strict=True))
    return replace(vote, answer=_clipped(vote.answer + spread @ errors)), left_out


def _clipped(scores: np.ndarray) -> np.ndarray:
    return normalized(np.maximum(scores, 0))


def _weighed(
    unseen: Sequence[np.ndarray], truth: np.ndarray, before: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights for some sets of leave-one-out answers, by their squared error, and their mean.

    In that mean, each row has the weights that the other rows give.
    """
    losses = np.array([np.sum((truth - one) ** 2, axis=1) for one in unseen], float) / scale
    scores = np.log(before) - losses.sum(1)
    by_others = softmax(scores[:, None] + losses, axis=0).astype(np.float32)
    return softmax(scores), np.einsum("or,orc->rc", by_others, unseen)
