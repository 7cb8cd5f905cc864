"""Candidates for word counts, which learn the words that only the target uses."""

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import class_shares, with_shares
from artn_jax.adapt.committee.clusters import most_confident
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import tf_idf

_GROWTH = (0.3, 0.5, 0.7, 0.9, 1.0)
_MOST_MEANS = 20_000_000  # Classes times words.


def word_votes(sample: Sample, start: np.ndarray) -> list[Vote]:
    """Naive Bayes, self-trained from `start`, whose class shares it keeps."""
    source, target = tf_idf(sample)
    if sample.class_count * source.shape[1] > _MOST_MEANS:
        return []
    # A model that leans on words which the target seldom uses finds them missing.
    ours, theirs = ((x > 0).mean(axis=0) + 1e-3 for x in (source, target))
    discount = np.minimum(theirs / ours, 1)
    shared = [sparse.csr_array(normalize(x.multiply(discount))) for x in (source, target)]
    return [
        Vote("words, all", "words", _self_trained(sample, source, target, start)),
        Vote("words, shared", "words", _self_trained(sample, shared[0], shared[1], start)),
    ]


def _self_trained(
    sample: Sample, source: sparse.csr_array, target: sparse.csr_array, answer: np.ndarray
) -> np.ndarray:
    # Left free, the larger class would take every new word, and in the end every row.
    shares = class_shares(answer.argmax(1), sample.class_count)
    for share in _GROWTH:
        rows = most_confident(answer, share)
        labels = np.r_[sample.labels, answer[rows].argmax(1)]
        members = sparse.csr_array(
            (1 / np.bincount(labels)[labels], (labels, np.arange(len(labels)))),
            shape=(sample.class_count, len(labels)),
        )
        means = (members @ sparse.vstack([source, target[rows]])).toarray()
        means += 0.1 * means.mean(0) + 0.2 * means.mean() + 1e-12
        scores = target @ np.log(means / means.sum(1, keepdims=True)).T
        scores -= scores.mean(1, keepdims=True)
        answer = softmax(2 * scores / (scores.std() + 1e-9), axis=1).astype(np.float32)
        answer = with_shares(answer, shares)
    return answer
