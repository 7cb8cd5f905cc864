"""A network's inputs: an array, or rows that are produced when they are asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import sparse

from artn_jax import files

_VALUES_AT_ONCE = 2_000_000
_MOST_ROWS, _MOST_VALUES = 3000, 10_000_000  # Of a sample that is made dense.


class Rows(Protocol):
    """Inputs that would be too large as one array, such as photographs or sparse counts."""

    def __len__(self) -> int: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def digest(self) -> str:
        """It changes when the content does."""

    def take(
        self, rows: np.ndarray, rngs: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        """Some rows as an array. Training passes a generator for each, for random crops."""

    def select(self, rows: np.ndarray) -> "Rows":
        """Some rows, still unread."""


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A sparse matrix of float32, of which only a batch is ever dense."""

    matrix: sparse.csr_array
    then: Callable[[np.ndarray], np.ndarray] | None = None  # It is applied to each batch.

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.matrix.shape))

    @property
    def digest(self) -> str:
        x = self.matrix
        parts = x.indptr.astype(np.int64), x.indices.astype(np.int64), x.data
        return files.digest([str(self.shape), *parts, self.take(np.arange(min(len(self), 1)))])

    def take(
        self, rows: np.ndarray, rngs: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        batch: np.ndarray = self.matrix[rows].toarray()
        return self.then(batch) if self.then else batch

    def select(self, rows: np.ndarray) -> "SparseRows":
        return replace(self, matrix=self.matrix[rows])


Inputs = np.ndarray | Rows


def content_of(inputs: Inputs) -> np.ndarray | str:
    """What `files.digest` takes for these rows."""
    return np.ascontiguousarray(inputs) if isinstance(inputs, np.ndarray) else inputs.digest


def as_matrix(inputs: Inputs) -> np.ndarray | sparse.csr_array:
    """Vectors for code that takes either kind of matrix. Sparse ones must not be scaled lazily."""
    if isinstance(inputs, SparseRows) and inputs.then is None:
        return inputs.matrix
    return inputs if isinstance(inputs, np.ndarray) else inputs.take(np.arange(len(inputs)))


def as_sparse(inputs: np.ndarray | SparseRows) -> SparseRows:
    return inputs if isinstance(inputs, SparseRows) else SparseRows(sparse.csr_array(inputs))


def blocks(inputs: Inputs, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """The rows, dense, a few megabytes at a time."""
    size = max(_VALUES_AT_ONCE // max(int(np.prod(inputs.shape[1:])), 1), 1)
    rows = np.arange(len(inputs)) if rows is None else rows
    for start in range(0, len(rows), size):
        yield take(inputs, rows[start : start + size])


def take(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    return inputs[rows] if isinstance(inputs, np.ndarray) else inputs.take(rows)


def select(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return inputs[rows] if isinstance(inputs, np.ndarray) else inputs.select(rows)


def most_rows(x: Inputs | sparse.csr_array) -> int:
    """How many of these rows are worth making dense."""
    return int(np.clip(_MOST_VALUES // np.prod(x.shape[1:]), 100, _MOST_ROWS))


def sample_rows(count: int, limit: int) -> np.ndarray:
    """At most `limit` row numbers, in order, and the same on every call."""
    return np.sort(np.random.default_rng(0).permutation(count)[:limit])


def joined(first: Inputs, second: Inputs) -> Inputs:
    """The rows of the first, and then those of the second."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.concatenate([first, second])
    return _Joined(first, second, np.arange(len(first) + len(second)))


@dataclass(frozen=True)
class _Joined:
    """Two sets of rows that are read on demand, as one."""

    first: Inputs
    second: Inputs
    places: np.ndarray  # Counted through the first, and on through the second.

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.first.shape[1:])

    @property
    def digest(self) -> str:
        return files.digest([content_of(self.first), content_of(self.second), self.places])

    def take(
        self, rows: np.ndarray, rngs: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        examples = []
        for index, place in enumerate(self.places[rows]):
            part, row = self.first, np.array([place])
            if place >= len(self.first):
                part, row = self.second, row - len(self.first)
            rng = None if rngs is None else [rngs[index]]
            examples.append(part[row] if isinstance(part, np.ndarray) else part.take(row, rng))
        return np.concatenate(examples)

    def select(self, rows: np.ndarray) -> "_Joined":
        return replace(self, places=self.places[rows])
