"""Preparation of word counts and of a backbone's features. Fitting uses no labels."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

# Every prepared vector has this length, so that one learning rate suits them all.
LENGTH = 10.0


def fit_counts(source: np.ndarray, target: np.ndarray) -> Arrays:
    """Sublinear tf-idf, with document frequencies from both domains."""
    documents = np.count_nonzero(source, axis=0) + np.count_nonzero(target, axis=0)
    idf = np.log((1 + len(source) + len(target)) / (1 + documents)) + 1
    return {"idf": idf.astype(np.float32)}


def fit_embeddings(source: np.ndarray) -> Arrays:
    """Removes the direction that all images share. The target's would depend on its classes."""
    return {"centre": source.mean(0)}


def transform(x: Any, arrays: Arrays) -> Any:
    """Applies what was fitted, to a NumPy or a JAX array."""
    xp = x.__array_namespace__()
    x = x.astype(xp.float32)
    if "idf" in arrays:
        x = (xp.log(xp.maximum(x, 1)) + xp.minimum(x, 1)) * arrays["idf"]
    if "centre" in arrays:
        x = x - arrays["centre"]
    return x * (LENGTH / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True) + 1e-12)) if arrays else x
