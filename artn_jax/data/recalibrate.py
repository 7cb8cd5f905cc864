"""Undoes a change of unit or zero point in a table's columns, without target labels.

Standardizing each domain would do it, but a column's mean also moves when the classes' shares do.
So the shares are estimated along with each column's offset and scale, under a Gaussian model of
each source class, and a column is changed only if no mixture of those classes explains it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from artn_jax.data.scalers import Standardizer

_MOST_ROWS = 3000
_MOST_COLUMNS = 512  # The class model uses this many, those that tell the classes apart best.
_ROUNDS = 15
_PRICE = 0.1  # Of changing a column, in log likelihood for each row.


@dataclass(frozen=True)
class _Classes:
    """Means and variances of every column by class, and a covariance shared by the classes."""

    shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    used: np.ndarray
    whitener: np.ndarray
    rows: int
    tails: np.ndarray  # How much rare large values widen the error of a column's deviation.

    def posterior(self, x: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
        """The class shares that `x` implies, and its mean log likelihood."""
        a, b = x[:, self.used] @ self.whitener, self.means[:, self.used] @ self.whitener
        scores = a @ b.T - (b * b).sum(1) / 2 + np.log(shares + 1e-6)
        total = logsumexp(scores, axis=1, keepdims=True)
        return np.exp(scores - total).mean(0), float(total.mean() - (a * a).sum(1).mean() / 2)


def recalibrate(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    scaler: Standardizer,
    numeric: np.ndarray,
) -> tuple[Standardizer, np.ndarray]:
    """The target's version of the source's scaler, and which columns differ."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(source))[: 5 * _MOST_ROWS]
    source, labels = source[rows], labels[rows]
    target = target[rng.permutation(len(target))[:_MOST_ROWS]]
    source, target = ((x.astype(float) - scaler.mean) * scaler.gain for x in (source, target))
    classes = _fit_classes(np.nan_to_num(source), labels)
    known = np.ma.masked_invalid(target)
    seen = known.mean(0).filled(0), known.std(0).filled(0), known.count(0)
    free = numeric & (scaler.gain > 0) & (seen[2] >= 10)

    def solve(shares: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        for _ in range(_ROUNDS):
            scale, offset = _corrections(classes, shares, *seen, free)
            shares, fit = classes.posterior(np.nan_to_num(target * scale + offset), shares)
        # One class moved onto another fits as well as it does unmoved, so changes have a price.
        price = _PRICE * np.count_nonzero(offset[classes.used])
        return fit + np.log(scale[classes.used]).sum() - price, scale, offset

    # One start supposes that only the columns moved, and the other that only the shares did.
    starts = classes.shares, classes.posterior(np.nan_to_num(target), classes.shares)[0]
    _, scale, offset = max(map(solve, starts), key=lambda solution: solution[0])
    changed = (scale != 1) | (offset != 0)
    gain = scaler.gain * scale
    mean = scaler.mean - offset / np.where(changed, gain, 1)
    return Standardizer(mean.astype(np.float32), gain.astype(np.float32)), changed


def _fit_classes(x: np.ndarray, labels: np.ndarray) -> _Classes:
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    groups = np.split(x[np.argsort(labels)], np.cumsum(counts)[:-1])
    means, variances = (np.stack([f(group, 0) for group in groups]) for f in (np.mean, np.var))
    used = np.argsort(-means.var(0))[:_MOST_COLUMNS]
    within = (x - means[labels])[:, used]
    covariance = within.T @ within / len(x) + (0.05 + len(used) / len(x) / 4) * np.eye(len(used))
    whitener = np.linalg.cholesky(np.linalg.inv(covariance))
    tails = np.sqrt(np.maximum((x**4).mean(0) - 1, 4)) / 2
    return _Classes(counts / len(x), means, variances, used, whitener, len(x), tails)


def _corrections(
    classes: _Classes,
    shares: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
    count: np.ndarray,
    free: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The scale and offset that give each column the moments of a mixture of the classes."""
    wanted_mean = shares @ classes.means
    wanted = np.sqrt(shares @ (classes.variances + (classes.means - wanted_mean) ** 2))
    noise = np.sqrt(1 / np.maximum(count, 1) + (shares**2 / classes.shares).sum() / classes.rows)
    ratio = (wanted + 0.01) / np.maximum(deviation, 1e-9)
    moved = np.abs(mean - wanted_mean) > (0.2 + 4 * noise) * np.maximum(wanted, 0.3)
    stretched = np.abs(np.log(ratio)) > 0.2 + 4 * noise * classes.tails
    stretched &= (deviation > 1e-9) & (wanted > 0.3)
    change = free & (moved | stretched)
    scale = np.where(change & (deviation > 1e-9), ratio, 1)
    return scale, np.where(change, wanted_mean - scale * mean, 0)
