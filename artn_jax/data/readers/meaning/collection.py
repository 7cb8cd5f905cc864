"""One domain's examples, as they were read."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from artn_jax.data.readers.formats.folders import displayable
from artn_jax.data.readers.formats.names import Labels
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning import columns
from artn_jax.data.readers.meaning.class_folders import Folders
from artn_jax.data.readers.meaning.ids import Ids, find_ids
from artn_jax.data.readers.meaning.label_column import label_columns
from artn_jax.data.readers.meaning.survey import Survey, survey
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError

_DESCRIPTIONS = {
    "images": "images",
    "texts": "text files",
    "table": "a table",
    "vectors": "a matrix without column names",
    "arrays": "an array of images or signals",
}


@dataclass(frozen=True, eq=False)
class Collection:
    """`kind` says what `content` is.

    It is a list of `ImageFile` for "images" and of `TextFile` for "texts", a `Table` for "table",
    a matrix or `SparseRows` for "vectors", and an array of three or four axes for "arrays".
    """

    path: Path
    kind: str
    content: Any
    labels: Labels  # Those of tables and folders are settled by `domains`.
    reading: Reading = Reading()
    label_name: str | None = None  # The column or array that the labels are from.
    labels_given: bool = False  # A caller passed them in, so none are looked for.
    folders: Folders | None = None  # If it is a folder.
    listing: Table | None = None  # If it is a table that lists images,
    path_column: str = ""  # and the column that does so.
    svmlight: bool = False  # Then its width and its first column are still open.
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> list[str] | list[int]:
        if self.kind in ("images", "texts"):
            return [displayable(file.path) for file in self.content]
        return list(range(len(self)))

    @functools.cached_property
    def survey(self) -> Survey:
        """What each column of a table holds."""
        return survey(self.content, label_columns(self.content, self.label_name), self.reading)

    @functools.cached_property
    def ids(self) -> Ids | None:
        """The own id column of a table, which may be one that lists images."""
        table = self.content if self.kind == "table" else self.listing
        if table is None:
            return None
        skipped = label_columns(table, self.label_name)
        return find_ids(table, [*skipped, self.path_column] if self.path_column else skipped)

    def preview(self, rows: np.ndarray, most: int = 8) -> tuple[list[str], list[list[str]]]:
        """Some columns' names, and their cells in some rows of a table. Labels are never shown."""
        hidden = label_columns(self.content, self.label_name)
        names = [name for name in self.content.names if name and name not in hidden]
        names = sorted(names, key=lambda name: not self.ids or name != self.ids.name)[:most]
        cells = [as_text(self.content[name].take(rows)).to_pylist() for name in names]
        return names, [list(row) for row in zip(*cells, strict=True)]

    def as_matrix(self) -> "Collection":
        """A table's columns by their position, for a model that was trained on a matrix."""
        if self.kind != "table":
            return self
        skipped = ["", *label_columns(self.content, self.label_name)]
        numbers = [{"name": name} for name in self.content.names if name not in skipped]
        return replace(self, kind="vectors", content=columns.to_matrix(self.content, numbers))


def check_kind(collection: Collection, wanted: str) -> None:
    if collection.kind != wanted:
        raise ArtnError(
            f"{collection.path} is {_DESCRIPTIONS[collection.kind]}, but the source is "
            f"{_DESCRIPTIONS[wanted]}. Give both in the same form."
        )
