"""What can be known about a model on the target without its labels. Higher scores are better."""

from typing import Any

import numpy as np
from scipy.special import entr

_MOST_ROWS = 1000  # Of each domain, for the A-distance.

SCORE_NAMES = {
    "atc": "Estimated accuracy (ATC)",
    "infomax": "Mutual information",
    "bnm": "Nuclear norm (BNM)",
}


def infomax(probabilities: np.ndarray) -> float:
    """`H(mean p) - mean H(p)`, as a share of its largest value. Shi and Sha 2012."""
    information = entr(probabilities.mean(0)).sum() - entr(probabilities).sum(1).mean()
    return float(information / np.log(probabilities.shape[1]))


def bnm(probabilities: np.ndarray) -> float:
    """The nuclear norm of the predictions, as a share of its largest value. Cui et al. 2020."""
    rows, classes = probabilities.shape
    return float(np.linalg.norm(probabilities, "nuc") / np.sqrt(rows * min(rows, classes)))


def atc(source: np.ndarray, source_labels: np.ndarray, target: np.ndarray) -> float:
    """Average thresholded confidence, from probabilities of held-out source and of the target.

    The share of the target that is more confident than the threshold which, on the source, passes
    as many examples as are right. Garg et al. 2022.
    """
    error = np.mean(source.argmax(1) != source_labels)
    return float(np.mean(target.max(1) >= np.quantile(source.max(1), error)))


def accuracy(predicted: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    """The one figure here that needs target labels, for the final report. -1 is unknown."""
    known = labels >= 0
    score = float(np.mean(predicted[known] == labels[known])) if known.any() else None
    return {"target_accuracy": score, "target_test_examples": int(known.sum())}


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
