"""Which source rows are trained on, and how much each one counts."""

import numpy as np

from artn_jax.data.task import Task

_MOST_HELD_OUT = 2000
_IMBALANCE = 4  # The commonest class's examples for each one of the rarest.


def split(labels: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Source rows to train on, and a tenth of each class to hold out."""
    order = np.random.default_rng(0).permutation(order[labels[order] >= 0])
    share = min(0.1, _MOST_HELD_OUT / len(order))
    counts = np.bincount(labels[order])
    by_class = np.split(np.argsort(labels[order], kind="stable"), np.cumsum(counts)[:-1])
    held = np.zeros(len(order), bool)
    for places in by_class:
        held[places[: max(int(share * len(places)), int(len(places) >= 5))]] = True
    return order[~held], order[held]


def source_weights(
    labels: np.ndarray, given: np.ndarray | None, balanced: bool
) -> np.ndarray | None:
    """Weights with a mean of 1, or None if all rows count alike."""
    if given is None and not balanced:
        return None
    weights = np.ones(len(labels)) if given is None else given.astype(float)
    if balanced:
        totals = np.bincount(labels, weights)
        weights = weights / np.where(totals > 0, totals, 1)[labels]
    return np.asarray(weights / weights.mean(), np.float32)


def imbalance_warnings(task: Task) -> list[str]:
    if task.source.weights is not None:
        return []
    classes = task.classes
    labels = np.concatenate([part.labels for part in (task.source, task.source_test) if part])
    counts = np.bincount(labels, minlength=len(classes))
    shares, common, rare = counts / counts.sum(), counts.argmax(), counts.argmin()
    if counts[common] < _IMBALANCE * counts[rare]:
        return []
    return [
        f"The source's classes are imbalanced: '{classes[common]}' is {shares[common]:.1%} of it, "
        f"and '{classes[rare]}' {shares[rare]:.1%}. Accuracy can be high while a rare class is "
        "missed, so look at each class's recall. To make all classes count alike, add "
        "`--class-weight balanced`, with a new --workdir."
    ]
