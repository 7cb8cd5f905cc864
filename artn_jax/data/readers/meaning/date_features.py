"""Chooses the parts of a date, such as its hour, that help on rows held out by time."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning import columns, times
from artn_jax.data.readers.meaning.schema import Column

# The days in each part's cycle. Within one cycle, a part is only a clock.
_CYCLES = {"hour": 1, "weekday": 7, "month": 365}
_HELD_OUT = 0.3
_FEWEST_ROWS, _MOST_ROWS = 100, 5000
_MOST_COLUMNS, _MOST_CLASSES = 300, 100  # Beyond these, the trial would take longer than is due.
_LEAST_GAIN = 0.01  # In the held-out log loss.
_STANDARD_ERRORS = 3  # Several parts are tried, so the usual two would pass some by chance.


def helpful_parts(
    table: Table, dates: Sequence[str], others: Sequence[Column], labels: np.ndarray
) -> list[Column]:
    """A column for each part that improves a linear model of the `others` on the latest rows."""
    rows = np.flatnonzero(labels >= 0)
    if not dates or len(rows) < _FEWEST_ROWS or labels.max() >= _MOST_CLASSES:
        return []
    rng, keep = np.random.default_rng(0), np.zeros(len(table), bool)
    keep[rng.permutation(rows)[:_MOST_ROWS]] = True
    day_orders = {name: times.is_day_first(table[name]) for name in dates}
    table, labels = table.select(keep), labels[keep]
    x = _standardized(columns.to_matrix(table, others), rng)
    chosen = []
    for name, day_first in day_orders.items():
        found = times.read_dates(table[name], bool(day_first), local=True)
        if found.notna().sum() < _FEWEST_ROWS:
            continue
        start = found.dropna().quantile(1 - _HELD_OUT)
        earlier, later = np.asarray(found < start), np.asarray(found >= start)
        if len(np.unique(labels[earlier])) < 2:
            continue
        losses = None
        for part, cycle in _CYCLES.items():
            is_readable = day_first is not None or part == "hour"
            if not is_readable or (start - found.min()).days < cycle:
                continue
            values = times.part_of(found, part)
            seen = [str(int(value)) for value in sorted(values.dropna().unique())]
            if len(seen) < 2:
                continue
            column = {"name": name, "part": part, "categories": seen, "day_first": bool(day_first)}
            wider = np.hstack([x, columns.to_matrix(table, [column])])
            losses = _losses(x, labels, earlier, later) if losses is None else losses
            new_losses = _losses(wider, labels, earlier, later)
            if _is_gain(losses - new_losses, found[later], part):
                chosen.append(column)
                x, losses = wider, new_losses
    return chosen


def _standardized(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # A column may be empty.
        x = np.nan_to_num((x - np.nanmean(x, 0, np.float64)) / (np.nanstd(x, 0, np.float64) + 1e-9))
    if x.shape[1] > _MOST_COLUMNS:
        x = x @ rng.normal(size=(x.shape[1], _MOST_COLUMNS)) / np.sqrt(x.shape[1])
    return np.hstack([x.clip(-5, 5), np.zeros((len(x), 1))])  # There may be no other column.


def _losses(
    x: np.ndarray, labels: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> np.ndarray:
    """The log loss of each later row, under a model of the earlier ones."""
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # A rough fit will do.
        model = LogisticRegression().fit(x[earlier], labels[earlier])
    is_true = model.classes_ == labels[later, None]
    return np.asarray(-np.log((model.predict_proba(x[later]) * is_true).sum(1) + 1e-3))


def _is_gain(gains: np.ndarray, dates: pd.Series, part: str) -> bool:
    """Rows of one hour, or for the other parts of one day, are alike, and so count as one."""
    blocks = np.asarray(dates.dt.floor("h" if part == "hour" else "D").astype("int64"))
    means = pd.Series(gains).groupby(blocks).mean()
    return bool(len(means) >= 8 and means.mean() > max(_LEAST_GAIN, _STANDARD_ERRORS * means.sem()))
