"""How well predicted numbers match the true ones."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

_FEWEST = 3  # Examples, for an interval.


@dataclass(frozen=True)
class Figure:
    """With an approximate interval, if the examples are a random sample and are not too few."""

    low: float | None
    value: float
    high: float | None


@dataclass(frozen=True)
class NumberScore:
    examples: int
    rmse: Figure  # The root of the mean squared error.
    mae: Figure  # The mean absolute error.
    bias: Figure  # The mean of the predicted less the true value.
    r2: Figure | None  # None if the true values are all the same.
    coverage: float | None  # The share of them that lie inside the model's own intervals.


def number_score(true: np.ndarray, outputs: np.ndarray, level: float = 0.95) -> NumberScore | None:
    """`outputs` are a `Number`'s. Examples with NaN are left out, and without others it is None."""
    true, outputs = true[~np.isnan(true)], outputs[~np.isnan(true)].astype(float)
    if not len(true):
        return None
    errors, count = outputs[:, 0] - true, len(true)

    def figure(value: float, influence: np.ndarray, power: float | None = None) -> Figure:
        """With a `power`, the figure is that of a mean of positive terms, whose log is steadier."""
        if count < _FEWEST:
            return Figure(None, value, None)
        reach = float(stdtrit(count - 1, (1 + level) / 2) * influence.std(ddof=1) / count**0.5)
        if power is None:
            return Figure(value - reach, value, value + reach)
        return Figure(
            value / float(np.exp(power * reach)), value, value * float(np.exp(power * reach))
        )

    squares, sizes, spread = errors**2, np.abs(errors), (true - true.mean()) ** 2
    r2, coverage = None, None
    if np.ptp(true):
        left = figure(float(squares.mean() / spread.mean()), _unit(squares) - _unit(spread), 1)
        low, high = (None if end is None else 1 - end for end in (left.high, left.low))
        r2 = Figure(low, 1 - left.value, high)
    if outputs.shape[1] == 3:
        coverage = float(np.mean((outputs[:, 1] <= true) & (true <= outputs[:, 2])))
    rmse = figure(float(np.sqrt(squares.mean())), _unit(squares), 0.5)
    mae = figure(float(sizes.mean()), _unit(sizes), 1)
    return NumberScore(count, rmse, mae, figure(float(errors.mean()), errors), r2, coverage)


def _unit(terms: np.ndarray) -> np.ndarray:
    return np.asarray(terms / (terms.mean() or 1))
