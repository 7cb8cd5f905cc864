"""Chooses the target rows that are most worth labelling, and uses their labels.

The labels choose among the votes, correct them, and train new candidates. A correction is
Gaussian-process regression on a vote's errors at the labelled rows. Its answer with each label left
out in turn has a closed form, so every corrected vote is scored on labels that it did not see.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances

from artn_jax.adapt.committee import candidates, views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import normalized, one_hot
from artn_jax.adapt.committee.problem import Problem
from artn_jax.adapt.committee.views import Pair, Space
from artn_jax.adapt.committee.weights import Ensemble, Evidence, trust
from artn_jax.analysis.scores import class_shares

_MOST_CLUSTERS = 300


def most_useful(sample: Problem, space: Space, answer: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` unlabelled rows of the sample: the centres of large, doubtful groups first.

    A label at the centre of a group speaks for all of it, which one at a boundary does not.
    """
    known, free = sample.given >= 0, np.flatnonzero(sample.given < 0)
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
    rules, prior = sample.rules, class_shares(ensemble.answer.argmax(1), sample.class_count)
    plain, white = (view(space, sample, prior) for view in views.for_labels(sample))
    options = _corrections([plain[1], white[1]], sample.given >= 0, evidence.clustered)
    blank = np.full_like(ensemble.answer, 1 / sample.class_count)
    votes = [*ensemble.votes, Vote("the given labels alone", blank)]
    revived = rules.revived_weight
    before = np.r_[ensemble.weights + revived / len(ensemble.weights), revived]
    corrected = (_corrected(vote, sample.given, options) for vote in votes)
    fixed, left_out, losses = zip(*corrected, strict=True)
    chosen = Ensemble(fixed, softmax(np.log(before) - np.array(losses) / rules.label_loss_scale))

    trained = _trained_on_both(sample, plain, white, chosen.answer)
    weights = np.r_[chosen.weights, [trust(vote, evidence, sample) / 4 for vote in trained]]
    every = Ensemble((*fixed, *trained), weights / weights.sum())
    return every, np.tensordot(chosen.weights, left_out, 1)


@dataclass(frozen=True)
class _Correction:
    """Two matrices that turn errors at the labelled rows into changes."""

    spread: np.ndarray  # [rows, labelled rows]
    left_out: np.ndarray  # [labelled rows, labelled rows], with zeros on the diagonal.


def _corrections(
    targets: Sequence[np.ndarray], known: np.ndarray, clustered: float
) -> list[_Correction]:
    """For each view of the target, a flat and a local correction at each level of noise."""
    # Where classes overlap, one label says little about its neighbours.
    least = 0.03 * 100 ** (1 - clustered)
    found = []
    for x in targets:
        x = (x - x.mean(0)).astype(float) / (np.sqrt(x.var(0).sum()) + 1e-9)
        distances = euclidean_distances(x, x[known], squared=True)
        for kernel in (x @ x[known].T + 0.3, np.exp(-distances)):
            for noise in (least, 10 * least, 100 * least):
                inverse = np.linalg.inv(kernel[known] + noise * np.eye(known.sum()))
                left_out = np.eye(len(inverse)) - inverse / np.diag(inverse)[:, None]
                spread = kernel @ inverse
                found.append(_Correction(spread.astype(np.float32), left_out.astype(np.float32)))
    return found


def _corrected(
    vote: Vote, given: np.ndarray, options: Sequence[_Correction]
) -> tuple[Vote, np.ndarray, float]:
    """The better vote, its leave-one-out answers for the labelled rows, and their error."""
    known = given >= 0
    truth = one_hot(given[known], vote.answer.shape[1])
    errors = truth - vote.answer[known]
    losses = np.array([np.sum((errors - option.left_out @ errors) ** 2) for option in options])
    weights = softmax(-losses).tolist()
    spread = sum(w * option.spread for w, option in zip(weights, options, strict=True))
    left_out = sum(w * option.left_out for w, option in zip(weights, options, strict=True))
    answer = normalized(np.maximum(vote.answer + spread @ errors, 0))
    unseen = normalized(np.maximum(vote.answer[known] + left_out @ errors, 0))
    return replace(vote, answer=answer), unseen, float(np.sum((truth - unseen) ** 2))


def _trained_on_both(sample: Problem, plain: Pair, white: Pair, start: np.ndarray) -> list[Vote]:
    rules, known = sample.rules, sample.given >= 0
    source_weights = sample.weights * min(1, rules.source_rows_beside_labels / len(sample.labels))
    both = replace(
        sample,
        labels=np.r_[sample.labels, sample.given[known]],
        weights=np.r_[source_weights, np.full(known.sum(), rules.label_weight)],
        kind="measurements",  # The labels are few and telling, so a linear model is left free.
    )
    rows = np.vstack([plain[0], plain[1][known]])
    votes = [
        candidates.linear(both, rows, plain[1], None),
        candidates.trees(both, rows, plain[1], None),
        candidates.CLUSTERS(sample, *white, start),
    ]
    return [replace(vote, name=f"{vote.name}, with the labels") for vote in votes]
