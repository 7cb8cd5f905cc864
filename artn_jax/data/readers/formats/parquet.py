"""Reads Parquet, as pandas, Spark, Delta Lake and Hugging Face save it."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import refusals
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.image_files import is_image
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Declared, Table, check_size, from_frame
from artn_jax.errors import ArtnError, first_line, raise_unless_damage

SUFFIXES = (".parquet", ".pq")
_SOUND = re.compile(rb"RIFF....WAVE|fLaC|OggS|ID3[\x02-\x04]", re.DOTALL)


def parts_among(folder: Path, paths: list[Path]) -> list[Path]:
    """The files that hold a folder's rows.

    Spark and Delta keep their own files under names that start with `_`, and Delta leaves the
    parts that it has replaced where they were.
    """

    def is_hidden(path: Path) -> bool:
        return any(x.startswith("_") and "=" not in x for x in path.relative_to(folder).parts)

    removed = _removed_by_delta(folder)
    parts = [path for path in paths if path.suffix.lower() in SUFFIXES]
    return [path for path in parts if not is_hidden(path) and path not in removed]


def read_parquet(path: Path, parts: list[Path] | None = None) -> Table:
    """A file, or the `parts` in a folder. Columns that were saved as the index are read too."""
    with _blaming(path):
        dataset, width = _dataset(path, parts)
        check_size(path, dataset.count_rows(), width)
        return _as_table(path, dataset.to_table())


def read_parquet_parts(path: Path, parts: list[Path] | None, values: int) -> Iterator[Table]:
    """The same table, in parts of about this many values."""
    with _blaming(path):
        (dataset, width), waiting = _dataset(path, parts), []
        rows = values // max(width, 1) + 1
        check_size(path, min(dataset.count_rows(), 1), width)
        for batch in dataset.to_batches(batch_size=rows, batch_readahead=0, fragment_readahead=0):
            waiting.append(batch)
            if sum(map(len, waiting)) >= rows:
                yield _as_table(path, pa.Table.from_batches(waiting))
                waiting = []
        if sum(map(len, waiting)):
            yield _as_table(path, pa.Table.from_batches(waiting))


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ArtnError:
        raise
    except (pa.ArrowException, ValueError, OSError) as error:
        raise_unless_damage(error)
        raise ArtnError(f"{path} is damaged ({first_line(error)}). Save it again.") from None


def _as_table(path: Path, stored: pa.Table) -> Table:
    pictures = {}
    for place, (name, column) in enumerate(zip(stored.column_names, stored.columns, strict=True)):
        if (found := _pictures(path, name, column)) is not None:
            pictures[name] = found
            stored = stored.set_column(place, name, pa.nulls(len(stored), pa.string()))
    frame = stored.to_pandas(types_mapper=_keep_in_arrow)
    if frame.index.names != [None] or not isinstance(frame.index, pd.RangeIndex):
        levels = ["" if name is None or name in frame else name for name in frame.index.names]
        frame = frame.reset_index(names=levels, allow_duplicates=True)
    table, names = from_frame(path, frame), _class_names(stored.schema)
    declared = {**table.declared, **dict.fromkeys(names, Declared.CATEGORIES)}
    return replace(table, pictures=pictures, value_names=names, declared=declared)


def _dataset(path: Path, parts: list[Path] | None) -> tuple[Any, int]:
    """The unread rows, and the number of values in each."""
    import pyarrow.dataset

    names = sorted(map(str, parts or [path]), key=_with_padded_numbers)
    where = {"partitioning": "hive" if parts else None, "partition_base_dir": str(path)}
    dataset = pyarrow.dataset.dataset(names, **where)
    fragments = list(dataset.get_fragments())
    schema = _unified([dataset.schema, *(part.physical_schema for part in fragments)])
    width = sum(_width(field.type) for field in schema)
    return pyarrow.dataset.dataset(names, schema, **where), width


def _unified(schemas: list[pa.Schema]) -> pa.Schema:
    """Every part's columns, each with a type that holds all parts' values. Text holds any."""
    fields: dict[str, pa.Field] = {}
    for schema in schemas:
        for field in schema:
            earlier = fields.setdefault(field.name, field.with_nullable(True))
            if earlier.type == field.type:
                continue
            try:
                both = [pa.schema([earlier]), pa.schema([field])]
                fields[field.name] = pa.unify_schemas(both, promote_options="permissive")[0]
            except (pa.ArrowTypeError, pa.ArrowInvalid):
                fields[field.name] = field.with_type(pa.large_string()).with_nullable(True)
    return pa.schema(fields.values(), schemas[0].metadata)


def _width(kind: pa.DataType) -> int:
    """How many columns a type is known to become, before any value is read."""
    kind = getattr(kind, "storage_type", kind)
    return kind.list_size * _width(kind.value_type) if pa.types.is_fixed_size_list(kind) else 1


def _pictures(path: Path, name: str, column: Cells) -> Cells | None:
    """The contents of image files, if a column holds them, bare or beside their paths."""
    if pa.types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0:
        column = pc.struct_field(column, ["bytes"])
    if not (pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)):
        return None
    first = column[:1000].drop_null()[:5].to_pylist()
    if any(map(_SOUND.match, first)):
        raise refusals.holds_sounds(f"The column '{name}' of {path}")
    return column if any(map(is_image, first)) else None


def _class_names(schema: pa.Schema) -> dict[str, tuple[str, ...]]:
    """The names that Hugging Face stores for the numbers of a `ClassLabel` column."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {
            fold(name): tuple(str(x).strip() for x in feature["names"])
            for name, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}


def _removed_by_delta(folder: Path) -> set[Path]:
    removed: set[Path] = set()
    for commit in sorted(folder.glob("_delta_log/*.json")):
        try:
            actions: list[Any] = [json.loads(x) for x in commit.read_bytes().splitlines() if x]
            removed |= {folder / unquote(x["remove"]["path"]) for x in actions if "remove" in x}
            added = [x["add"] for x in actions if "add" in x]
            removed -= {folder / unquote(part["path"]) for part in added}
        except (ValueError, KeyError, TypeError) as error:
            raise ArtnError(f"{commit} is damaged ({first_line(error)}). Copy it again.") from None
        if any(part.get("deletionVector") for part in added):
            raise ArtnError(
                f"{folder} is a Delta table with deletion vectors, which are not read. "
                "Write its rows to plain Parquet."
            )
    return removed


def _keep_in_arrow(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Whole numbers with gaps then stay whole, and lists are not copied."""
    return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)


def _with_padded_numbers(name: str) -> str:
    """So that part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
