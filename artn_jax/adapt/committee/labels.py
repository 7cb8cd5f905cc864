"""Uses a few target labels: they choose among the votes, correct them, and train new candidates.

A correction is Gaussian-process regression on a vote's errors at the labelled rows. Its answer
with each label left out in turn has a closed form, so every corrected vote is scored on labels
that it did not see, at no further cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import class_shares, normalized, one_hot
from artn_jax.adapt.committee.classifiers import Lesson, logistic, trees
from artn_jax.adapt.committee.clusters import self_trained
from artn_jax.adapt.committee.evidence import Evidence
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Space
from artn_jax.adapt.committee.weighing import Panel, trust

_DOUBTED = 0.1  # The first weight of what was ruled out without labels, and of the labels alone.
_LOSS_SCALE = 2.0  # This much more squared error, which is one wrong label, divides a weight by e.
_LABEL_WEIGHT = 10.0  # In source rows, of which at most `_SOURCE_WEIGHT` count.
_SOURCE_WEIGHT = 300.0


@dataclass(frozen=True)
class _Correction:
    """Two matrices that turn errors at the labelled rows into changes."""

    spread: np.ndarray  # [rows, labelled rows]
    left_out: np.ndarray  # [labelled rows, labelled rows], with zeros on the diagonal.


def use_labels(
    panel: Panel, sample: Sample, space: Space, evidence: Evidence
) -> tuple[Panel, np.ndarray]:
    """The new panel, and its answers for the labelled rows as if each had no label."""
    shares = class_shares(panel.answer.argmax(1), sample.class_count)
    plain, white = (view(space, sample, shares) for view in views.for_labels(sample))
    options = _corrections([plain[1], white[1]], sample.given >= 0, evidence.clustered)
    blank = np.full_like(panel.answer, 1 / sample.class_count)
    votes = [*panel.votes, Vote("the given labels alone", "linear", blank)]
    before = np.r_[panel.weights + _DOUBTED / len(panel.weights), _DOUBTED]
    fixed, unseen, losses = zip(*(_corrected(v, sample.given, options) for v in votes), strict=True)
    chosen = Panel(fixed, softmax(np.log(before) - np.array(losses) / _LOSS_SCALE))

    trained = _trained(sample, plain, white, chosen.answer)
    weights = np.r_[chosen.weights, [trust(vote, evidence) / 4 for vote in trained]]
    panel = Panel((*fixed, *trained), weights / weights.sum())
    return panel, np.tensordot(chosen.weights, unseen, 1)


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
    """The better vote, its answers for the labelled rows without their labels, and their error."""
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


def _trained(sample: Sample, plain: views.Pair, white: views.Pair, start: np.ndarray) -> list[Vote]:
    known, count = sample.given >= 0, sample.class_count
    source_weights = sample.weights * min(1, _SOURCE_WEIGHT / len(sample.labels))
    both = Lesson(
        np.vstack([plain[0], plain[1][known]]),
        np.r_[sample.labels, sample.given[known]],
        np.r_[source_weights, np.full(known.sum(), _LABEL_WEIGHT)],
        plain[1],
        count,
        sample.seed,
    )
    held = Lesson(
        white[0], sample.labels, sample.weights, white[1], count, start=start, given=sample.given
    )
    return [
        Vote("linear, with the labels", "linear", logistic(both)),
        Vote("trees, with the labels", "trees", trees(both)),
        Vote("clusters, with the labels", "clusters", self_trained(held)),
    ]
