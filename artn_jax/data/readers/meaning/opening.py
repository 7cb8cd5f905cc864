"""Opens whatever a user points at, or passes in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from artn_jax import files
from artn_jax.data.readers.formats import (
    arff,
    delimited,
    folders,
    json_lines,
    matrices,
    parquet,
    refusals,
    svmlight,
    text_files,
    workbooks,
)
from artn_jax.data.readers.formats.image_files import has_image_name, holds_image
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.formats.tables import Table, from_frame
from artn_jax.data.readers.meaning import lists, metadata
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.image_collections import (
    checked_images,
    listed_images,
    stored_images,
)
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError
from artn_jax.progress import progress, stage

_DEFAULTS = Reading()
LARGE = 8_000_000  # Bytes on disk. A larger table can be read in parts,
PART = 1_000_000  # of about this many values.


def read(locations: Sequence[files.PathLike], reading: Reading = _DEFAULTS) -> list[Collection]:
    """Opens each location. All unreadable images are named together."""
    encodings: Sequence[str | None] = reading.encoding.split(",") if reading.encoding else [None]
    if len(encodings) != len(locations):
        encodings = [encodings[-1]] * len(locations)
    paths = [_existing(location) for location in locations]
    sheets = _sheets(paths, reading.sheet)
    opened = [
        _open(path, replace(reading, encoding=encoding, sheet=sheet))
        for path, encoding, sheet in zip(paths, encodings, sheets, strict=True)
    ]
    # A workbook of one sheet needs no name, as long as the name is that of some sheet.
    books = [one for one in opened if one.table and one.table.sheet]
    names = [str(one.table and one.table.sheet) for one in books]
    if books and reading.sheet and not {fold(x) for x in sheets if x} & set(map(fold, names)):
        raise workbooks.no_such_sheet(books[0].path, reading.sheet, names[:1])
    return checked_images(opened, reading.skip_unreadable)


def read_parts(location: files.PathLike, reading: Reading) -> Iterator[Collection] | None:
    """A large CSV or Parquet table, a part at a time. None for anything else."""
    path = _existing(location)
    suffix = text_files.format_suffix(path)
    parts = parquet.parts_among(path, folders.list_files(path)[0]) if path.is_dir() else None
    if reading.sheet or sum(x.stat().st_size for x in parts or [path]) <= LARGE:
        return None
    if parts or suffix in parquet.SUFFIXES and not text_files.is_compressed(path):
        tables = parquet.read_parquet_parts(path, parts, PART)
    elif suffix in (".csv", ".tsv") and "," not in (reading.encoding or ""):
        tables = delimited.read_csv_parts(path, reading.encoding, 6 * PART)
    else:
        return None
    return (_of_table(replace(x, preferred_decimal=reading.decimal), reading) for x in tables)


def read_table(location: files.PathLike, reading: Reading = _DEFAULTS) -> Table:
    path = _existing(location)
    suffix, encoding = text_files.format_suffix(path), reading.encoding
    encoding = encoding and encoding.split(",")[-1]
    with stage(f"Reading {path}"):
        if suffix in parquet.SUFFIXES:
            table = parquet.read_parquet(path)
        elif suffix in workbooks.SUFFIXES:
            table = workbooks.read_workbook(path, reading.sheet)
        elif suffix in json_lines.SUFFIXES:
            table = json_lines.read_json_lines(path, encoding)
        elif suffix == ".arff":
            table = arff.read_arff(path, encoding)
        else:
            table = delimited.read_csv(path, encoding, bool(reading.window or reading.time_column))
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
            X = pd.DataFrame({"text": X}, dtype=object)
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


def _sheets(paths: list[Path], given: str | None) -> list[str | None]:
    """The sheet to read of each path: one name for all workbooks, or one for each."""
    is_book = [text_files.format_suffix(path) in workbooks.SUFFIXES for path in paths]
    if given is None:
        return [None] * len(paths)
    if not any(is_book):
        raise ArtnError(f"{paths[0]} is not a workbook, so it has no sheets. Remove --sheet.")
    names = given.split(",") if given.count(",") + 1 == sum(is_book) else [given] * sum(is_book)
    return [names.pop(0) if is_so else None for is_so in is_book]


def _open(path: Path, reading: Reading) -> Collection:
    if path.is_dir():
        return _open_folder(path, reading)
    suffix = text_files.format_suffix(path)
    is_binary = suffix in (*matrices.SUFFIXES, *parquet.SUFFIXES, *workbooks.SUFFIXES)
    if suffix in refusals.NOT_READ:
        raise refusals.not_read(path, suffix)
    if is_binary and text_files.is_compressed(path):
        raise ArtnError(f"{path}: a {suffix} file is not read inside {path.suffix}. Unpack it.")
    if suffix in matrices.SUFFIXES:
        with stage(f"Reading {path}"):
            found = matrices.read_arrays(path, reading.label_column)
        if isinstance(found, Table):
            return _of_table(found, reading)
        return replace(
            _of_array(path, found.content, found.labels, reading),
            label_name=found.label_name,
            column_names=found.column_names,
            examples_last=found.examples_last,
            notes=found.notes,
            warnings=found.warnings,
        )
    if has_image_name(path.name) or suffix != ".csv" and holds_image(path):
        return Collection(path, "images", [path], [None], reading)
    if suffix == ".txt" and reading.kind == "text":
        return _of_texts(path, [path], reading)
    if not is_binary and suffix not in (".csv", ".tsv", ".arff", *json_lines.SUFFIXES):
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
    may_be_images = reading.kind in ("images", None) and not reading.window
    pictures = [name for name in table.pictures if fold(name) not in map(fold, reading.ignore)]
    if pictures and may_be_images:
        return stored_images(table, pictures[0], reading)
    name = lists.path_column(table) if may_be_images else None
    if name is None:
        is_list = reading.kind in ("signal", None) and lists.lists_sounds(table)
        if is_list and len(table.names) < 4 and not reading.ignore:
            raise refusals.holds_sounds(f"The list {table.path}")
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
    return replace(found, listing=table, path_column=name, notes=(*table.notes, *found.notes))


def _open_folder(folder: Path, reading: Reading) -> Collection:
    paths, loops = folders.list_files(folder)
    texts = [path for path in paths if path.suffix.lower() == ".txt"]
    parts = parquet.parts_among(folder, paths)
    images = [] if reading.kind == "text" else folders.images_among(paths)
    if not parts and reading.kind not in ("images", "text"):
        _refuse_by_content(folder, paths, max(len(images), len(texts)))
    warnings: list[str] = []
    described: list[Path] = []
    # Images often come with a text file each.
    if images and (len(texts) <= 10 * len(images) or reading.kind == "images"):
        used, found = images, Collection(folder, "images", images, [None] * len(images), reading)
        tables = [
            read_table(path, reading) for path in paths if path.name.lower() in metadata.NAMES
        ]
        if tables := [table for table in tables if lists.path_column(table)]:
            listing, warnings = metadata.listing_of(images, tables)
            found = replace(found, listing=listing, path_column=metadata.PATH_COLUMN)
            described = [table.path for table in tables]
    elif parts:
        with stage(f"Reading {folder}"):
            table = replace(parquet.read_parquet(folder, parts), preferred_decimal=reading.decimal)
        return _table_or_list(table, reading) if table.pictures else _of_table(table, reading)
    elif reading.kind != "images" and len(texts) > (reading.kind != "text"):
        used, found = texts, _of_texts(folder, texts, reading)
    else:
        has = f" It has {folders.describe_files(paths)}." if paths else ""
        raise ArtnError(
            f"{folder} holds no images, .txt files or Parquet parts.{has} Give a folder of those, "
            "or the file of a list or a table."
        )
    if others := sorted(set(paths) - {*used, *described}) + loops:
        warnings.append(
            f"{folder} has {len(others):,} other file(s), which are not read: "
            f"{folders.describe_files(others)}, such as {folders.displayable(others[0])}."
        )
    depth = len(folder.parts)
    above = [tuple(map(folders.displayable, path.parts[depth:-1])) for path in used]
    labels = [names[0] if names else None for names in above]
    return replace(found, labels=labels, folders=above, warnings=tuple(warnings))


def _refuse_by_content(folder: Path, paths: list[Path], readable: int) -> None:
    """Says how to convert a folder that is mostly sounds, or another format that is not read."""
    suffixes = [text_files.format_suffix(path) for path in paths]
    if sum(suffix in refusals.SOUND_SUFFIXES for suffix in suffixes) > readable:
        raise refusals.holds_sounds(folder)
    for path, suffix in zip(paths, suffixes, strict=True):
        if (
            suffix in refusals.CONVERSIONS
            and suffix not in refusals.SOUND_SUFFIXES
            and readable < 5
        ):
            raise refusals.not_read(path, suffix)


def _of_table(table: Table, reading: Reading) -> Collection:
    labels = [None] * len(table)
    if table.weights is not None and not table.weights.any():
        raise ArtnError(f"Every row of {table.path} has the weight 0. Remove the weights.")
    if table.weights is not None:
        table = table.noting(
            f"{table.path} gives its rows weights. A source's are used in training."
        )
    return Collection(
        table.path, "table", table, labels, reading, weights=table.weights, notes=table.notes
    )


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
