"""What training is given: examples of two domains, and how they were prepared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Scaler
from artn_jax.errors import ArtnError


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: np.ndarray  # Class numbers. Evaluation skips an example whose label is -1.
    weights: np.ndarray | None = None  # Of each source example in the loss, with a mean of 1.

    def __len__(self) -> int:
        return len(self.labels)


Labelled = Examples | tuple[Any, Any]


@dataclass(frozen=True, init=False)
class Task:
    """Labelled source examples and unlabelled target examples, as arrays of any shape.

    Bytes are taken for pixels and divided by 255. Other numbers are used as they are.

    Args:
        source: `(inputs, labels)`. The labels are class numbers, counted from 0.
        target: The target's inputs. They have no labels, so nothing that trains can see any.
        source_test: `(inputs, labels)` that only score the model on the source.
        target_test: `(inputs, labels)` that only score it on the target.
        classes: The name of each class. The default is its number.

    Example:
        >>> x = np.ones((4, 30, 2))
        >>> Task((x, [0, 1, 1, 0]), x + 1).classes
        ('0', '1')
    """

    source: Examples
    target: Inputs
    source_test: Examples | None
    target_test: Examples | None
    classes: tuple[str, ...]
    preprocessor: Preprocessor  # How a saved model turns files into such inputs.
    scaler: Scaler | None  # What was applied to these vectors, and a saved model must apply.
    soft_labels: np.ndarray | None  # `[targets, classes]` guesses, for a method that follows them.

    def __init__(
        self,
        source: Labelled,
        target: Any,
        source_test: Labelled | None = None,
        target_test: Labelled | None = None,
        classes: Sequence[str] = (),
        preprocessor: Preprocessor | None = None,
        scaler: Scaler | None = None,
        soft_labels: np.ndarray | None = None,
    ) -> None:
        source = _as_examples("source", source)
        if not len(classes):
            classes = [str(number) for number in range(source.labels.max() + 1)]
        fields = {
            "source": source,
            "target": _as_inputs("target", target),
            "source_test": _as_examples("source_test", source_test) if source_test else None,
            "target_test": _as_examples("target_test", target_test) if target_test else None,
            "classes": tuple(classes),
            "preprocessor": preprocessor or Preprocessor(),
            "scaler": scaler,
            "soft_labels": soft_labels,
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)  # The record is frozen.
        self._check()

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.source.inputs.shape[1:])

    def _check(self) -> None:
        if len(self.classes) < 2:
            raise ArtnError("The source has only one class. It needs at least two.")
        if self.source.labels.min() < 0:
            raise ArtnError("The source has a negative label. Number the classes from 0.")
        shapes = {"target": self.target.shape[1:]}
        for name in ("source", "source_test", "target_test"):
            if examples := getattr(self, name):
                shapes[name] = examples.inputs.shape[1:]
                if examples.labels.max() >= len(self.classes):
                    raise ArtnError(
                        f"{name} has the label {examples.labels.max()}, but there are "
                        f"{len(self.classes)} classes. Number them from 0."
                    )
        for name, shape in shapes.items():
            if shape != self.input_shape:
                raise ArtnError(
                    f"An example of {name} has the shape {shape}, and one of the source has "
                    f"{self.input_shape}. Make them match."
                )


def _as_inputs(name: str, given: Any) -> Inputs:
    inputs: Inputs = given if hasattr(given, "digest") else np.asarray(given)
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "biuf":
        raise ArtnError(f"The inputs of {name} are of type {inputs.dtype}. Give numbers.")
    if len(inputs.shape) < 2 or not len(inputs):
        raise ArtnError(
            f"The inputs of {name} have the shape {inputs.shape}. "
            "Give one or more examples, along the first of at least two axes."
        )
    return inputs


def _as_examples(name: str, given: Labelled) -> Examples:
    if isinstance(given, Examples):
        return given
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ArtnError(f"{name} must be a pair. Give (inputs, labels).")
    inputs, labels = _as_inputs(name, given[0]), np.asarray(given[1])
    if labels.shape != (len(inputs),) or labels.dtype.kind not in "biu":
        raise ArtnError(
            f"{name} has {len(inputs)} examples, and {labels.dtype} labels of shape "
            f"{labels.shape}. Give one whole number for each example."
        )
    return Examples(inputs, labels.astype(np.int32))
