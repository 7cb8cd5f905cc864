"""The `metadata.csv` files that describe the images of a folder, as Hugging Face lays them out."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from artn_jax.data.readers.formats.folders import displayable
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning import lists
from artn_jax.errors import ArtnError

NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
PATH_COLUMN = "file_name"


def listing_of(images: Sequence[Path], tables: Sequence[Table]) -> tuple[Table, list[str]]:
    """A row for each image, from tables whose paths start from their own folders, and warnings."""
    places = {os.path.normpath(path): place for place, path in enumerate(images)}
    spellings: dict[str, str] = {}
    cells: dict[str, list[str]] = {PATH_COLUMN: list(map(displayable, images))}
    described: dict[int, dict[str, str]] = {}
    warnings = []
    for table in tables:
        paths, absent = lists.path_column(table) or "", []
        texts = {
            spellings.setdefault(fold(name), name): as_text(column).to_pylist()
            for name, column in table.items()
            if name and fold(name) not in (fold(paths), PATH_COLUMN)
        }
        cells |= {name: [""] * len(images) for name in texts if name not in cells}
        for row, name in enumerate(table.text(paths) or ()):
            place = places.get(os.path.normpath(table.path.parent / name.replace("\\", "/")))
            if place is None:
                absent += [name] if name else []
                continue
            own = {column: values[row] for column, values in texts.items()}
            if described.setdefault(place, own) != own:
                raise ArtnError(
                    f"{table.place(row)} describes {name} a second time, and differently. "
                    "Keep one row for each image."
                )
            for column, value in own.items():
                cells[column][place] = value
        if absent:
            warnings.append(
                f"{table.path} names {len(absent):,} image(s) that are not there, "
                f"such as {absent[0]}."
            )
    columns = tuple(pa.array(column, pa.string()) for column in cells.values())
    value_names = {name: x for table in tables for name, x in table.value_names.items()}
    return Table(tables[0].path, tuple(cells), columns, value_names=value_names), warnings
