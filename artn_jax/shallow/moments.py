"""Adapters that remove a domain's own mean, deviations or covariance.

Two domains that pass through the same one agree in those moments. Each takes weights for the rows,
so that the source's moments can be taken as if it had the target's class shares.
"""

import numpy as np


def moments(x: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, leaving out NaN. Both are 0 for an empty column."""
    weights = np.ones(len(x)) if weights is None else weights.astype(float)
    known = ~np.isnan(x)
    total = np.maximum(weights @ known, 1e-300)
    mean = weights @ np.where(known, x, 0) / total
    return mean, np.sqrt(weights @ np.where(known, x - mean, 0) ** 2 / total)


def centre(x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return x - np.average(x, axis=0, weights=weights).astype(x.dtype)


def whiten(x: np.ndarray, weights: np.ndarray | None = None, shrinkage: float = 0.3) -> np.ndarray:
    """Centres `x` and removes its covariance, as CORAL does (Sun, Feng and Saenko, 2016).

    The covariance is first moved by `shrinkage` towards a multiple of the identity. Its symmetric
    root is used, which turns the axes least, so that a column means the same in both domains.
    """
    x = centre(x, weights)
    shares = np.ones(len(x)) / len(x) if weights is None else weights / weights.sum()
    values, vectors = np.linalg.eigh((x.T * shares.astype(x.dtype)) @ x)
    values = np.maximum(values, 0)
    values = (1 - shrinkage) * values + shrinkage * values.mean() + 1e-12
    return x @ ((vectors / np.sqrt(values)) @ vectors.T)


def unit_length(x: np.ndarray) -> np.ndarray:
    return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-12)
