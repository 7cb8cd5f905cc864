"""What training is given: examples of two domains, and how they were prepared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.quantity import Quantity
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Scaler
from artn_jax.errors import ArtnError

_ONE_OUTPUT = ("value",)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    # Class numbers, or values in the user's units. Evaluation skips a class of -1 and a NaN.
    labels: np.ndarray
    weights: np.ndarray | None = None  # Of each source example in the loss, with a mean of 1.

    def __len__(self) -> int:
        return len(self.labels)


Labelled = Examples | tuple[Any, Any]


@dataclass(frozen=True, init=False)
class Task:
    """Labelled source examples and unlabelled target examples, as arrays of any shape.

    Bytes are taken for pixels and divided by 255. Other numbers are used as they are.

    Args:
        source: `(inputs, labels)`. The labels are class numbers, counted from 0, or values.
        target: The target's inputs. They have no labels, so nothing that trains can see any.
        source_test: `(inputs, labels)` that only score the model on the source.
        target_test: `(inputs, labels)` that only score it on the target.
        classes: The name of each class. The default is its number.
        regression: Whether the labels are values to predict. By default they are if they are
            floats, and not all whole numbers. In a test set, NaN is then no label.
        quantity: The scale on which such values are learned. The default is fitted to the source.

    Example:
        >>> x = np.ones((4, 30, 2))
        >>> Task((x, [0, 1, 1, 0]), x + 1).classes
        ('0', '1')
        >>> Task((x, [0.5, 1.5, 1.5, 0.5]), x + 1).quantity
        Quantity(mean=1.0, deviation=0.5, knee=0.0)
    """

    source: Examples
    target: Inputs
    source_test: Examples | None
    target_test: Examples | None
    classes: tuple[str, ...]
    preprocessor: Preprocessor  # How a saved model turns files into such inputs.
    scaler: Scaler | None  # What was applied to these vectors, and a saved model must apply.
    # `[targets, classes]` guesses, for a method that follows them. Values are already encoded.
    soft_labels: np.ndarray | None
    quantity: Quantity | None  # None for classes. With it, the only "class" is the one output.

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
        quantity: Quantity | None = None,
        *,
        regression: bool | None = None,
    ) -> None:
        if regression is False:
            quantity = None
        elif quantity is not None or tuple(classes) == _ONE_OUTPUT:
            regression = True
        source = _as_examples("source", source, regression, bool(len(classes)))
        regression = bool(regression) or _are_values(source.labels, bool(len(classes)))
        if regression:
            if not np.isfinite(source.labels).all():
                raise ArtnError("The source has a label that is NaN or infinite. Leave it out.")
            quantity, classes = quantity or Quantity.fit(source.labels), _ONE_OUTPUT
        elif not len(classes):
            classes = [str(number) for number in range(source.labels.max() + 1)]
        fields = {
            "source": source,
            "target": _as_inputs("target", target),
            "source_test": _as_test("source_test", source_test, regression),
            "target_test": _as_test("target_test", target_test, regression),
            "classes": tuple(classes),
            "preprocessor": preprocessor or Preprocessor(),
            "scaler": scaler,
            "soft_labels": soft_labels,
            "quantity": quantity,
        }
        for name, value in fields.items():
            object.__setattr__(self, name, value)  # The record is frozen.
        self._check()

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.source.inputs.shape[1:])

    @property
    def encoded_source(self) -> Examples:
        """The source as the step takes it: with class numbers, or with standardized values."""
        if self.quantity is None:
            return self.source
        return replace(self.source, labels=self.quantity.encode(self.source.labels))

    def _check(self) -> None:
        has_classes = self.quantity is None
        if has_classes and len(self.classes) < 2:
            raise ArtnError("The source has only one class. It needs at least two.")
        if has_classes and self.source.labels.min() < 0:
            raise ArtnError("The source has a negative label. Number the classes from 0.")
        shapes = {"target": self.target.shape[1:]}
        for name in ("source", "source_test", "target_test"):
            if examples := getattr(self, name):
                shapes[name] = examples.inputs.shape[1:]
                if has_classes and examples.labels.max() >= len(self.classes):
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


def _are_values(labels: np.ndarray, has_classes: bool) -> bool:
    is_float = labels.dtype.kind == "f" and not has_classes
    return is_float and bool(np.any(labels != np.rint(labels)))


def _as_test(name: str, given: Labelled | None, regression: bool) -> Examples | None:
    return _as_examples(name, given, regression) if given else None


def _as_examples(
    name: str, given: Labelled, regression: bool | None, has_classes: bool = False
) -> Examples:
    if isinstance(given, Examples):
        return replace(given, labels=np.asarray(given.labels, np.float64)) if regression else given
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ArtnError(f"{name} must be a pair. Give (inputs, labels).")
    inputs, labels = _as_inputs(name, given[0]), np.asarray(given[1])
    if regression is None:
        regression = _are_values(labels, has_classes)
    if labels.shape != (len(inputs),) or labels.dtype.kind not in ("biuf" if regression else "biu"):
        fix = "Give one whole number for each example, as an integer, or set regression=True."
        raise ArtnError(
            f"{name} has {len(inputs)} examples, and {labels.dtype} labels of shape "
            f"{labels.shape}. {'Give one number for each example.' if regression else fix}"
        )
    return Examples(inputs, labels.astype(np.float64 if regression else np.int32))
