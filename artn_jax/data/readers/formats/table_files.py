"""Reads the tables that are not CSV: Parquet, Excel workbooks, JSON Lines and ARFF."""

import csv
import json
import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from artn_jax.data.readers.formats import cells, delimited, text_files
from artn_jax.data.readers.formats.layout import Layout
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table, from_frame
from artn_jax.errors import ArtnError, first_line, raise_unless_damage, some_of

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_parquet(path: Path, parts: list[Path] | None = None) -> Table:
    """A file, or the `parts` in a folder. Columns that were saved as the index are read too."""
    import pyarrow.dataset

    names = sorted(map(str, parts or [path]), key=_with_padded_numbers)
    try:
        dataset = pyarrow.dataset.dataset(
            names, partitioning="hive" if parts else None, partition_base_dir=str(path)
        )
        frame = dataset.to_table().to_pandas(types_mapper=_keep_in_arrow)
    except (pa.ArrowException, ValueError, OSError) as error:
        raise_unless_damage(error)
        raise ArtnError(f"{path} is damaged ({first_line(error)}). Save it again.") from None
    if frame.index.names != [None] or not isinstance(frame.index, pd.RangeIndex):
        levels = ["" if name is None or name in frame else name for name in frame.index.names]
        frame = frame.reset_index(names=levels, allow_duplicates=True)
    return from_frame(path, frame)


def read_workbook(path: Path) -> Table:
    """The fullest sheet. Formulas give the values that were saved with them."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles.
            sheets = pd.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds.
        raise_unless_damage(error)
        raise ArtnError(
            f"{path} is damaged or has a password ({first_line(error)}). Save it again as .xlsx."
        ) from None
    name = max(sheets, key=lambda name: sheets[name].size)
    values = sheets[name].to_numpy()
    rows = (["" if cell != cell else str(cell) for cell in row] for row in values)
    table = _with_typed_fractions(delimited.from_rows(path, enumerate(rows, start=1)), values)
    if others := [other for other, sheet in sheets.items() if other != name and sheet.size]:
        return table.noting(f"{path}: the sheet '{name}' is read, and not {some_of(others)}.")
    return table


def read_json_lines(path: Path, encoding: str | None) -> Table:
    """Spark and others name such files .json. Any other JSON is refused."""
    records: list[dict[str, object]] = []
    is_named_so = text_files.format_suffix(path) != ".json"
    with text_files.open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict) and not (records or is_named_so):
                break
            if not isinstance(record, dict):
                raise ArtnError(
                    f"{path}, line {number} is not a JSON object. Write one whole object a line."
                )
            records.append(record)
    if len(records) < 2 and not is_named_so:
        raise ArtnError(
            f"{path}: .json files are not read, unless they have one object on each line. "
            "pandas writes that with to_json(path, orient='records', lines=True)."
        )
    return from_frame(path, pd.DataFrame(records, dtype=object))


def read_arff(path: Path, encoding: str | None) -> Table:
    """The rows are CSV. SciPy's reader is not used: it refuses strings and accented letters."""
    lines = enumerate(text_files.read_text(path, encoding).splitlines(), start=1)
    types = {}
    for _, line in lines:
        if line.strip().lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line.strip()):
            types[found[1] or found[2] or found[3]] = found[4]
    data = [(number, text) for number, line in lines if (text := line.strip())[:1] not in "%"]
    if not types or not data:
        raise ArtnError(f"{path} is not ARFF. It needs @attribute lines, then @data and rows.")
    if data[0][1].startswith("{"):
        raise ArtnError(f"{path}: sparse ARFF is not read. Save it as plain ARFF or as svmlight.")

    def split(text: str) -> list[str]:
        quote = re.search(r"""(?:^|[,\t])\s*(['"])""", text)
        mark = quote[1] if quote else "'"
        separator = "," if "," in text else "\t"  # The format allows either.
        rows = csv.reader(
            [text], delimiter=separator, quotechar=mark, escapechar="\\", skipinitialspace=True
        )
        return next(rows)

    rows = ((number, split(text)) for number, text in data)
    table = delimited.build(path, rows, Layout(list(types), len(types), 0))
    nominal = frozenset(fold(name) for name, kind in types.items() if kind.startswith("{"))
    return replace(table, categorical=nominal, last_is_label=True, decimal=".")


def _with_typed_fractions(table: Table, values: np.ndarray) -> Table:
    """A workbook's own numbers say nothing about the marks in cells that it holds as text."""
    body, columns = values[np.asarray(table.lines) - 1], list(table.columns)
    for place, column in enumerate(columns[: body.shape[1]]):
        gaps = cells.are_missing(column)
        types = set(map(type, body[~gaps, place]))
        if float in types and types <= {int, float}:
            columns[place] = pa.array(np.where(gaps, np.nan, body[:, place]).astype(np.float64))
    return replace(table, columns=tuple(columns), separator="")


def _keep_in_arrow(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Whole numbers with gaps then stay whole, and lists are not copied."""
    return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)


def _with_padded_numbers(name: str) -> str:
    """So that part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
