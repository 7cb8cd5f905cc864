"""What training is given: examples of two domains, and how they were prepared."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from artn_jax.data.images import ImageStream

Inputs = np.ndarray | ImageStream


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: np.ndarray  # Class numbers. Evaluation skips an example whose label is -1.

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Task:
    """`target` has no labels, so that nothing which trains can see them."""

    source: Examples
    target: Inputs
    source_test: Examples | None
    target_test: Examples | None
    classes: tuple[str, ...]
    # What a saved model needs to prepare new inputs: its settings, and any fitted arrays.
    preprocessing: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
