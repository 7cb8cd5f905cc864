"""The nearest neighbours of vectors."""

import numpy as np


def mix_with_neighbours(x: np.ndarray, count: int) -> np.ndarray:
    """Each row halfway to the mean of its `count` nearest by cosine, at its own length.

    Neighbours come from at most 5,000 rows, so time grows linearly.
    """
    lengths = np.linalg.norm(x, axis=1, keepdims=True) + 1e-12
    unit = x / lengths
    chosen = np.random.default_rng(0).permutation(len(x))[:5000]
    pool, count = unit[chosen], min(count, len(chosen) - 1)
    mixed = unit.copy()
    for start in range(0, len(x) if count else 0, 512):
        rows = np.arange(start, min(start + 512, len(x)))
        distances = np.where(rows[:, None] == chosen, np.inf, -unit[rows] @ pool.T)
        mixed[rows] += pool[np.argpartition(distances, count - 1)[:, :count]].mean(1)
    return np.asarray(mixed * lengths / (np.linalg.norm(mixed, axis=1, keepdims=True) + 1e-12))
