"""Reads `.npz`, `.npy` and `.mat` files, whose columns have numbers in place of names."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from artn_jax.data.readers.formats.names import LABEL_NAMES, NO_LABEL, Labels
from artn_jax.data.readers.formats.tables import LARGEST, check_size
from artn_jax.data.rows import SparseRows
from artn_jax.errors import ArtnError, first_line, raise_unless_damage, some_of

SUFFIXES = (".npz", ".npy", ".mat")
_FEATURE_NAMES = ("x", "features", "fts", "fea", "feas", "feats", "data", "images", "embeddings")
_LABEL_NAMES = (*LABEL_NAMES, "gnd", "targets")
_LIKE_LABELS = re.compile(r"(?i)y(?!ear).*|lab.*|.*labels?|arr_\d")
_SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")
_PICKLED = np.empty(0, object)


def read_arrays(path: Path, label_name: str | None) -> tuple[Any, Labels, str | None]:
    """The examples, their labels, and the name of the array that held those."""
    is_matlab = path.suffix.lower() == ".mat"
    arrays = _load_matlab(path) if is_matlab else _load_numpy(path)
    names = {name.lower(): name for name in arrays}
    wanted = (label_name.lower(), *_LABEL_NAMES) if label_name else _LABEL_NAMES
    label = next((names.pop(name) for name in wanted if name in names), None)
    found = [names[name] for name in _FEATURE_NAMES if name in names][:1] or [
        name for name in names.values() if sum(size > 1 for size in arrays[name].shape) > 1
    ]
    if len(found := found or list(names.values())) != 1:
        raise ArtnError(f"{path} holds {some_of(list(arrays)) or 'nothing'}. Name the features X.")
    x = arrays[found[0]]
    unnamed = [name for name in names.values() if name != found[0]]
    likely = [name for name in unnamed if _LIKE_LABELS.fullmatch(name)]
    if label is None and len(likely) == 1:
        label = likely[0]
    y = arrays[label] if label else None
    if x is _PICKLED or y is _PICKLED:
        raise _unreadable(path, f"the array {found[0] if x is _PICKLED else label} is pickled")
    y = y.toarray() if y is not None and sparse.issparse(y) else y
    if is_matlab:
        x, y = _by_rows(x, y)
    content = as_content(path, x)
    return content, [None] * len(content) if y is None else _labels(path, y, len(content)), label


def as_content(path: object, x: Any) -> np.ndarray | SparseRows:
    """A matrix in float32, where NaN marks a missing value. Three or four axes stay as they are."""
    if not 2 <= x.ndim <= 4 or x.dtype.kind not in "biuf":
        raise ArtnError(
            f"{path} holds {x.dtype} of shape {x.shape}. Give numbers, with a row for each example."
        )
    if x.ndim > 2 and x.size:
        return np.asarray(x)
    if sparse.issparse(x):
        check_size(path, x.shape[0], x.shape[1], x.nnz)
        x = sparse.csr_array(x)
    else:
        check_size(path, len(x), int(np.prod(x.shape[1:])))
    values = x.data if sparse.issparse(x) else x
    if values.dtype.kind == "f" and values.size:
        ends = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        if max(map(abs, ends)) > LARGEST:
            rows, columns = (abs(x) > np.float64(LARGEST)).nonzero()
            raise ArtnError(
                f"{path}, row {rows[0]}, column {columns[0]} is {x[rows[0], columns[0]]}. "
                "Replace it with a value below 1e30, or with NaN."
            )
    if sparse.issparse(x):
        x = x.astype(np.float32)
        x.sum_duplicates()
        return SparseRows(x)
    return np.asarray(x, np.float32)


def _load_numpy(path: Path) -> Mapping[str, Any]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"X": loaded}
        with loaded:
            if not {"format", "shape", "data"} <= set(loaded.files):
                return {name: _unless_pickled(loaded, name) for name in loaded.files}
            others = {name: loaded[name] for name in loaded.files if name not in _SPARSE_PARTS}
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # An index out of range would otherwise crash compiled code.
        return {"X": matrix, **others}
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise_unless_damage(error)
        cause = "it is pickled or damaged" if "pickle" in str(error) else first_line(error)
        raise _unreadable(path, cause) from None


def _unless_pickled(archive: Any, name: str) -> np.ndarray:
    """An array of objects does no harm if it is neither the features nor the labels."""
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        return _PICKLED


def _unreadable(path: Path, cause: str) -> ArtnError:
    return ArtnError(
        f"Cannot read {path}: {cause}. Save plain arrays of numbers or strings with "
        "numpy.savez(path, X=X, y=y), or a sparse matrix with scipy.sparse.save_npz."
    )


def _load_matlab(path: Path) -> Mapping[str, Any]:
    import scipy.io

    try:
        arrays = scipy.io.loadmat(path)
    except NotImplementedError:
        raise ArtnError(
            f"{path} is a MATLAB 7.3 file, which is not read. Save it with save(..., '-v7')."
        ) from None
    except Exception as error:  # SciPy's reader raises many kinds.
        raise_unless_damage(error)
        raise ArtnError(f"{path} is damaged ({first_line(error)}). Save it again.") from None
    found: dict[str, Any] = {}
    for name, value in arrays.items():
        if name.startswith("__"):
            continue
        if value.dtype.names and value.size == 1:  # A struct, whose fields count as arrays.
            found = dict(zip(value.dtype.names, value.item(), strict=True)) | found
        else:
            found[name] = value
    return {name: value for name, value in found.items() if hasattr(value, "shape")}


def _by_rows(x: Any, y: np.ndarray | None) -> tuple[Any, np.ndarray | None]:
    """MATLAB's habits: examples along the last axis, spare axes, cells, and doubles for labels."""
    if x.ndim > 2 and sum(size > 1 for size in x.shape) == 2:
        x = x.squeeze()
    if y is None:
        return x, y
    if y.dtype == object:
        y = np.array(["".join(map(str, np.ravel(cell))) for cell in y.ravel()])
    elif y.dtype.kind == "f" and np.isfinite(y).all() and np.all(y == np.rint(y)):
        y = y.astype(np.int64)
    if x.shape[0] not in y.shape and x.shape[-1] in y.shape:
        x = x.T if x.ndim == 2 else np.moveaxis(x, -1, 0)
    return x, y if len(y) == x.shape[0] else y.T


def _labels(path: Path, y: np.ndarray, rows: int) -> Labels:
    if y.size != rows and y.ndim == 2 and len(y) == rows and y.dtype.kind in "biuf":
        if not np.isin(y, (0, 1)).all():
            raise ArtnError(
                f"{path} has {y.shape[1]} numbers for each label, and they are not one-hot. "
                "Regression and soft labels are not offered. Save one class for each row."
            )
        patterns, places = np.unique(y.astype(np.int8), axis=0, return_inverse=True)
        flags = [" ".join(map(str, pattern)) for pattern in patterns.tolist()]
        return [flags[place] for place in places.ravel()]  # As a list of images writes them.
    if y.size != rows or y.dtype.kind not in "biufSU":
        raise ArtnError(f"{path} has {y.size} labels for {rows} rows. Save one for each row.")
    distinct, places = np.unique(y.ravel(), return_inverse=True)
    try:
        texts = [x.decode() if isinstance(x, bytes) else str(x) for x in distinct]
    except UnicodeDecodeError:
        raise ArtnError(
            f"The labels in {path} are bytes that are not UTF-8. Save them as strings."
        ) from None
    names = [None if text.strip().lower() in NO_LABEL else text.strip() for text in texts]
    return [names[place] for place in places.tolist()]
