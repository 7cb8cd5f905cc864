"""Reads `.npz`, `.npy` and `.mat` files, which hold arrays."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import sparse

from artn_jax.data.readers.formats.names import LABEL_NAMES, NO_LABEL, Labels, fold
from artn_jax.data.readers.formats.offsets import large_offsets
from artn_jax.data.readers.formats.tables import LARGEST, MAX_COLUMNS, Table, check_size, from_frame
from artn_jax.data.rows import SparseRows
from artn_jax.errors import ArtnError, first_line, raise_unless_damage, some_of

SUFFIXES = (".npz", ".npy", ".mat")
_FEATURE_NAMES = ("x", "features", "fts", "fea", "feas", "feats", "data", "images", "embeddings")
_LABEL_NAMES = (*LABEL_NAMES, "gnd", "targets")
_LIKE_LABELS = re.compile(r"(?i)y(?!ear).*|lab.*|.*labels?|arr_\d")
_SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")
_COLUMN_NAMES = re.compile(
    r"(?i)(feat(ure)?|col(umn)?|var(iable)?|gene)s?_?(names|ids|symbols)?|wave(length|number)s?"
)
_PICKLED = np.empty(0, object)


@dataclass(frozen=True)
class Arrays:
    content: np.ndarray | SparseRows
    labels: Labels
    label_name: str | None  # Of the array that held those.
    column_names: tuple[str, ...] = ()
    # Whether the examples were along the last axis, as is MATLAB's habit. None if nothing shows it.
    examples_last: bool | None = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def read_arrays(path: Path, label_name: str | None) -> Arrays | Table:
    """An array of records, whose fields have names, is a table."""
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
    if x.dtype.names and x.ndim == 1 and not is_matlab:
        fields = {name: list(x[name]) if x[name].ndim > 1 else x[name] for name in x.dtype.names}
        if label and arrays[label].shape == x.shape:
            fields[label] = arrays[label]
        return from_frame(path, pd.DataFrame(fields))
    unnamed = [name for name in names.values() if name != found[0]]
    likely = [name for name in unnamed if _LIKE_LABELS.fullmatch(name)]
    if label is None and len(likely) == 1:
        label = likely[0]
    y = arrays[label] if label else None
    if x is _PICKLED or y is _PICKLED:
        raise _unreadable(path, f"the array {found[0] if x is _PICKLED else label} is pickled")
    y = y.toarray() if y is not None and sparse.issparse(y) else y
    others = {name: arrays[name] for name in unnamed if name != label}
    examples_last: bool | None = False
    if is_matlab:
        x, y, examples_last = _by_rows(x, y, others)
    content = as_content(path, x)
    labels = [None] * len(content) if y is None else _labels(path, y, len(content))
    read = Arrays(content, labels, label, examples_last=examples_last)
    return _with_column_names(path, read, others) if x.ndim == 2 else read


def turned(x: Any) -> Any:
    """With the last axis first."""
    return x.T if x.ndim == 2 else np.moveaxis(x, -1, 0)


def as_content(path: object, x: Any) -> np.ndarray | SparseRows:
    """A matrix in 32 bits, or 64 if a column needs them. Three or four axes stay as they are."""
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
    is_precise = x.itemsize > 4 and x.size and large_offsets(np.asarray(x)).any()
    return np.asarray(x, np.float64 if is_precise else np.float32)


def _with_column_names(path: Path, read: Arrays, others: Mapping[str, Any]) -> Arrays:
    """They are in an array that is named so, or else in the only one with a string for each."""
    rows, width = read.content.shape
    said = [name for name in others if _COLUMN_NAMES.fullmatch(name)]
    fitting = {name: _strings(x) for name, x in others.items() if x.shape and x.size == width}
    unsaid = [
        name
        for name, texts in fitting.items()
        if others[name].dtype.kind in "SUO" and len(set(texts)) == width != rows
    ]
    found = [name for name in said if name in fitting] or (unsaid if len(unsaid) == 1 else [])
    if found:
        note = f"The columns of {path} are named by its array '{found[0]}'."
        return replace(read, column_names=_numbered(fitting[found[0]]), notes=(note,))
    if pickled := [name for name in said if others[name] is _PICKLED]:
        warning = (
            f"The array '{pickled[0]}' of {path} is pickled, and is not read, so the columns are "
            "matched by position. To match them by name, save it as numpy.array(names, str)."
        )
        return replace(read, warnings=(warning,))
    return read


def _strings(values: np.ndarray) -> list[str]:
    """Also of MATLAB's cells, which each hold an array."""
    parts = (np.ravel(cell).tolist() for cell in np.ravel(values))
    return [
        "".join(
            x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in part
        ).strip()
        for part in parts
    ]


