"""Opens whatever a user points at, or passes in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from artn_jax import files
from artn_jax.data.readers.formats import (
    delimited,
    folders,
    matrices,
    svmlight,
    table_files,
    text_files,
)
from artn_jax.data.readers.formats.image_files import has_image_name, holds_image
from artn_jax.data.readers.formats.names import Labels
from artn_jax.data.readers.formats.tables import Table, from_frame
from artn_jax.data.readers.meaning import lists
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.image_collections import checked_images, listed_images
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from artn_jax.progress import progress, stage

_DEFAULTS = Reading()
# Any other suffix is tried as text, since lists and svmlight files have all sorts.
_NOT_READ = {
    *(".xls", ".xlsb", ".ods", ".numbers", ".xml", ".html", ".htm", ".yaml", ".yml"),
    *(".pkl", ".pickle", ".joblib", ".pt", ".pth", ".safetensors", ".onnx", ".ipynb", ".sql"),
    *(".h5", ".hdf5", ".h5ad", ".nc", ".mtx", ".feather", ".arrow", ".orc", ".avro", ".tfrecord"),
    *(".db", ".sqlite", ".rds", ".rda", ".rdata", ".sav", ".dta", ".sas7bdat", ".md", ".rtf"),
    *(".tar", ".tgz", ".7z", ".rar", ".zst", ".pdf", ".doc", ".docx", ".svg", ".dcm", ".nii"),
    *(".wav", ".mp3", ".mp4", ".avi"),
}


def read(locations: Sequence[files.PathLike], reading: Reading = _DEFAULTS) -> list[Collection]:
    """Opens each location. All unreadable images are named together."""
    encodings: Sequence[str | None] = reading.encoding.split(",") if reading.encoding else [None]
    if len(encodings) != len(locations):
        encodings = [encodings[-1]] * len(locations)
    opened = [
        _open(_existing(location), replace(reading, encoding=encoding))
        for location, encoding in zip(locations, encodings, strict=True)
    ]
    return checked_images(opened, reading.skip_unreadable)


def read_table(location: files.PathLike, reading: Reading = _DEFAULTS) -> Table:
    path = _existing(location)
    suffix, encoding = text_files.format_suffix(path), reading.encoding
    encoding = encoding and encoding.split(",")[-1]
    with stage(f"Reading {path}"):
        if suffix in table_files.PARQUET_SUFFIXES:
            table = table_files.read_parquet(path)
        elif suffix in (".xlsx", ".xlsm"):
            table = table_files.read_workbook(path)
        elif suffix in table_files.JSON_SUFFIXES:
            table = table_files.read_json_lines(path, encoding)
        elif suffix == ".arff":
            table = table_files.read_arff(path, encoding)
        else:
            table = delimited.read_csv(path, encoding)
    return replace(table, preferred_decimal=reading.decimal)


def from_memory(
    name: str, X: Any, labels: Labels | None = None, reading: Reading = _DEFAULTS
) -> Collection:
    """A data frame, an array, a sparse matrix, or a sequence of strings."""
    path = Path(name)
    if not isinstance(X, pd.DataFrame) and not sparse.issparse(X):
        is_text = isinstance(X, list | tuple) and any(isinstance(x, str) for x in X)
        X = np.asarray(X, object if is_text else None)
        if X.dtype.kind in "OU" and X.ndim == 1:
            X = pd.DataFrame({"text": X})
    if isinstance(X, pd.DataFrame) and all(isinstance(column, str) for column in X.columns):
        collection = _of_table(from_frame(path, X), reading)
    else:
        content = matrices.as_content(path, X if sparse.issparse(X) else _numbers(path, X))
        collection = _of_array(path, content, [None] * len(content), reading)
    if labels is None:
        return collection
    if len(labels) != len(collection):
        raise ArtnError(f"{name} has {len(collection)} rows and y {len(labels)}. Make them match.")
    return replace(collection, labels=labels, labels_given=True)


def _existing(location: files.PathLike) -> Path:
    path = Path(location).expanduser()
    if not str(location) or not path.exists():
        raise ArtnError(f"'{location}' does not exist. Check the path.")
    if not path.is_file() and not path.is_dir():
        raise ArtnError(f"{path} is a pipe or a device. Save its content to a file first.")
    return path


def _open(path: Path, reading: Reading) -> Collection:
    if path.is_dir():
        return _open_folder(path, reading)
    suffix = text_files.format_suffix(path)
    is_binary = suffix in (*matrices.SUFFIXES, *table_files.PARQUET_SUFFIXES, ".xlsx", ".xlsm")
    if suffix in _NOT_READ:
        raise text_files.not_read(path)
    if is_binary and text_files.is_compressed(path):
        raise ArtnError(f"{path}: a {suffix} file is not read inside {path.suffix}. Unpack it.")
    if suffix in matrices.SUFFIXES:
        with stage(f"Reading {path}"):
            content, labels, name = matrices.read_arrays(path, reading.label_column)
        return replace(_of_array(path, content, labels, reading), label_name=name)
    if has_image_name(path.name) or suffix != ".csv" and holds_image(path):
        return Collection(path, "images", [path], [None], reading)
    if suffix == ".txt" and reading.kind == "text":
        return _of_texts(path, [path], reading)
    if not is_binary and suffix not in (".csv", ".tsv", ".arff", *table_files.JSON_SUFFIXES):
        if svmlight.is_svmlight(path, reading.encoding):
            with stage(f"Reading {path}"):
                matrix, labels = svmlight.read_svmlight(path, reading.encoding)
            content = matrices.as_content(path, matrix)
            return replace(_of_array(path, content, labels, reading), svmlight=True)
        if reading.kind in ("images", None):
            names, labels = lists.read_lines(path, reading.encoding)
            if names:
                return listed_images(path, names, labels, reading)
    return _table_or_list(read_table(path, reading), reading)


def _table_or_list(table: Table, reading: Reading) -> Collection:
    name = lists.path_column(table) if reading.kind in ("images", None) else None
    if name is None:
        return _of_table(table, reading)
    table = table.select(~table.empty_rows())
    names = table.text(name) or []
    may_be_table = reading.kind is None and not reading.image_root and lists.has_features(table)
    if may_be_table and not lists.locate(table.path, names, reading, search=False):
        note = (
            f"The images that {table.path} names were not found, so it is read as a table. "
            "To learn from the images, add --image-root."
        )
        return _of_table(table.noting(note), reading)
    found = listed_images(table.path, names, [None] * len(names), reading)
    return replace(found, listing=table, path_column=name)


def _open_folder(folder: Path, reading: Reading) -> Collection:
    paths, loops = folders.list_files(folder)
    texts = [path for path in paths if path.suffix.lower() == ".txt"]
    parts = [path for path in paths if path.suffix.lower() in table_files.PARQUET_SUFFIXES]
    images = [] if reading.kind == "text" else folders.images_among(paths)
    # Images often come with a text file each.
    if images and (len(texts) <= 10 * len(images) or reading.kind == "images"):
        used, found = images, Collection(folder, "images", images, [None] * len(images), reading)
    elif parts:
        with stage(f"Reading {folder}"):
            return _of_table(table_files.read_parquet(folder, parts), reading)
    elif reading.kind != "images" and len(texts) > (reading.kind != "text"):
        used, found = texts, _of_texts(folder, texts, reading)
    else:
        has = f" It has {folders.describe_files(paths)}." if paths else ""
        raise ArtnError(
            f"{folder} holds no images, .txt files or Parquet parts.{has} Give a folder of those, "
            "or the file of a list or a table."
        )
    warnings = []
    if others := sorted(set(paths) - set(used)) + loops:
        warnings.append(
            f"{folder} has {len(others):,} other file(s), which are not read: "
            f"{folders.describe_files(others)}, such as {folders.displayable(others[0])}."
        )
    depth = len(folder.parts)
    above = [tuple(map(folders.displayable, path.parts[depth:-1])) for path in used]
    labels = [names[0] if names else None for names in above]
    return replace(found, labels=labels, folders=above, warnings=tuple(warnings))


def _of_table(table: Table, reading: Reading) -> Collection:
    return Collection(table.path, "table", table, [None] * len(table), reading, notes=table.notes)


def _of_array(path: Path, content: Any, labels: Labels, reading: Reading) -> Collection:
    kind = "vectors" if len(content.shape) == 2 else "arrays"
    return Collection(path, kind, content, labels, reading)


def _of_texts(path: Path, paths: list[Path], reading: Reading) -> Collection:
    content = [
        folders.TextFile(file, text_files.read_text(file, reading.encoding).strip())
        for file in progress(paths, "Reading texts", len(paths), " files")
    ]
    return Collection(path, "texts", content, [None] * len(content), reading)


def _numbers(path: Path, X: Any) -> np.ndarray:
    x = np.asarray(X)
    try:
        return np.where(pd.isna(x), np.nan, x).astype(np.float64) if x.dtype == object else x
    except (TypeError, ValueError):
        raise ArtnError(
            f"{path} holds values that are not numbers. Give a data frame with named columns."
        ) from None
