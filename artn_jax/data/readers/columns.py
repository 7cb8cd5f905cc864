"""Turns a table into a matrix. The source decides what each column is, and names match them up."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from artn_jax.data.readers import cells
from artn_jax.data.readers.labels import LABEL_NAMES, fold
from artn_jax.errors import ArtnError, some_of

MAX_COLUMNS = 100_000
MAX_VALUES = 500_000_000  # Rows times columns, at four bytes each.
_MAX_CATEGORIES = 200  # Rarer ones count as missing.
_ID_NAME = re.compile(r"|unnamed: \d+|(.*[ _.-])?(id|uuid)|index|key|row|row[ _]?(id|number)")

# {"name": ...} for a number, with "categories" for text. It is stored in model.json.
Column = dict[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path
    frame: pd.DataFrame  # Its index holds the line numbers, for messages.
    separator: str = ","

    def find(self, name: str) -> pd.Series | None:
        places = [i for i, found in enumerate(self.frame.columns) if fold(str(found)) == fold(name)]
        return self.frame.iloc[:, places[0]] if places else None

    def check(self) -> "Table":
        check_size(self.path, *self.frame.shape)
        names = [fold(str(name)) for name in self.frame.columns]
        if twice := [name for name, count in Counter(names).items() if name and count > 1]:
            raise ArtnError(
                f"{self.path} has two columns named {some_of(twice)}. Rename one, or add a header."
            )
        return self


def check_size(path: object, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        raise ArtnError(
            f"{path} has {rows:,} rows of {columns:,} columns. The limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_VALUES:,} values. Reduce the columns, or split the rows."
        )
    if not rows or not columns:
        raise ArtnError(f"{path} is empty. It needs at least one row and one column of features.")


def check_range(path: object, matrix: np.ndarray, names: Any = None) -> np.ndarray:
    """The matrix in float32, where NaN marks a missing value."""
    huge = np.argwhere(np.abs(matrix) > 1e30)
    if len(huge):
        row, column = huge[0]
        raise ArtnError(
            f"{path}, row {row}, column {names[column] if names else column} is "
            f"{matrix[row, column]}. Replace it with a value below 1e30, or leave it empty."
        )
    return matrix.astype(np.float32, copy=False)


def label_column(source: Table, target: object, given: str | None) -> str:
    """The given column, the one with a usual name, or the only one that the target lacks."""
    names = [str(name) for name in source.frame.columns]
    if given is not None:
        if source.find(given) is None:
            raise ArtnError(f"{source.path} has no column '{given}'. It has {some_of(names, 12)}.")
        return given
    usual = [name for name in names if fold(name) in LABEL_NAMES]
    theirs = {fold(str(name)) for name in target.frame} if isinstance(target, Table) else set()
    lacking = [name for name in names if fold(name) not in theirs]
    for found in ([n for n in usual if fold(n) == "label"], [n for n in usual if n in lacking]):
        if len(found) == 1:
            return found[0]
    if len(found := usual or lacking) == 1:
        return found[0]
    raise ArtnError(
        f"Which column of {source.path} holds the labels? Name it with --label-column. "
        f"The header has {some_of(names, 12)}."
    )


def read_labels(table: Table, name: str) -> list[str | None]:
    column = table.find(name)
    if column is None:
        return [None] * len(table.frame)
    # "None" and "NA" can be classes, so only what cannot be one counts as missing.
    return [None if x.lower() in ("", "?", "nan", "#n/a") else x for x in _text(column)]


def choose_columns(source: Table, label: str | None) -> tuple[list[Column], list[str]]:
    """The columns to learn from, in order of name; and those left out, each with its reason."""
    chosen: list[Column] = []
    left_out = []
    for name, series in sorted(source.frame.items(), key=lambda item: fold(str(item[0]))):
        if label is not None and fold(str(name)) == fold(label):
            continue
        kind = _kind(str(name), series)
        if kind == "number":
            chosen.append({"name": str(name)})
        elif kind == "category":
            counts = Counter(filter(None, _categories(series))).most_common(_MAX_CATEGORIES)
            chosen.append({"name": str(name), "categories": sorted(name for name, _ in counts)})
        else:
            left_out.append(f"{name or 'the unnamed column'} ({kind})")
    if not chosen:
        reasons = f" Left out: {some_of(left_out)}." if left_out else ""
        raise ArtnError(f"{source.path} has no column of numbers or categories.{reasons}")
    return chosen, left_out


def feature_names(columns: list[Column]) -> list[str]:
    """The name of each column of the matrix."""
    return [
        column["name"] + ending
        for column in columns
        for ending in [f"={name}" for name in column.get("categories", ())] or [""]
    ]


def numeric_mask(columns: list[Column]) -> np.ndarray:
    return np.array(["categories" not in c for c in columns for _ in c.get("categories", [0])])


def to_matrix(table: Table, columns: list[Column]) -> np.ndarray:
    """Numbers as they are, and for each category a column of zeros and ones."""
    by_name = {fold(str(name)): series for name, series in table.frame.items()}
    if missing := [c["name"] for c in columns if fold(c["name"]) not in by_name]:
        raise ArtnError(
            f"{table.path} is missing the column {some_of(missing)}, which the source has. "
            "Add it, or remove it from the source and adapt again."
        )
    names = feature_names(columns)
    check_size(table.path, len(table.frame), len(names))
    pairs = [(column, by_name[fold(column["name"])]) for column in columns]
    written = [_text(s) for c, s in pairs if "categories" not in c and not _is_typed_number(s)]
    parsed = iter(cells.to_numbers(table.path, written, table.separator))
    parts = []
    for column, series in pairs:
        if "categories" in column:
            parts.append(np.array(_categories(series))[:, None] == np.array(column["categories"]))
        elif _is_typed_number(series):
            parts.append(series.to_numpy(np.float64, na_value=np.nan)[:, None])
        else:
            parts.append(next(parsed)[:, None])
    return check_range(table.path, np.concatenate(parts, axis=1, dtype=np.float64), names)


def _kind(name: str, series: pd.Series) -> str:
    values = [cell for cell in _text(series) if not cells.is_missing(cell)]
    distinct = list(dict.fromkeys(map(fold, dict.fromkeys(values))))
    sample = distinct[:200]
    if not values:
        return "empty"
    if sum(map(cells.is_date, sample)) > len(sample) / 2:
        return "dates"
    mostly_distinct = len(distinct) > max(len(values) / 2, min(len(values) - 1, 20))
    if _ID_NAME.fullmatch(fold(name)) or name.endswith(("ID", "Id")):
        return "an id" if mostly_distinct or not name else "category"
    # A stray word among numbers is a mistake to report, not a reason to make categories.
    if sum(map(cells.is_number, sample)) < 0.8 * len(sample):
        return "an id or free text" if mostly_distinct else "category"
    if len(values) > 9 and all(re.fullmatch(r"\d{1,18}", cell) for cell in values):
        return "a row counter" if np.all(np.diff(list(map(int, values))) == 1) else "number"
    return "number"


def _is_typed_number(series: pd.Series) -> bool:
    return bool(series.dtype.kind in "iuf")


def _text(series: pd.Series) -> pd.Series:
    text = [
        "" if gap else str(value).strip() for value, gap in zip(series, series.isna(), strict=True)
    ]
    return pd.Series(text, series.index, dtype=object, name=series.name)


def _categories(series: pd.Series) -> list[str]:
    text = _text(series)
    folded = {x: re.sub(r"^(\d+)\.0$", r"\1", fold(x)) for x in text.unique()}
    return ["" if cells.is_missing(x) else folded[x] for x in text]
