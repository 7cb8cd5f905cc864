"""Joins several labelled sources into one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from artn_jax.data import rows
from artn_jax.data.readers.formats import svmlight
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table, as_text
from artn_jax.data.readers.meaning.collection import Collection, check_kind
from artn_jax.data.readers.meaning.column_kinds import COUNTER, ID
from artn_jax.data.readers.meaning.numbers import read_numbers
from artn_jax.data.readers.meaning.survey import numeric_hint
from artn_jax.errors import ArtnError, some_of


def join(sources: Sequence[Collection]) -> Collection:
    """The rows of all, in order. Columns are matched by name, or else by position."""
    first = sources[0]
    if len(sources) == 1:
        return first
    for source in sources:
        check_kind(source, first.kind)
    path = Path(" + ".join(str(source.path) for source in sources))
    notes: list[str] = []
    content: Any
    if first.kind == "table":
        content, notes = _join_tables(path, sources)
    elif first.kind in ("vectors", "arrays"):
        content = _join_arrays(sources)
    else:
        content = [file for source in sources for file in source.content]
    offsets = np.cumsum([0, *(source.row_count or 0 for source in sources)])
    return replace(
        first,
        path=path,
        content=content,
        labels=[label for source in sources for label in source.labels],
        header=(),
        rows=None,
        starts=_joined(
            [
                None if s.starts is None else s.starts + at
                for s, at in zip(sources, offsets, strict=False)
            ]
        ),
        groups=_joined([source.groups for source in sources]),
        times=_joined([source.times for source in sources]),
        weights=_joined_weights(sources),
        folders=None,
        listing=None,
        svmlight=all(source.svmlight for source in sources),
        notes=(*(note for source in sources for note in source.notes), *notes),
        warnings=tuple(warning for source in sources for warning in source.warnings),
    )


def _joined(parts: Sequence[np.ndarray | None]) -> np.ndarray | None:
    known = [part for part in parts if part is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def _joined_weights(sources: Sequence[Collection]) -> np.ndarray | None:
    if all(source.weights is None for source in sources):
        return None
    return _joined([np.ones(len(one)) if one.weights is None else one.weights for one in sources])


def _join_tables(path: Path, sources: Sequence[Collection]) -> tuple[Table, list[str]]:
    """Each file's numbers are read in its own convention first. Ids may recur, so they go now."""
    tables: list[Table] = [source.content for source in sources]
    numbers, ids = [], set()
    for source in sources:
        described = [c for c in source.survey.columns if "categories" not in c]
        values = dict(read_numbers(source.content, described))
        numbers.append({fold(c["name"]): (values[c["name"]], c.get("unit")) for c in described})
        ids |= {fold(name) for name, why in source.survey.left_out if why in (ID, COUNTER)}
    everywhere = {fold(name): name for table in tables for name in table.names if name}
    joined, dropped = {}, []
    for key, name in everywhere.items():
        if key in ids or not all(name in table for table in tables):
            dropped.append((name, ID if key in ids else "not in every source"))
        elif all(key in own for own in numbers) and len({own[key][1] for own in numbers}) == 1:
            parts = [own[key][0].astype(np.float64) for own in numbers]
            joined[name] = pa.chunked_array([pa.array(part) for part in parts])
        else:
            texts = [pa.table({name: as_text(table[name])}) for table in tables]
            joined[name] = pa.concat_tables(texts).column(0)
    if not joined:
        raise ArtnError(f"The sources {path} share no column of features. Name them alike.")
    declared = {key: kind for table in tables for key, kind in table.declared.items()}
    table = Table(path, tuple(joined), tuple(joined.values()), declared=declared)
    reasons = some_of([f"{name} ({reason})" for name, reason in dropped], 30)
    return table, [f"Left out of the sources: {reasons}.{numeric_hint(dropped)}"] if dropped else []


def _join_arrays(sources: Sequence[Collection]) -> Any:
    fixed = [source for source in sources if not source.svmlight]
    parts = []
    for source in sources:
        x = source.content
        if source.svmlight and fixed:
            width = fixed[0].content.shape[1]
            first = svmlight.first_index(x.matrix, width, None)
            x = rows.SparseRows(svmlight.aligned(x.matrix, first, width))
        elif source.svmlight:
            width = max(other.content.shape[1] for other in sources)
            x = rows.SparseRows(svmlight.aligned(x.matrix, 0, width))
        elif x.shape[1:] != fixed[0].content.shape[1:]:
            raise ArtnError(
                f"{source.path} has the shape {x.shape}, and {fixed[0].path} has "
                f"{fixed[0].content.shape}. Make their examples match."
            )
        parts.append(x)
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return rows.SparseRows(sparse.vstack([rows.as_sparse(part).matrix for part in parts], "csr"))
