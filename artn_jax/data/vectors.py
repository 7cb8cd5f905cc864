"""Preparation of word counts, table columns and a backbone's features. Fitting uses no labels."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

# Counts and features are scaled to this length, so that one learning rate suits them all.
LENGTH = 10.0


def fit_counts(source: np.ndarray, target: np.ndarray, discount: bool = False) -> Arrays:
    """Sublinear tf-idf, with document frequencies from both domains.

    `discount` lowers the weight of words that the target uses less. A model that leans on them
    finds them missing, and so favours one class; but the discount also hides a real class shift.
    """
    ours, theirs = (np.count_nonzero(x, axis=0) / len(x) for x in (source, target))
    idf = 1 - np.log((ours + theirs) / 2 + 1 / (len(source) + len(target)))
    if discount:
        idf *= np.minimum((theirs + 1e-3) / (ours + 1e-3), 1)
    return {"idf": idf.astype(np.float32)}


def fit_embeddings(source: np.ndarray) -> Arrays:
    """Removes the direction that all images share. The target's would depend on its classes."""
    return {"centre": source.mean(0)}


def are_counts(x: np.ndarray) -> bool:
    """Whether a matrix looks like a bag of words: wide, mostly zero and never negative."""
    return bool(x.shape[1] >= 500 and np.all(x >= 0) and np.count_nonzero(x) < 0.1 * x.size)


def fit_columns(source: np.ndarray, numeric: np.ndarray) -> Arrays:
    """Standardizes numeric columns. The others mark categories, and are only centred."""
    known = np.ma.masked_invalid(source)
    mean, deviation = known.mean(0, np.float64).filled(0), known.std(0, np.float64).filled(0)
    varies = deviation > 1e-7 * np.abs(mean)
    gain = np.where(numeric, 1 / np.where(varies, deviation, 1), 2) * varies
    return {"mean": mean.astype(np.float32), "gain": gain.astype(np.float32)}


def transform(x: Any, arrays: Arrays) -> Any:
    """Applies what was fitted, to a NumPy or a JAX array."""
    xp = x.__array_namespace__()
    x = x.astype(xp.float32)
    if "gain" in arrays:
        # An empty cell takes the column's mean, and an outlier cannot swamp the other columns.
        return xp.clip(xp.where(x != x, 0, x - arrays["mean"]) * arrays["gain"], -8, 8)
    if arrays:
        x = xp.where(x != x, 0, x)
    if "idf" in arrays:
        x = xp.where(x > 0, x, 0)
        x = (xp.log(xp.maximum(x, 1)) + xp.minimum(x, 1)) * arrays["idf"]
    if "centre" in arrays:
        x = x - arrays["centre"]
    return x * (LENGTH / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True) + 1e-12)) if arrays else x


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
