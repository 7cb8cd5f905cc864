"""Tables and matrices, which hold measurements, word counts or another network's features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from artn_jax import tuned
from artn_jax.data import rows
from artn_jax.data.modalities.modality import Fitted, Modality, Request
from artn_jax.data.preprocessor import Preprocessor, UserColumn, batch_shape
from artn_jax.data.readers.formats import matrices, svmlight
from artn_jax.data.readers.formats.offsets import large_offsets
from artn_jax.data.readers.meaning import columns
from artn_jax.data.readers.meaning.collection import Collection, check_kind
from artn_jax.data.readers.meaning.schema import Column, Schema
from artn_jax.data.readers.meaning.survey import numeric_hint
from artn_jax.data.representations import better_discriminants
from artn_jax.data.rows import Inputs, SparseRows
from artn_jax.data.scalers import Centring, Scaler, Standardizer, TfIdf
from artn_jax.data.vector_kinds import are_whole_numbers, find_vector_kind
from artn_jax.errors import ArtnError, some_of

LARGEST_DENSE = 30_000_000  # Values. A larger sparse matrix stays sparse, and trains slower.
_AS_THEY_ARE = "the values as they are, with NaN where one is missing"


@dataclass(frozen=True, kw_only=True)
class Columns(Preprocessor):
    """For a table, whose columns are matched by name."""

    kind = "table"
    columns: list[Column]
    header: tuple[str, ...] = ()  # The source's, for a file that has none.

    def schema(self) -> Schema:
        names = [column["name"] for column in self.columns]
        return replace(super().schema(), header=self.header, names=names, columns=self.columns)

    def inputs(self, collection: Collection) -> np.ndarray:
        check_kind(collection, self.kind)
        return columns.to_matrix(collection.content, self.columns)

    def describe_input(self, shape: tuple[int, ...]) -> str:
        text = f"float32 {batch_shape(shape)}: {_AS_THEY_ARE}"
        if any("offset" in column for column in self.columns):
            text += ". Where a column's name ends in `minus N`, take N off first, in 64 bits"
        if any("categories" in column for column in self.columns):
            text += (
                ". A column name=category is 1 where the cell is that, in any letter case, and "
                "else 0. For an empty cell or a new category they are all 0, and never NaN"
            )
        return text

    def input_names(self) -> list[str]:
        return columns.feature_names(self.columns)

    def user_columns(self, inputs: Inputs) -> list[UserColumn]:
        return last_columns(np.asarray(inputs), self.columns)


def last_columns(x: np.ndarray, described: Sequence[Column]) -> list[UserColumn]:
    """Undoes `columns.to_matrix`, whose result is at the end of `x`."""
    found, start = [], -len(columns.numeric_mask(described))
    for column in described:
        categories = column.get("categories", ())
        place = slice(start, start + (len(categories) or 1) or None)
        cells, start = x[:, place], start + (len(categories) or 1)
        values = np.where(cells.any(1), cells.argmax(1), np.nan) if categories else cells[:, 0]
        name = column["name"] + (f" ({column['part']})" if "part" in column else "")
        found.append(UserColumn(name, values, categories, place))
    return found


@dataclass(frozen=True, kw_only=True)
class Matrix(Preprocessor):
    """For a matrix, whose columns are matched by position, unless both files name them."""

    kind = "vectors"
    width: int = 0
    first_index: int | None = 0  # That of the svmlight files that it was fitted to, if any.
    names: tuple[str, ...] = ()  # Of the columns, if the source's file had them.
    offsets: Sequence[float] = ()  # Taken off the columns to keep their precision, if any needs it.

    def schema(self) -> Schema:
        return replace(super().schema(), names=self.names, is_matrix=True, shape=(self.width,))

    def input_names(self) -> list[str] | None:
        return list(self.names) or None

    def user_columns(self, inputs: Inputs) -> list[UserColumn]:
        if not isinstance(inputs, np.ndarray):
            return []
        names = self.names or [f"column {place}" for place in range(self.width)]
        return last_columns(inputs, [{"name": name} for name in names])

    def inputs(self, collection: Collection) -> Inputs:
        x = self._aligned(collection)
        return rows.take(x, np.arange(len(x))) if _is_small(x) else x

    def check(self, x: Any, shape: tuple[int, ...]) -> Inputs:
        return super().check(matrices.as_content("X", x) if sparse.issparse(x) else x, shape)

    def check_description(self, shape: tuple[int, ...]) -> None:
        super().check_description(shape)
        if (self.width,) != shape or self.first_index not in (0, 1, None):
            raise ValueError(f"its width or first index does not suit the shape {shape}")

    def describe_input(self, shape: tuple[int, ...]) -> str:
        text = f"float32 {batch_shape(shape)}: {_AS_THEY_ARE}"
        if self.offsets:
            text += ". Take preprocessing.offsets in model.json off the columns first, in 64 bits"
        return text + (". The first column is svmlight's index 1" if self.first_index else "")

    def _aligned(self, collection: Collection) -> np.ndarray | SparseRows:
        check_kind(collection, self.kind)
        x: np.ndarray | SparseRows = collection.content
        if collection.svmlight:
            first = svmlight.first_index(collection.content.matrix, self.width, self.first_index)
            return SparseRows(svmlight.aligned(collection.content.matrix, first, self.width))
        if x.shape[1] != self.width:
            is_transposed = len(x) == self.width
            fix = "It seems transposed: save it with a row for each example."
            raise ArtnError(
                f"{collection.path} has {x.shape[1]} columns, and the source has {self.width}. "
                + (fix if is_transposed else "Make them match.")
            )
        if self.offsets:
            return np.asarray(rows.take(x, np.arange(len(x))) - np.array(self.offsets), np.float32)
        return np.asarray(x, np.float32) if isinstance(x, np.ndarray) else x


def fit(request: Request) -> Fitted:
    if request.keys.get("model.backbone", "mlp") != "mlp":
        raise ArtnError(f"{request.source.path} is a table, which needs mlp. Remove --backbone.")
    preprocessor: Preprocessor
    source: Inputs
    target: Inputs
    notes: list[str] = []
    if request.source.kind == Columns.kind:
        preprocessor = _fit_columns(request)
        source, target = preprocessor.inputs(request.source), preprocessor.inputs(request.target)
        numeric = columns.numeric_mask(request.source.survey.columns)
    else:
        preprocessor, source, target, notes = _fit_matrix(request)
        numeric = np.ones(source.shape[1], bool)

    trained = rows.select(source, request.trained)
    vectors, numeric = find_vector_kind(trained, numeric)
    is_new = not request.source.reading.as_in_format_2
    if is_new and vectors == "embeddings" and are_whole_numbers(trained):
        vectors = "measurements"
    scaler: Scaler
    may_project = (
        is_new and vectors != "counts" and numeric.all() and isinstance(trained, np.ndarray)
    )
    if may_project and (found := better_discriminants(np.asarray(trained), request.labels)):
        vectors, scaler, keys = "measurements", found, tuned.TABLES
        notes.append(
            "The columns vary together, as in a spectrum. The network gets their linear "
            "discriminants, which do far better on held-out source rows."
        )
    elif vectors == "counts":
        scaler = TfIdf.fit(trained, target)
        keys = tuned.COUNTS_PLUS if request.method == "joint_plus" else tuned.COUNTS
    elif vectors == "embeddings":
        scaler, keys = Centring.fit(trained), tuned.head_keys(request.method)
    else:
        scaler, keys = Standardizer.fit(trained, numeric, robust=is_new), tuned.TABLES
    keys = keys | {"model.backbone": "mlp", "data.normalize": "none"}
    notes.append(f"A table of {source.shape[1]:,} {vectors}.")
    return Fitted(
        preprocessor,
        source,
        target,
        keys,
        tuple(notes),
        scaler=scaler,
        vectors=vectors,
        numeric=numeric,
    )


def _fit_columns(request: Request) -> Columns:
    survey = request.source.survey
    if not survey.columns:
        unused = survey.reasons() + [f"{name} (free text)" for name in survey.texts]
        reasons = f" Left out: {some_of(unused)}.{numeric_hint(survey.left_out)}" if unused else ""
        raise ArtnError(f"{request.source.path} has no column of numbers or categories.{reasons}")
    return Columns(columns=survey.columns, header=survey.header, **request.common)


def _fit_matrix(request: Request) -> tuple[Matrix, Inputs, Inputs, list[str]]:
    """Both domains are sparse, or neither is."""
    source, target = request.source, request.target
    check_kind(target, Matrix.kind)
    firsts: list[int | None] = [None, None]
    if source.svmlight and target.svmlight:
        firsts = [*svmlight.first_indices(source.content.matrix, target.content.matrix)]
    else:
        firsts = [
            svmlight.first_index(one.content.matrix, 0, None) if one.svmlight else None
            for one in (source, target)
        ]
    width = max(source.content.shape[1] - (firsts[0] or 0), 1)
    if source.svmlight and not target.svmlight:
        width = max(width, target.content.shape[1])
    both, notes, offsets = [], [], []
    if isinstance(source.content, np.ndarray) and not source.reading.as_in_format_2:
        offsets = large_offsets(source.content).tolist()
    offsets = offsets if any(offsets) and len(offsets) == width else []
    for one, first in zip((source, target), firsts, strict=True):
        both.append(Matrix(width=width, first_index=first, offsets=offsets)._aligned(one))
        if first is not None:
            notes.append(f"The columns of {one.path} count from {first}.")
    first = firsts[0] if firsts[1] is None else firsts[1]
    names = source.column_names
    preprocessor = Matrix(
        width=width, first_index=first, names=names, offsets=offsets, **request.common
    )
    if all(map(_is_small, both)):
        dense = [x if isinstance(x, np.ndarray) else x.matrix.toarray() for x in both]
        return preprocessor, dense[0], dense[1], notes
    return preprocessor, rows.as_sparse(both[0]), rows.as_sparse(both[1]), notes


def _is_small(x: np.ndarray | SparseRows) -> bool:
    """Whether it is dense already, or could be at little cost."""
    if isinstance(x, np.ndarray):
        return True
    return bool(len(x) * x.shape[1] <= max(LARGEST_DENSE, 5 * x.matrix.nnz))


def _accepts(source: Collection) -> bool:
    return source.kind in (Columns.kind, Matrix.kind)


MODALITY = Modality("table", _accepts, fit, (Columns, Matrix))
