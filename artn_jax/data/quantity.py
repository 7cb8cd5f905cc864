"""The number that a regression model predicts, and the scale on which a network learns it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax.errors import ArtnError

_TAIL = 0.02  # Of the values at each end. They may be wild, and say nothing about the scale.
_REACH = 2  # Widths of the rest. For normal values, the fence is then 10 deviations out.
_LONG_TAIL = 20  # How many times the median size the largest values are, in a long tail.
_LARGEST = 30  # Deviations. No encoded label is larger,
_LARGEST_EXPONENT = 80  # and no exponential overflows float32.


@dataclass(frozen=True)
class Quantity:
    """A label `y` is encoded as `(y - mean) / deviation`, or with `asinh(y / knee)` for `y`.

    `asinh` is a straight line up to the knee and a logarithm beyond it, for either sign.

    Example:
        >>> quantity = Quantity.fit([10.0, 20.0])
        >>> quantity.encode([20.0]).tolist(), quantity.decode(np.array([-1.0])).tolist()
        ([1.0], [10.0])
    """

    mean: float
    deviation: float
    knee: float = 0.0  # 0 for no asinh.

    @classmethod
    def fit(cls, values: Any) -> "Quantity":
        """NaN is no value. The knee is for values that span orders of magnitude."""
        y = np.asarray(values, np.float64)
        y = np.sort(y[np.isfinite(y)])
        if not len(y) or y[0] == y[-1]:
            raise ArtnError("The labels have only one value. Regression needs at least two.")
        cut = int(np.ceil(_TAIL * len(y))) * (len(y) >= 10)
        sizes = np.sort(np.abs(y))
        usual = float(np.median(sizes[sizes > 0]))
        knee = usual if sizes[-1 - cut] > _LONG_TAIL * usual else 0.0
        y = np.arcsinh(y / knee) if knee else y
        low, high = y[cut], y[-1 - cut]
        if high > low:
            y = y[(y >= low - _REACH * (high - low)) & (y <= high + _REACH * (high - low))]
        return cls(float(y.mean()), float(y.std()), knee)

    def encode(self, values: Any) -> np.ndarray:
        """As float32. NaN stays NaN, and a wild value is drawn in to 30 deviations."""
        y = np.asarray(values, np.float64)
        y = np.arcsinh(y / self.knee) if self.knee else y
        return np.asarray(
            np.clip((y - self.mean) / self.deviation, -_LARGEST, _LARGEST), np.float32
        )

    def decode(self, z: Any) -> Any:
        """In the user's units, for a NumPy or a JAX array, in that array's precision."""
        y = z * self.deviation + self.mean
        if not self.knee:
            return y
        xp = y.__array_namespace__()
        y = xp.clip(y, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        return (xp.exp(y) + xp.exp(y * -1.0) * -1.0) * (self.knee / 2)
