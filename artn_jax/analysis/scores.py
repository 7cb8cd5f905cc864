"""What can be known about a model on the target without its labels. Higher scores are better."""

import numpy as np
from scipy.special import entr

from artn_jax.data.rows import sample_rows

_MOST_ROWS = 1000  # Of each domain, for the A-distance.
_MOST_VALUES = 2_000_000  # More probabilities than this are sampled by row.


def infomax(probabilities: np.ndarray) -> float:
    """`H(mean p) - mean H(p)`, as a share of its largest value. Shi and Sha 2012."""
    probabilities = _sampled(probabilities)
    information = entr(probabilities.mean(0)).sum() - entr(probabilities).sum(1).mean()
    return float(information / np.log(probabilities.shape[1]))


def bnm(probabilities: np.ndarray) -> float:
    """The nuclear norm of the predictions, as a share of its largest value. Cui et al. 2020."""
    x = _sampled(probabilities).astype(float)
    rows, classes = x.shape
    squares = np.linalg.eigvalsh(x.T @ x if classes < rows else x @ x.T)
    return float(np.sqrt(squares.clip(0)).sum() / np.sqrt(rows * min(rows, classes)))


def atc(source: np.ndarray, source_labels: np.ndarray, target: np.ndarray) -> float:
    """Average thresholded confidence, from probabilities of held-out source and of the target.

    The share of the target that is more confident than the threshold which, on the source, passes
    as many examples as are right. Garg et al. 2022.
    """
    error = np.mean(source.argmax(1) != source_labels)
    return float(np.mean(target.max(1) >= np.quantile(source.max(1), error)))


def class_shares(numbers: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(numbers, minlength=classes) / len(numbers)


def a_distance(source: np.ndarray, target: np.ndarray) -> float | None:
    """`2 (1 - 2 error)` of a fresh linear classifier that tells two domains' features apart.

    It is fitted on one half and scored on the other, both ways. Ben-David et al. 2007.
    """
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    count = min(len(source), len(target), _MOST_ROWS)
    if count < 10:
        return None
    rng = np.random.default_rng(0)
    x = np.concatenate([part[rng.permutation(len(part))[:count]] for part in (source, target)])
    classifier = make_pipeline(StandardScaler(), RidgeClassifier(alpha=count / 20))
    accuracy = cross_val_score(classifier, x.astype(float), np.repeat([0, 1], count), cv=2).mean()
    return float(max(4 * accuracy - 2, 0))


def _sampled(probabilities: np.ndarray) -> np.ndarray:
    rows, classes = probabilities.shape
    return np.asarray(probabilities[sample_rows(rows, _MOST_VALUES // classes)])
