"""How well predictions match labels: accuracy, each class's recall, and the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv


@dataclass(frozen=True)
class Score:
    """One model's figures on labelled examples. The tuples go by class."""

    accuracy: float
    examples: int
    class_examples: tuple[int, ...] = ()  # Format 1 recorded none of these three.
    class_hits: tuple[int, ...] = ()
    class_guesses: tuple[int, ...] = ()

    @property
    def recalls(self) -> list[float | None]:
        """The share of each class's examples that were found, or None for a class with none."""
        return _shares(self.class_hits, self.class_examples)

    @property
    def precisions(self) -> list[float | None]:
        """The share of each class's predictions that were right, or None for a class with none."""
        return _shares(self.class_hits, self.class_guesses)

    @property
    def mean_recall(self) -> float | None:
        """Unlike accuracy, this gains nothing from always answering the commonest class."""
        known = [recall for recall in self.recalls if recall is not None]
        return float(np.mean(known)) if known else None


@dataclass(frozen=True)
class Cell:
    """A cell of the confusion matrix."""

    true: int
    predicted: int
    examples: int


def with_unknown(
    numbers: np.ndarray, labels: Sequence[str | None], others: Sequence[str], place: int
) -> np.ndarray:
    """The class numbers, with `place` for each label that is among the classes `others`."""
    strange = set(others)
    return np.where([label in strange for label in labels], place, numbers)


def score(true: np.ndarray, predicted: np.ndarray, classes: int) -> Score | None:
    """Examples whose label is -1 are left out. If that leaves none, there is no score."""
    true, predicted = true[true >= 0], predicted[true >= 0]
    if not len(true):
        return None

    def counts(numbers: np.ndarray) -> tuple[int, ...]:
        return tuple(np.bincount(numbers, minlength=classes).tolist())

    right = true == predicted
    return Score(
        float(right.mean()), len(true), counts(true), counts(true[right]), counts(predicted)
    )


def exact_interval(hits: int, examples: int, level: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval of a share. It holds at least as often as `level` says."""
    tail, misses = (1 - level) / 2, examples - hits
    low = betaincinv(hits, misses + 1, tail) if hits else 0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses else 1
    return float(low), float(high)


def confusion(true: np.ndarray, predicted: np.ndarray) -> tuple[Cell, ...]:
    """The cells that are not empty, the fullest first. Labels of -1 are left out."""
    size = int(predicted.max()) + 1
    pairs = (true.astype(np.int64) * size + predicted)[true >= 0]
    found, counts = np.unique(pairs, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return tuple(
        Cell(pair // size, pair % size, count)
        for pair, count in zip(found[order].tolist(), counts[order].tolist(), strict=True)
    )


def as_matrix(cells: tuple[Cell, ...], classes: int) -> list[list[int]]:
    """Counts, with a row for each true class and a column for each predicted one."""
    matrix = [[0] * classes for _ in range(classes)]
    for cell in cells:
        matrix[cell.true][cell.predicted] = cell.examples
    return matrix


def _shares(parts: tuple[int, ...], wholes: tuple[int, ...]) -> list[float | None]:
    return [part / whole if whole else None for part, whole in zip(parts, wholes, strict=True)]
