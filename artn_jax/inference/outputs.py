"""What a model predicts, a class or a number: from its last layer to the columns that users get.

The methods that compute take NumPy or JAX arrays, so that every export has them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np

from artn_jax.data.quantity import Quantity
from artn_jax.errors import some_of

Columns: TypeAlias = dict[str, Iterable[object]]


@dataclass(frozen=True)
class OperatingPoint:
    """One class is the answer whenever its probability reaches a threshold."""

    positive: int
    threshold: float | None = None  # With None, the likeliest class is the answer, as usual.
    recall: float | None = None  # What the threshold was chosen to reach, if it was not given.

    def costs(self, labels: np.ndarray) -> np.ndarray:
        """Of a mistake on each example, if the threshold is where two mistakes cost the same."""
        threshold = 0.5 if self.threshold is None else self.threshold
        return np.where(labels == self.positive, 2 * (1 - threshold), 2 * threshold)


def decide(probabilities: Any, point: OperatingPoint | None) -> Any:
    """Each example's class number."""
    if point is None or point.threshold is None:
        return probabilities.argmax(1)
    xp = probabilities.__array_namespace__()
    reaches = _column(probabilities, point.positive)[:, None] >= point.threshold
    is_positive = np.arange(probabilities.shape[1]) == point.positive
    return xp.where(is_positive, xp.where(reaches, 2.0, -1.0), probabilities).argmax(1)


def _column(x: Any, place: int) -> Any:
    """`x[:, place]`, in operations that ONNX has for a batch of any size."""
    return x.__array_namespace__().where(np.arange(x.shape[1]) == place, x, 0).sum(1)


@dataclass(frozen=True)
class Classes:
    """The outputs are each class's probability."""

    names: tuple[Any, ...]
    point: OperatingPoint | None = None
    is_number: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return len(self.names)

    def from_logits(self, logits: Any) -> Any:
        return jax.nn.softmax(logits)

    def columns(self, outputs: np.ndarray, as_text: Callable[[object], str]) -> Columns:
        names, best = list(map(as_text, self.names)), decide(outputs, self.point)
        confidence = outputs[np.arange(len(best)), best]
        return {
            "label": (names[number] for number in best.tolist()),
            "confidence": (f"{x:.4f}" for x in confidence.tolist()),
        }

    def exported(self, outputs: Any) -> dict[str, Any]:
        """The probabilities, and the class's number if those alone do not give it."""
        if self.point is None or self.point.threshold is None:
            return {"probabilities": outputs}
        return {"probabilities": outputs, "class": decide(outputs, self.point)}

    def notes(self) -> dict[str, Any]:
        """What an ONNX file says of its outputs."""
        if self.point is None:
            return {"classes": self.names}
        positive = self.names[self.point.positive]
        return {"classes": self.names, "positive": positive, "threshold": self.point.threshold}

    def describe(self) -> str:
        text = f"The classes are {some_of(self.names)}."
        if self.point is None or self.point.threshold is None:
            return text
        name, threshold = self.names[self.point.positive], self.point.threshold
        return f"{text} The answer is '{name}' from a probability of {threshold:.4g} on."

    def caveat(self) -> str | None:
        return None


@dataclass(frozen=True)
class Interval:
    """Meant to hold the truth 9 times in 10."""

    half_width: float  # In the quantity's encoded units.
    is_from_target: bool  # Or else it rests on the source's errors.


@dataclass(frozen=True)
class Number:
    """The outputs are the value and, if the model has an interval, its two ends."""

    quantity: Quantity
    interval: Interval | None = None
    is_number: ClassVar[bool] = True

    @property
    def width(self) -> int:
        return 3 if self.interval else 1

    def from_logits(self, logits: Any) -> Any:
        steps = [0, -self.interval.half_width, self.interval.half_width] if self.interval else [0]
        return self.quantity.decode(logits + np.array(steps, np.float32))

    def columns(self, outputs: np.ndarray, as_text: Callable[[object], str]) -> Columns:
        cells = [map("{:.8g}".format, column.tolist()) for column in outputs.T]
        empty = [""] * len(outputs)
        return dict(zip(("value", "low", "high"), [*cells, empty, empty], strict=False))

    def exported(self, outputs: Any) -> dict[str, Any]:
        names = ("value", "low", "high")[: outputs.shape[1]]
        return {name: _column(outputs, place) for place, name in enumerate(names)}

    def notes(self) -> dict[str, Any]:
        return {"interval": self.describe()}

    def describe(self) -> str:
        if self.interval is None:
            return "The model has no interval."
        return self.caveat() or "low and high are a 90% interval, from errors on the target."

    def caveat(self) -> str | None:
        if self.interval is None or self.interval.is_from_target:
            return None
        return (
            "low and high rest on the errors in the source. On the target they may hold far less "
            "often than 9 times in 10."
        )


Output: TypeAlias = Classes | Number
