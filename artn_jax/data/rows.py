"""A network's inputs: an array, or rows that are produced when they are asked for."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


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


Inputs = np.ndarray | Rows


def take(inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    return inputs[rows] if isinstance(inputs, np.ndarray) else inputs.take(rows)


def select(inputs: Inputs, rows: np.ndarray) -> Inputs:
    return inputs[rows] if isinstance(inputs, np.ndarray) else inputs.select(rows)


def sample_rows(count: int, limit: int) -> np.ndarray:
    """At most `limit` row numbers, in order, and the same on every call."""
    return np.sort(np.random.default_rng(0).permutation(count)[:limit])
