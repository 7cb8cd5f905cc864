"""Reads JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from artn_jax.data.readers.formats import text_files
from artn_jax.data.readers.formats.tables import Table, check_size, from_frame, whole_characters
from artn_jax.errors import ArtnError

SUFFIXES = (".jsonl", ".ndjson", ".json")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json_lines(path: Path, encoding: str | None) -> Table:
    """Spark and others name such files .json. Any other JSON is refused."""
    records: list[dict[str, Any]] = []
    keys: set[str] = set()
    is_named_so = text_files.format_suffix(path) != ".json"
    with text_files.open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip():
                continue
            try:
                record = _parsed(line)
                keys.update(_keys(record) if isinstance(record, dict) else ())
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict) and not (records or is_named_so):
                break
            if not isinstance(record, dict):
                raise ArtnError(
                    f"{path}, line {number} is not a JSON object. Write one whole object a line."
                )
            records.append(record)
            check_size(path, len(records), len(keys) or 1)  # Each key is a column of every row.
    if len(records) < 2 and not is_named_so:
        raise ArtnError(
            f"{path}: .json files are not read, unless they have one object on each line. "
            "pandas writes that with to_json(path, orient='records', lines=True)."
        )
    return from_frame(path, pd.DataFrame(records, dtype=object))


def _parsed(line: str) -> Any:
    record = json.loads(line)
    if not _SURROGATE.search(line):
        return record
    return json.loads(whole_characters(json.dumps(record, ensure_ascii=False)))


def _keys(record: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key
