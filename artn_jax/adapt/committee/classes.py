"""Statistics of classes, and of class probabilities."""

import numpy as np
from scipy import sparse


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    result = np.zeros((len(labels), count), np.float32)
    result[np.arange(len(labels)), labels] = 1
    return result


def class_sums(x: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    members = (np.ones(len(x), x.dtype), (labels, np.arange(len(x))))
    return sparse.csr_array(members, shape=(count, len(x))) @ x


def class_means(x: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """[classes, columns], with zeros for a class that has no row."""
    sizes = np.maximum(np.bincount(labels, minlength=count), 1).astype(x.dtype)
    return class_sums(x, labels, count) / sizes[:, None]


def place_in_class(labels: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), int)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def normalized(scores: np.ndarray) -> np.ndarray:
    """Rows of scores that are not negative, as probabilities."""
    scores = scores + 1e-12
    return scores / scores.sum(1, keepdims=True)


def with_prior(answer: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Rescales each class's probabilities until their means are `prior`."""
    answer = answer + 1e-4
    for _ in range(50):
        answer = normalized(answer * (prior / answer.mean(0)).astype(np.float32))
    return answer


def with_classes(answer: np.ndarray, count: int) -> np.ndarray:
    """A model gives no probability to a class that was added after it was trained."""
    return np.pad(np.asarray(answer, np.float32), ((0, 0), (0, count - answer.shape[1])))
