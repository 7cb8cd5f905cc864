"""Reads svmlight and `.npz` files, whose columns have numbers in place of names."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from artn_jax.data.readers.columns import check_range, check_size
from artn_jax.data.readers.delimited import read_text
from artn_jax.data.readers.labels import LABEL_NAMES, Labels
from artn_jax.errors import ArtnError, first_line, some_of


def read_svmlight(path: Path) -> tuple[np.ndarray, Labels]:
    """Lines of `label index:value ...`. The label is optional, and is kept as it was typed."""
    labels: list[str | None] = []
    rows, columns, values = [], [], []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        labels.append(None if ":" in words[0] else words.pop(0))
        for word in words:
            index, _, value = word.partition(":")
            if index == "qid":
                continue
            try:
                values.append(float(value))
                columns.append(int(index if index.isdigit() else ""))
            except ValueError:
                raise ArtnError(
                    f"{path}, line {number}: '{word[:40]}' is not index:value. Correct the line, "
                    "or name the file .csv if it is a table."
                ) from None
            rows.append(len(labels) - 1)
    width = max(columns, default=-1) + 1
    check_size(path, len(labels), width)
    matrix = np.zeros((len(labels), width), np.float32)
    matrix[rows, columns] = np.clip(values, -1e38, 1e38)
    return check_range(path, matrix), labels


def read_npz(path: Path, label_name: str | None) -> tuple[np.ndarray, Labels]:
    """The array `X`, `features` or the only matrix, and the labels in `y` if it is there."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            names = {name.lower(): name for name in archive.files}
            wanted = (label_name.lower(), *LABEL_NAMES) if label_name else LABEL_NAMES
            label = next((names.pop(name) for name in wanted if name in names), None)
            found = [names[n] for n in ("x", "features") if n in names] or list(names.values())
            if len(found) != 1:
                raise ArtnError(f"{path} holds {some_of(archive.files)}. Name the features X.")
            x, y = archive[found[0]], archive[label] if label else None
    except ArtnError:
        raise
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is pickled or damaged" if "pickle" in str(error) else first_line(error)
        raise ArtnError(
            f"Cannot read {path}: {cause}. Save plain arrays of numbers or strings with "
            "numpy.savez(path, X=X, y=y)."
        ) from None
    if x.ndim != 2 or x.dtype.kind not in "biuf":
        raise ArtnError(f"{path}: X is {x.dtype} of shape {x.shape}. Save a matrix of numbers.")
    if y is not None and y.size != len(x):
        raise ArtnError(f"{path} has {y.size} labels for {len(x)} rows. Save one for each row.")
    check_size(path, *x.shape)
    typed = [""] * len(x) if y is None else y.astype(str).ravel().tolist()
    return check_range(path, x), [None if text in ("", "nan") else text for text in typed]
