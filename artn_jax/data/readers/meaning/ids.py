"""A table's own id column, which is written beside the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.cells import Cells
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning.column_kinds import (
    COUNTER,
    EMPTY,
    ID,
    is_id_name,
    words_of,
)


@dataclass(frozen=True)
class Ids:
    name: str
    values: list[str]


def find_ids(table: Table, kinds: Sequence[str], skipped: str) -> Ids | None:
    """The column that tells the rows apart best, among those that are named or look like ids."""
    candidates = []
    for (name, column), kind in zip(table.items(), kinds, strict=True):
        if kind == EMPTY or skipped and name == skipped:
            continue
        if kind not in (ID, COUNTER) and words_of(name) != "id":
            continue
        is_unnamed = not name or words_of(name).startswith("unnamed")
        if is_unnamed and _counts_rows(column):
            continue
        distinct = len(pc.unique(column))
        if is_id_name(name) or distinct >= 0.9 * len(column) and not _are_phrases(column):
            candidates.append(((is_id_name(name) and not is_unnamed, distinct), name, column))
    if not candidates:
        return None
    _, name, column = max(candidates, key=lambda candidate: candidate[0])
    values = as_text(column)
    if pa.types.is_floating(column.type):  # pandas makes floats of whole numbers beside a gap.
        values = pc.replace_substring_regex(values, r"\.0$", "")
    return Ids(name or "id", values.to_pylist())


def _counts_rows(column: Cells) -> bool:
    """Whether it only repeats the `input` column."""
    return bool(as_text(column).to_pylist() == list(map(str, range(len(column)))))


def _are_phrases(column: Cells) -> bool:
    return cells.is_text(column) and bool(cells.matching(column, r"\pL \pL").mean() > 0.5)
