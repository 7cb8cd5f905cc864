"""Statistics of classes, which several parts of the committee need."""

import numpy as np
from scipy import sparse


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    result = np.zeros((len(labels), count), np.float32)
    result[np.arange(len(labels)), labels] = 1
    return result


def class_shares(labels: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(labels, minlength=count) / len(labels)


def class_sums(x: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    members = (np.ones(len(x), x.dtype), (labels, np.arange(len(x))))
    return sparse.csr_array(members, shape=(count, len(x))) @ x


def class_means(x: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """[classes, columns], with zeros for a class that has no row."""
    sizes = np.maximum(np.bincount(labels, minlength=count), 1).astype(x.dtype)
    return class_sums(x, labels, count) / sizes[:, None]


def normalized(scores: np.ndarray) -> np.ndarray:
    """Rows of scores that are not negative, as probabilities."""
    scores = scores + 1e-12
    return scores / scores.sum(1, keepdims=True)


def with_shares(answer: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rescales each class's probabilities until their means are `shares`."""
    answer = answer + 1e-4
    for _ in range(50):
        answer = normalized(answer * (shares / answer.mean(0)).astype(np.float32))
    return answer
