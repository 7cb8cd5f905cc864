"""How good a model's probabilities are: as a ranking of the examples, and as frequencies."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

_BINS = 10


@dataclass(frozen=True)
class Ranking:
    """Each class against the rest. None for a class that has no example, or all of them."""

    aucs: tuple[float | None, ...]
    average_precisions: tuple[float | None, ...]
    positive: int | None  # The named class, or the rarer of two. It stands for the whole.

    @property
    def auc(self) -> float | None:
        return self._overall(self.aucs)

    @property
    def average_precision(self) -> float | None:
        return self._overall(self.average_precisions)

    def _overall(self, by_class: tuple[float | None, ...]) -> float | None:
        if self.positive is not None:
            return by_class[self.positive]
        known = [value for value in by_class if value is not None]
        return float(np.mean(known)) if known else None


@dataclass(frozen=True)
class Bin:
    """The examples whose confidence is in one tenth of the scale."""

    examples: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    error: float  # The expected calibration error: the bins' mean gap, weighted by their sizes.
    mean_confidence: float
    bins: tuple[Bin, ...]  # Those that are not empty.


def ranking(true: np.ndarray, probabilities: np.ndarray, positive: int | None = None) -> Ranking:
    counts = np.bincount(true, minlength=probabilities.shape[1])
    aucs: list[float | None] = [None] * len(counts)
    precisions = aucs.copy()
    for number in np.flatnonzero((counts > 0) & (counts < len(true))).tolist():
        pair = true == number, probabilities[:, number]
        aucs[number] = float(roc_auc_score(*pair))
        precisions[number] = float(average_precision_score(*pair))
    if positive is None and len(counts) == 2:
        positive = int(counts[1] <= counts[0])
    return Ranking(tuple(aucs), tuple(precisions), positive)


def precision_curve(is_positive: np.ndarray, scores: np.ndarray) -> tuple[tuple[float, ...], ...]:
    """Up to 100 rising recalls, and the precision at each."""
    precisions, recalls, _ = precision_recall_curve(is_positive, scores, drop_intermediate=True)
    kept = np.unique(np.linspace(0, len(recalls) - 2, 100).astype(int))[::-1]
    return tuple(tuple(x[kept].round(4).tolist()) for x in (recalls, precisions))


def calibration(confidence: np.ndarray, is_right: np.ndarray) -> Calibration:
    places = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    members = (places == place for place in np.unique(places))
    bins = tuple(
        Bin(int(x.sum()), float(confidence[x].mean()), float(is_right[x].mean())) for x in members
    )
    error = sum(one.examples * abs(one.confidence - one.accuracy) for one in bins) / len(places)
    return Calibration(error, float(confidence.mean()), bins)
