"""Checks what a caller passes to `fit` and `predict`, and puts it in the readers' terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from artn_jax import files
from artn_jax.errors import ArtnError

_MOST_REPEATS = 10  # On average, for weights that count how often each row occurs.


@dataclass(frozen=True)
class Source:
    X: Any
    classes: np.ndarray  # The distinct labels.
    numbers: np.ndarray  # Each row's place among them.
    weights: np.ndarray | None
    rows: np.ndarray  # Each row's place among the caller's,
    count: int  # of which there were so many.


def checked(name: str, X: Any) -> Any:
    """A data frame with named columns, a list of texts, or an array of numbers."""
    if isinstance(X, pd.DataFrame) and column_names(X) is not None:
        return X.reset_index(drop=True)
    if _is_text(X):
        return ["" if pd.isna(text) else text for text in X]
    return check_array(
        X, accept_sparse="csr", ensure_all_finite="allow-nan", allow_nd=True, input_name=name
    )


def column_names(X: Any) -> np.ndarray | None:
    if isinstance(X, pd.DataFrame) and all(isinstance(column, str) for column in X.columns):
        return np.asarray(X.columns, object)
    return None


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if sparse.issparse(X) else len(X)


def make_source(
    X: Any, y: Any, sample_weight: Any, class_weight: Any, repeat: bool, is_number: bool = False
) -> Source:
    """The rows in an order that follows from their content, without those of weight 0.

    With `repeat`, whole-number weights become copies of the rows, and so mean exactly that. Copies
    would be both trained on and held out, so that is for a fit that estimates nothing.
    """
    if y is None:
        raise ArtnError("fit requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    y = y.astype(float) if is_number else y
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ArtnError("y contains NaN or infinity. Remove the rows that have no label.")
    if not is_number:
        check_classification_targets(y)
    if len(y) != count_rows(X):
        raise ArtnError(f"X has {count_rows(X)} rows and y {len(y)}. Make them match.")
    weights = _checked_weights(sample_weight, len(y))
    rows = np.lexsort((_row_keys(X), np.unique(y, return_inverse=True)[1]))
    rows = rows[weights[rows] > 0]
    if repeat and np.all(weights % 1 == 0) and weights.mean() <= _MOST_REPEATS:
        rows, weights = np.repeat(rows, weights[rows].astype(int)), np.ones(len(y))
    classes, numbers = np.unique(y[rows], return_inverse=True)
    if len(classes) < 2 and is_number:
        raise ArtnError(f"y has only one value in its {len(y)} sample(s). It needs at least two.")
    if len(classes) < 2:
        raise ArtnError(f"y has only one class, '{classes[0]}'. It needs at least two.")
    weights = weights[rows]
    if isinstance(class_weight, dict):
        weights = weights * compute_sample_weight(class_weight, y[rows])
    is_even = np.ptp(weights) == 0
    return Source(_select(X, rows), classes, numbers, None if is_even else weights, rows, len(y))


def like(X: Any, target: Any) -> Any:
    """The target in the source's form, if only one of them has named columns."""
    names = column_names(X)
    if isinstance(X, list) or isinstance(target, list) or target.ndim != 2:
        return target
    if (names is None) == (column_names(target) is None):
        return target
    if target.shape[1] != X.shape[1]:
        raise ArtnError(
            f"X has {X.shape[1]} columns and X_target {target.shape[1]}. Make them match, or give "
            "both as data frames with named columns."
        )
    return by_position(target, names)


def by_position(X: Any, names: np.ndarray | None) -> Any:
    """A matrix or a data frame, with these names for its columns, or with none."""
    if isinstance(X, pd.DataFrame):
        return checked("X", X.to_numpy())
    if names is None:
        return X
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names)


def _is_text(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_flat and not sparse.issparse(X) and any(isinstance(cell, str) for cell in X)


def _checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0:
        raise ArtnError(f"sample_weight needs one number of at least 0 for each of {rows} rows.")
    if not weights.any():
        raise ArtnError("Every sample weight is zero. Give at least one a value above zero.")
    return np.asarray(weights)


def _row_keys(X: Any) -> np.ndarray:
    """A value for each row that depends on its content alone."""
    if sparse.issparse(X):
        return np.asarray(X @ np.random.default_rng(0).random(X.shape[1]))
    if isinstance(X, np.ndarray):
        return np.array([files.digest([np.ascontiguousarray(row, np.float32)]) for row in X])
    frame = X[sorted(X.columns)] if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    plain = frame.apply(lambda cells: cells.astype(str) if cells.dtype == object else cells)
    return np.asarray(pd.util.hash_pandas_object(plain, index=False))


def _select(X: Any, rows: np.ndarray) -> Any:
    chosen = _safe_indexing(X, rows)
    return chosen.reset_index(drop=True) if isinstance(chosen, pd.DataFrame) else chosen