def _numbered(names: list[str]) -> tuple[str, ...]:
    """A name that recurs, as genes' symbols do, is told apart by its count."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[fold(name)] += 1
        numbered.append(name if seen[fold(name)] == 1 else f"{name} ({seen[fold(name)]})")
    return tuple(numbered)


def _check_header(path: Path, file: IO[bytes]) -> None:
    """Refuses a matrix past the limits from its header, before any memory is taken for it."""
    npy = np.lib.format
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        return
    is_first_version = file.read(2)[:1] == b"\x01"
    shape = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)[0]
    if len(shape) == 2 and all(shape):
        check_size(path, shape[0], shape[1])


def _check_headers(path: Path) -> None:
    with path.open("rb") as file:
        _check_header(path, file)
        file.seek(0)
        if file.read(2) != b"PK":
            return
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name != "coords.npy"]
            features = [x for x in names if x.lower().removesuffix(".npy") in _FEATURE_NAMES]
            for name in features or names:
                with archive.open(name) as member:
                    _check_header(path, member)


def _load_numpy(path: Path) -> Mapping[str, Any]:
    try:
        _check_headers(path)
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
    except ArtnError:
        raise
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
        for _, shape, kind in scipy.io.whosmat(path):
            if len(shape) == 2 and min(shape) > 1 and kind != "sparse":
                check_size(path, max(shape), min(shape))  # Either axis may hold the examples.
        arrays = scipy.io.loadmat(path)
    except NotImplementedError:
        raise ArtnError(
            f"{path} is a MATLAB 7.3 file, which is not read. Save it with save(..., '-v7')."
        ) from None
    except ArtnError:
        raise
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


def _by_rows(
    x: Any, y: np.ndarray | None, others: Mapping[str, Any]
) -> tuple[Any, np.ndarray | None, bool | None]:
    """MATLAB's habits: examples along the last axis, spare axes, cells, and doubles for labels."""
    if x.ndim > 2 and sum(size > 1 for size in x.shape) == 2:
        x = x.squeeze()
    if y is None:
        widths = {others[name].size for name in others if _COLUMN_NAMES.fullmatch(name)}
        is_named_by_rows = x.shape[0] in widths and x.shape[1] not in widths
        if x.ndim == 2 and (is_named_by_rows or x.shape[1] > MAX_COLUMNS):
            return turned(x), y, True
        return x, y, None
    if y.dtype == object:
        y = np.array(_strings(y))
    elif y.dtype.kind == "f" and np.isfinite(y).all() and np.all(y == np.rint(y)):
        y = y.astype(np.int64)
    examples_last = x.shape[0] not in y.shape and x.shape[-1] in y.shape
    x = turned(x) if examples_last else x
    return x, y if len(y) == x.shape[0] else y.T, examples_last


def _labels(path: Path, y: np.ndarray, rows: int) -> Labels:
    if y.size != rows and y.ndim == 2 and len(y) == rows and y.dtype.kind in "biuf":
        if not np.isin(y, (0, 1)).all():
            raise ArtnError(
                f"{path} has {y.shape[1]} numbers for each label, and they are not one-hot. "
                "Save one class for each row, or one number with --regression."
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
