"""Intervals and paired tests, by Student's t."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Difference(NamedTuple):
    """One column of runs less another. With one pair, `margin` and `p_value` are NaN."""

    mean: float
    margin: float  # Half the width of its 95% interval.
    p_value: float  # Two-sided.
    pairs: int
    unit: str  # What was paired: "task" or "seed".


def by_seed(runs: pd.DataFrame, column: str, measure: str = "accuracy") -> pd.DataFrame:
    """One column's figures, with a row for each seed and a column for each task."""
    return runs[runs.column == column].pivot(index="seed", columns="task", values=measure)


def margin(values: pd.Series) -> float:
    """Half the width of the 95% interval of their mean."""
    count = values.count()
    return float(stats.t.ppf(0.975, count - 1) * values.sem()) if count > 1 else np.nan


def paired_difference(first: pd.DataFrame, second: pd.DataFrame, unit: str) -> Difference | None:
    """Compares two results of `by_seed` on the runs that both have, or gives None without any.

    Pairing the tasks asks whether a gain carries over to other tasks, and pairing the seeds only
    whether it would recur on these. A single task is always paired by its seeds.
    """
    table = (first - second).dropna(how="all").dropna(axis=1, how="all")
    if table.empty:
        return None
    if unit == "task" and table.shape[1] > 1:
        gaps = table.mean(axis=0)
    else:  # The tasks that have fewer seeds would weigh on only some of the pairs.
        unit, gaps = (
            "seed",
            table.loc[:, table.count() == table.count().max()].mean(axis=1).dropna(),
        )
    mean, p_value = float(gaps.mean()), np.nan
    if len(gaps) > 1:
        distance = abs(mean) / max(gaps.sem(), 1e-12)
        p_value = float(2 * stats.t.sf(distance, len(gaps) - 1))
    return Difference(mean, margin(gaps), p_value, len(gaps), unit)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Raises p-values to allow for how many tests were made (Holm 1979). NaN is no test."""
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    factors = np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(factors * adjusted[order]), 1)
    return adjusted
