"""Scalers for word counts, table columns and a backbone's features. Fitting uses no labels.

A scaler is part of the saved model, so `apply` takes a NumPy or a JAX array.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

# Counts and features are scaled to this length, so that one learning rate suits them all.
LENGTH = 10.0


@dataclass(frozen=True)
class Scaler:
    """Every field is an array, and is saved with the weights."""

    name: ClassVar[str]  # In `model.json`.

    def apply(self, x: Any) -> Any:
        """`[n, width]` values, with NaN for a gap, as the network takes them."""
        raise NotImplementedError

    def typical_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Random values in the range that it was fitted to, for checking an export."""
        return rng.random(shape)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


@dataclass(frozen=True)
class Standardizer(Scaler):
    """For measurements and categories."""

    name = "standardize"
    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, source: np.ndarray, numeric: np.ndarray) -> Self:
        """Standardizes numeric columns. The others mark categories, and are only centred."""
        known = np.ma.masked_invalid(source)
        mean, deviation = known.mean(0, np.float64).filled(0), known.std(0, np.float64).filled(0)
        varies = deviation > 1e-7 * np.abs(mean)
        gain = np.where(numeric, 1 / np.where(varies, deviation, 1), 2) * varies
        return cls(mean.astype(np.float32), gain.astype(np.float32))

    def apply(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        x = x.astype(xp.float32)
        # An empty cell takes the column's mean, and an outlier cannot swamp the other columns.
        return xp.clip(xp.where(x != x, 0, x - self.mean) * self.gain, -8, 8)

    def typical_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        x = self.mean + rng.normal(size=shape) / np.where(self.gain, self.gain, 1)
        x[-1, 0] = np.nan
        return np.asarray(x)


@dataclass(frozen=True)
class TfIdf(Scaler):
    """For word counts: sublinear tf-idf, at a fixed length."""

    name = "tfidf"
    idf: np.ndarray

    @classmethod
    def fit(cls, source: np.ndarray, target: np.ndarray, discount: bool = False) -> Self:
        """Takes document frequencies from both domains.

        `discount` lowers the weight of words that the target uses less. A model that leans on them
        finds them missing, and so favours one class; but the discount also hides a class shift.
        """
        ours, theirs = (np.count_nonzero(x, axis=0) / len(x) for x in (source, target))
        idf = 1 - np.log((ours + theirs) / 2 + 1 / (len(source) + len(target)))
        if discount:
            idf *= np.minimum((theirs + 1e-3) / (ours + 1e-3), 1)
        return cls(idf.astype(np.float32))

    def apply(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        x = x.astype(xp.float32)
        x = xp.where(x > 0, x, 0)
        return _at_fixed_length((xp.log(xp.maximum(x, 1)) + xp.minimum(x, 1)) * self.idf)

    def typical_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.poisson(0.1, shape).astype(float)


@dataclass(frozen=True)
class Centring(Scaler):
    """For another network's features: centred, and at a fixed length."""

    name = "centre"
    centre: np.ndarray

    @classmethod
    def fit(cls, source: np.ndarray) -> Self:
        """Removes the direction that all examples share. The target's would follow its classes."""
        return cls(source.mean(0))

    def apply(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        x = x.astype(xp.float32)
        return _at_fixed_length(xp.where(x != x, 0, x) - self.centre)


SCALERS: dict[str, type[Scaler]] = {
    scaler.name: scaler for scaler in (Standardizer, TfIdf, Centring)
}


def _at_fixed_length(x: Any) -> Any:
    xp = x.__array_namespace__()
    return x * (LENGTH / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True) + 1e-12))
