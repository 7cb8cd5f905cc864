"""Brings a target, a further source or a model's input into the form of the source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from artn_jax.data.readers.formats import matrices
from artn_jax.data.readers.formats.names import fold
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning import columns, grids
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.schema import Schema
from artn_jax.data.rows import SparseRows, take
from artn_jax.errors import some_of


def schema_of(source: Collection) -> Schema:
    """That of a source whose labels have been read."""
    is_array = source.kind in ("vectors", "arrays")
    return Schema(
        label=source.label_name,
        header=(source.header or source.content.names) if source.kind == "table" else (),
        names=source.feature_names,
        is_matrix=source.kind == "vectors",
        shape=source.content.shape[1:] if is_array else (),
        examples_last=bool(source.examples_last),
    )


def oriented(collection: Collection, schema: Schema) -> Collection:
    """Turns a MATLAB array that has no labels to show which axis holds its examples."""
    if collection.examples_last is not None:
        return collection
    shape = collection.content.shape
    as_it_is, if_turned = (_fit(example, schema.shape) for example in (shape[1:], shape[:-1]))
    if if_turned < as_it_is or if_turned == as_it_is and not schema.examples_last:
        return replace(collection, examples_last=False)
    x = collection.content
    x = matrices.turned(x.matrix if isinstance(x, SparseRows) else x)
    content = matrices.as_content(collection.path, x)
    turned = replace(collection, content=content, labels=[None] * len(content), examples_last=True)
    names = collection.column_names if shape[0] == shape[-1] else ()
    note = f"The examples of {collection.path} are taken to lie along its last axis."
    return replace(turned, column_names=names).noting(note)


def with_names_of(collection: Collection, schema: Schema) -> Collection:
    """Gives columns the source's spelling, and a spectrum the source's grid."""
    if not schema.names or not collection.feature_names:
        return collection
    if collection.kind == "table":
        columns.check_not_transposed(collection.content, schema.names)
    own = collection.feature_names
    names = grids.respelled(own, schema.names)
    if names != own and collection.kind == "table":
        collection = replace(collection, content=replace(collection.content, names=names))
    elif names != own:
        collection = replace(collection, column_names=names)
    if set(map(fold, schema.names)) <= set(map(fold, names)):
        return collection
    return _on_grid(collection, schema.names)


def arranged(collection: Collection, schema: Schema) -> Collection:
    """A table or a matrix, as the source is. A matrix gets the source's columns, in its order."""
    if not schema.names or not collection.feature_names:
        return collection
    if not schema.is_matrix:
        return as_table(collection)
    if collection.kind == "table":
        x = columns.to_matrix(collection.content, [{"name": name} for name in schema.names])
        return replace(collection, kind="vectors", content=x, column_names=tuple(schema.names))
    own = collection.column_names
    places = {fold(name): place for place, name in enumerate(own)}
    order = [places.get(fold(name), -1) for name in schema.names]
    if order == list(range(len(own))):
        return collection
    if max(order) < 0 and len(order) == len(own):
        warning = (
            f"{collection.path} names its columns {some_of(own, 3)}, and the source "
            f"{some_of(schema.names, 3)}. No name is shared, so they are matched by position."
        )
        return replace(collection, warnings=(*collection.warnings, warning))
    columns.check_present(collection.path, own, schema.names)
    given = collection.content
    content = (
        SparseRows(given.matrix[:, order]) if isinstance(given, SparseRows) else given[:, order]
    )
    note = f"The columns of {collection.path} are matched with the source's by name."
    return replace(collection, content=content, column_names=tuple(schema.names)).noting(note)


def as_table(collection: Collection) -> Collection:
    """A matrix as a table, with numbered columns unless they have names."""
    if collection.kind != "vectors":
        return collection
    x = take(collection.content, np.arange(len(collection)))
    names = collection.column_names or tuple(f"column {i + 1}" for i in range(x.shape[1]))
    table = Table(collection.path, names, tuple(map(pa.array, x.T)))
    return replace(collection, kind="table", content=table, column_names=())


def lacking(names: Sequence[str], others: Sequence[Collection]) -> list[str]:
    """The names that one of the others lacks. Those without names lack none."""
    theirs = [set(map(fold, one.feature_names)) for one in others if one.feature_names]
    return [name for name in names if name and any(fold(name) not in own for own in theirs)]


def _fit(example: tuple[int, ...], wanted: tuple[int, ...]) -> int:
    """How well a shape suits an example. Images may differ in size, and signals in axes' order."""
    if sorted(size for size in example if size > 1) == sorted(size for size in wanted if size > 1):
        return 2
    if len(example) == 3:
        return int(example[-1] in (1, 3, 4) or example[0] in (1, 3, 4))
    return int(len(example) == 2 and example[0] == example[1])


def _on_grid(collection: Collection, names: Sequence[str]) -> Collection:
    own, wanted = grids.find_grid(collection.feature_names), grids.find_grid(names)
    if own is None or wanted is None or not grids.are_different(own, wanted):
        return collection
    is_covered = grids.covered(own, wanted)
    if is_covered.mean() < 0.5:
        return collection
    table = as_table(collection).content
    x = columns.to_matrix(table, [{"name": name} for name in own.names])
    x = grids.interpolate(x, own.points, wanted.points[is_covered])
    replaced = set(own.names)
    kept = [pair for pair in table.items() if pair[0] not in replaced]
    new_names = [name for name, is_so in zip(wanted.names, is_covered, strict=True) if is_so]
    all_names, values = zip(*kept, *zip(new_names, map(pa.array, x.T), strict=True), strict=True)
    table = replace(table, names=all_names, columns=values, first_row=())
    note = (
        f"The grids differ: {collection.path} has {own.describe()}, and the source "
        f"{wanted.describe()}. It is interpolated linearly onto the source's grid."
    )
    return replace(collection, kind="table", content=table, column_names=()).noting(note)
