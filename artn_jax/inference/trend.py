"""The linear part of a model that predicts a number. Its network learns only what this leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CLIP = 10  # Deviations.
_BLOCK = 4_000_000  # Values that are standardized at once.


@dataclass(frozen=True)
class Trend:
    """`clip((x - centre) * gain, -10, 10) @ slopes + intercept`, where a gap counts as 0."""

    centre: np.ndarray
    gain: np.ndarray
    slopes: np.ndarray
    intercept: np.ndarray  # Without axes.

    @classmethod
    def of(cls, *parts: Any) -> "Trend":
        return cls(*(np.asarray(part, np.float32) for part in parts))

    def apply(self, x: Any) -> Any:
        """In float32, for a NumPy or a JAX array of `[n, width]`."""
        return standardize(x, self.centre, self.gain) @ self.slopes + self.intercept

    def predict(self, x: np.ndarray) -> np.ndarray:
        """`apply`, in bounded memory."""
        size = max(_BLOCK // x.shape[1], 1)
        return np.concatenate([self.apply(x[at : at + size]) for at in range(0, len(x), size)])


def standardize(x: Any, centre: np.ndarray, gain: np.ndarray) -> Any:
    xp = x.__array_namespace__()
    x = x.astype(xp.float32)
    return xp.clip(xp.where(x != x, 0, x - centre) * gain, -_CLIP, _CLIP)
