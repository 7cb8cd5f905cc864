"""One domain's examples, as they were read."""

import functools
from collections.abc import Sequence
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
from artn_jax.data.readers.meaning.schema import Column, Cutting
from artn_jax.data.readers.meaning.survey import Survey, kinds_of, survey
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
    labels: Labels  # `labelling` finds those of folders, and takes them out of tables.
    reading: Reading = Reading()
    label_name: str | None = None  # The column or array that the labels are from.
    unit: str = ""  # That the labels were written with, if they are numbers to predict.
    labels_given: bool = False  # A caller passed them in, so none are looked for.
    header: tuple[str, ...] = ()  # A table's columns, from before its labels were taken out.
    folders: Folders | None = None  # If it is a folder.
    listing: Table | None = None  # If it is a table that lists images,
    path_column: str = ""  # and the column that does so.
    svmlight: bool = False  # Then its width and its first column are still open.
    column_names: tuple[str, ...] = ()  # Of a matrix, if its file has them.
    examples_last: bool | None = False  # As in `matrices.Arrays`.
    is_nominal: bool = False  # Its file lists the classes, so each counts as it is spelled.
    unshared: frozenset[str] = frozenset()  # The folded names of columns that another file lacks.
    date_parts: tuple[Column, ...] = ()  # Those that are features.
    cutting: Cutting | None = None  # If it is windows that were cut from a log.
    window_ids: Ids | None = None  # The time at which each of those starts.
    row_count: int | None = None  # Of the file, if its rows are not the examples.
    # These have an entry for each example, where they are known.
    rows: np.ndarray | None = None  # Its row in the file, or a window's first.
    starts: np.ndarray | None = None  # A window's place in its log, sorted by group and time.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> list[str] | list[int]:
        if self.rows is not None:
            return list(map(int, self.rows))
        if self.kind in ("images", "texts"):
            return [displayable(file.path) for file in self.content]
        return list(range(len(self)))

    @property
    def table(self) -> Table | None:
        """The table that it is, or that lists its images."""
        return self.content if self.kind == "table" else self.listing

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of a table's or a matrix's columns."""
        return self.content.names if self.kind == "table" else self.column_names

    @property
    def has_declared_classes(self) -> bool:
        """Whether its labels are the names of folders, or from a list of classes."""
        return self.is_nominal or self.folders is not None and self.label_name is None

    @functools.cached_property
    def kinds(self) -> list[str]:
        """What each column of its table holds, as `column_kinds` names that."""
        return kinds_of(self.table, self.reading) if self.table else []

    @functools.cached_property
    def survey(self) -> Survey:
        """How each column of a table is used."""
        header = self.header or self.content.names
        found = survey(self.content, self.kinds, header, self.reading, self.unshared)
        return found.with_date_parts(self.date_parts)

    @functools.cached_property
    def ids(self) -> Ids | None:
        """The own id column of a table, which may be one that lists images, or windows' times."""
        if self.table is None:
            return self.window_ids
        return find_ids(self.table, self.kinds, self.path_column)

    def noting(self, *notes: str) -> "Collection":
        return replace(self, notes=(*self.notes, *notes))

    def with_date_parts(self, parts: Sequence[Column]) -> "Collection":
        return self._keeping(replace(self, date_parts=tuple(parts)), "kinds")

    def with_table(self, table: Table) -> "Collection":
        if self.kind == "table":
            return replace(self, content=table)
        return replace(self, listing=table)

    def without_labels(self) -> "Collection":
        """The examples alone. Their table must have had its labels taken out, by `labelling`."""
        bare = replace(
            self, labels=[None] * len(self), label_name=None, labels_given=True, folders=None
        )
        return self._keeping(bare, "kinds", "survey", "ids")

    def preview(self, rows: np.ndarray, most: int = 8) -> tuple[list[str], list[list[str]]]:
        """Some columns' names, and their cells in some rows of a table."""
        names = [name for name in self.content.names if name]
        names = sorted(names, key=lambda name: not self.ids or name != self.ids.name)[:most]
        cells = [as_text(self.content[name].take(rows)).to_pylist() for name in names]
        return names, [list(row) for row in zip(*cells, strict=True)]

    def as_matrix(self) -> "Collection":
        """A table's columns by their position, for a model that was trained on a matrix."""
        if self.kind != "table":
            return self
        numbers = [{"name": name} for name in self.content.names if name]
        return replace(self, kind="vectors", content=columns.to_matrix(self.content, numbers))

    def _keeping(self, changed: "Collection", *cached: str) -> "Collection":
        """Hands on what was found out about the table, so that it is not surveyed again."""
        vars(changed).update({name: vars(self)[name] for name in cached if name in vars(self)})
        return changed


def check_kind(collection: Collection, wanted: str) -> None:
    if collection.kind != wanted:
        raise ArtnError(
            f"{collection.path} is {_DESCRIPTIONS[collection.kind]}, but the source is "
            f"{_DESCRIPTIONS[wanted]}. Give both in the same form."
        )
