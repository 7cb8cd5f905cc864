"""Scalers for word counts, table columns and a backbone's features.

A scaler is part of the saved model, so `apply` takes a NumPy or a JAX array.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from artn_jax.data.outliers import without_wild_values
from artn_jax.data.rows import Inputs, SparseRows, blocks

# Counts and features are scaled to this length, so that one learning rate suits them all.
LENGTH = 10.0


@dataclass(frozen=True)
class Scaler:
    """Every field is an array, and is saved with the weights."""

    name: ClassVar[str]  # In `model.json`.

    def apply(self, x: Any) -> Any:
        """`[n, width]` values, with NaN for a gap, as the network takes them."""
        raise NotImplementedError

    def apply_to(self, inputs: Inputs, rows: np.ndarray | None = None) -> Inputs:
        """`apply`, for some or all rows of any number. Sparse rows stay sparse."""
        if isinstance(inputs, SparseRows):
            return self._apply_to_sparse(inputs if rows is None else inputs.select(rows))
        scaled = np.empty((len(inputs if rows is None else rows), *inputs.shape[1:]), np.float32)
        start = 0
        for block in blocks(inputs, rows):
            scaled[start : start + len(block)] = self.apply(block)
            start += len(block)
        return scaled

    def _apply_to_sparse(self, inputs: SparseRows) -> SparseRows:
        return SparseRows(inputs.matrix, self.apply)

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
    def fit(cls, source: Inputs, numeric: np.ndarray, robust: bool = False) -> Self:
        """Standardizes numeric columns. The others mark categories, and are only centred.

        `robust` leaves wild values out of the mean and the deviation.
        """
        if robust and isinstance(source, np.ndarray):
            source = without_wild_values(source)
        mean, deviation = moments(source)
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
class Softened(Standardizer):
    """Standardizes, and then draws large values in. A shift far past the source still ranks."""

    name = "standardize_asinh"

    def apply(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        x = x.astype(xp.float32)
        return xp.clip(xp.arcsinh(xp.where(x != x, 0, x - self.mean) * self.gain), -8, 8)


@dataclass(frozen=True)
class Discriminants(Standardizer):
    """Standardizes, and keeps only the directions that tell the source's classes apart.

    In a spectrum, changes of the baseline can be far larger than those directions.
    """

    name = "discriminants"
    directions: np.ndarray  # `[width, width]`. They are repeated, so that the width is kept.

    def apply(self, x: Any) -> Any:
        return x.__array_namespace__().arcsinh(super().apply(x) @ self.directions)


@dataclass(frozen=True)
class TfIdf(Scaler):
    """For word counts: sublinear tf-idf, at a fixed length."""

    name = "tfidf"
    idf: np.ndarray

    @classmethod
    def fit(cls, source: Inputs, target: Inputs, discount: bool = False) -> Self:
        """Takes document frequencies from both domains.

        `discount` lowers the weight of words that the target uses less. A model that leans on them
        finds them missing, and so favours one class; but the discount also hides a class shift.
        """
        ours, theirs = (_documents_with_each_word(x) / len(x) for x in (source, target))
        idf = 1 - np.log((ours + theirs) / 2 + 1 / (len(source) + len(target)))
        if discount:
            idf *= np.minimum((theirs + 1e-3) / (ours + 1e-3), 1)
        return cls(idf.astype(np.float32))

    def apply(self, x: Any) -> Any:
        return _at_fixed_length(_sublinear(x) * self.idf)

    def _apply_to_sparse(self, inputs: SparseRows) -> SparseRows:
        x = inputs.matrix.copy()
        x.data = _sublinear(x.data) * self.idf[x.indices]
        gains = LENGTH / np.sqrt(x.multiply(x).sum(1) + 1e-12)
        x.data *= np.repeat(gains, np.diff(x.indptr))
        return SparseRows(x)

    def typical_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.poisson(0.1, shape).astype(float)


@dataclass(frozen=True)
class Centring(Scaler):
    """For another network's features: centred, and at a fixed length."""

    name = "centre"
    centre: np.ndarray

    @classmethod
    def fit(cls, source: Inputs) -> Self:
        """Removes the direction that all examples share. The target's would follow its classes."""
        if isinstance(source, SparseRows):
            return cls(np.nan_to_num(source.matrix.mean(0)).astype(np.float32))
        mean = np.asarray(source).mean(0)
        return cls(moments(source)[0].astype(np.float32) if np.isnan(mean).any() else mean)

    def apply(self, x: Any) -> Any:
        xp = x.__array_namespace__()
        x = x.astype(xp.float32)
        return _at_fixed_length(xp.where(x != x, 0, x) - self.centre)


SCALERS: dict[str, type[Scaler]] = {
    scaler.name: scaler for scaler in (Standardizer, Softened, Discriminants, TfIdf, Centring)
}


def moments(x: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation, without its gaps. An empty column has zeros."""
    counts, sums, squares = np.zeros((3, x.shape[1]))
    for block in blocks(x):
        known = np.isfinite(block)
        counts += known.sum(0)
        sums += np.where(known, block, 0).sum(0, np.float64)
    mean = sums / np.maximum(counts, 1)
    for block in blocks(x):
        gaps = np.where(np.isfinite(block), block - mean, 0)
        squares += np.einsum("ij,ij->j", gaps, gaps)
    return mean, np.sqrt(squares / np.maximum(counts, 1))


def _documents_with_each_word(x: Inputs) -> np.ndarray:
    if isinstance(x, SparseRows):
        return np.bincount(x.matrix.indices[x.matrix.data != 0], minlength=x.shape[1])
    return np.sum([np.count_nonzero(block, axis=0) for block in blocks(x)], axis=0)


def _sublinear(counts: Any) -> Any:
    xp = counts.__array_namespace__()
    x = counts.astype(xp.float32)
    x = xp.where(x > 0, x, 0)
    return xp.log(xp.maximum(x, 1)) + xp.minimum(x, 1)


def _at_fixed_length(x: Any) -> Any:
    xp = x.__array_namespace__()
    return x * (LENGTH / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True) + 1e-12))
