"""Warns of faults in a user's data that would derail a model, or flatter its figures.

Each check takes the rows in the order of the user's files.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from artn_jax.data import outliers
from artn_jax.data.modalities.modality import Fitted
from artn_jax.data.rows import Inputs, sample_rows, take
from artn_jax.errors import some_of

_MOST_VALUES = 2_000_000
_FEWEST_ROWS = 30  # Fewer show any of these patterns by chance.
_GIVES_AWAY = 0.8  # A correlation between one column and a class.
_NO_LONG_TAIL = 25  # Widths of a column's bulk. Nearer values are too common to be worth a word.
_NEAR_COPY = 0.25  # Of the squared distance between two random rows of one class.


class Domain(NamedTuple):
    name: str
    x: np.ndarray  # [rows, columns]


def warnings(
    fitted: Fitted, labels: np.ndarray, paths: tuple[str, str], is_ordered: bool
) -> list[str]:
    """All that applies to this kind of data.

    Args:
        fitted: Both domains' inputs.
        labels: The class of each source row, or -1.
        paths: Of the source and of the target.
        is_ordered: Whether the user has said how the rows depend on each other.
    """
    found = target_warnings(paths[1], fitted.target, fitted.preprocessor.kind)
    x, z, numeric = fitted.source, fitted.target, fitted.numeric
    if found or fitted.vectors != "measurements" or fitted.scaler is None or numeric is None:
        return found
    if not isinstance(x, np.ndarray) or not isinstance(z, np.ndarray):
        return found
    source, target = Domain(paths[0], x), Domain(paths[1], z)
    names = fitted.preprocessor.input_names() or [f"column {i}" for i in range(len(numeric))]
    columns, is_large = np.array(names), min(len(x), len(z)) >= _FEWEST_ROWS
    if is_large:
        found += _leaks(source, target, labels, columns)
        found += [] if is_ordered else _group_ids(target, columns, numeric)
    if numeric.any():
        if not numeric.all():
            source, target = Domain(paths[0], x[:, numeric]), Domain(paths[1], z[:, numeric])
        found += _wild_values(source, target, columns[numeric])
        found += _clocks(source, target, columns[numeric]) if is_large else []
        found += [] if is_ordered else _near_copies(source, labels)
    return found


def is_uninformative(target: Inputs) -> bool:
    """Whether several examples are all the same, empty ones included."""
    first = take(target, np.array([0]))
    # Nearly every target ends this at its first rows.
    parts = (
        take(target, rows) for rows in np.array_split(np.arange(len(target)), len(target) // 8 + 1)
    )
    return len(target) >= 10 and all(
        np.all((x == first) | (np.isnan(x) & np.isnan(first))) for x in parts
    )


def target_warnings(name: str, target: Inputs, kind: str) -> list[str]:
    if is_uninformative(target):
        return [
            f"The examples in {name} are all the same, so they all get one answer, and no accuracy "
            "can be estimated. Check that this is the right file."
        ]
    if kind != "signal" or not isinstance(target, np.ndarray):
        return []
    is_live = (np.fmax.reduce(target, axis=1) > np.fmin.reduce(target, axis=1)).any(1)
    if is_live.all():
        return []
    return [
        f"{name} has {np.sum(~is_live):,} window(s) that are empty or flat in every channel: "
        f"{some_of(np.flatnonzero(~is_live).tolist())}. Their predictions are guesses."
    ]


def _wild_values(source: Domain, target: Domain, names: np.ndarray) -> list[str]:
    warnings: list[str] = []
    named: set[float] = set()
    for (name, x), kept in zip((source, target), outliers.cleaned(source.x, target.x), strict=True):
        codes = outliers.gap_codes(x)
        for code in set(np.unique(codes[~np.isnan(codes)]).tolist()) - named - {0}:
            named.add(code)
            rows = np.flatnonzero(((x == codes) & (codes == code)).any(1)).tolist()
            warnings.append(
                f"In {name}, {code:g} lies far from the other values of "
                f"{some_of(names[codes == code].tolist(), 3)}, in {len(rows):,} row(s): "
                f"{some_of(rows, 5)}. If it marks a gap, add --missing={code:g}."
            )
        is_wild = np.isnan(kept) & ~np.isnan(x) & (x != codes)
        is_wild &= outliers.outside(x, outliers.fences(x, _NO_LONG_TAIL))
        if is_wild.any():
            rows = np.flatnonzero(is_wild.any(1)).tolist()
            warnings.append(
                f"{name} has values far beyond all others in "
                f"{some_of(names[is_wild.any(0)].tolist(), 3)}, in {len(rows):,} row(s): "
                f"{some_of(rows, 5)}. They had no part in adapting. Check those rows."
            )
    return warnings


def _clocks(source: Domain, target: Domain, names: np.ndarray) -> list[str]:
    steps = [np.diff(one.x[:2000], axis=0) for one in (source, target)]
    rises = np.all([(x >= 0).all(0) & (np.mean(x > 0, axis=0) > 0.5) for x in steps], axis=0)
    if not rises.any():
        return []
    return [
        f"{some_of(names[rises].tolist())} only rises down both files, as a clock or a counter "
        "does. A model would learn when each class occurred. Name it in --time-column or --ignore."
    ]


def _leaks(source: Domain, target: Domain, labels: np.ndarray, names: np.ndarray) -> list[str]:
    """Such a column is often filled in only after the outcome is known."""
    is_constant = ~(np.fmax.reduce(target.x) > np.fmin.reduce(target.x))
    rows = np.flatnonzero(labels >= 0)
    rows = rows[sample_rows(len(rows), 5000)]
    labels, found = labels[rows], []
    sizes = np.bincount(labels)
    for column in np.flatnonzero(is_constant):
        value = np.fmax.reduce(target.x[:, column])
        cells = source.x[rows, column]
        differs = ~np.isnan(cells) if np.isnan(value) else cells != value
        # For each class, the correlation between being of it and having another value there.
        both, share, prior = (
            np.bincount(labels, differs) / len(labels),
            differs.mean(),
            sizes / len(labels),
        )
        spread = np.sqrt(share * (1 - share) * prior * (1 - prior))
        if np.any((np.abs(both - share * prior) > _GIVES_AWAY * spread + 1e-9) & (sizes >= 5)):
            found.append(str(names[column]).partition("=")[0])
    if not found:
        return []
    return [
        f"{some_of(list(dict.fromkeys(found)))} gives the label away in {source.name}, and is the "
        f"same throughout {target.name}. If it is only known after the outcome, add it to --ignore."
    ]


def _group_ids(target: Domain, names: np.ndarray, numeric: np.ndarray) -> list[str]:
    """A column of many categories, of which the target has hardly any."""
    owners = np.array([name.partition("=")[0] for name in names.tolist()])
    for owner in dict.fromkeys(owners[~numeric].tolist()):
        own = owners == owner
        if own.sum() >= 10 and target.x[:, own].any(1).mean() < 0.1:
            return [
                f"{owner} looks like the id of a group, such as a patient. A model that is scored "
                f"on groups it has seen looks too good. If so, add --group-column {owner}."
            ]
    return []


def _near_copies(source: Domain, labels: np.ndarray) -> list[str]:
    """Whether neighbouring rows of a class are far more alike than any two of its rows."""
    count = _MOST_VALUES // max(source.x.shape[1], 1)
    x, labels = source.x[:count], labels[:count]
    pairs = np.flatnonzero((labels[1:] == labels[:-1]) & (labels[1:] >= 0))
    if len(pairs) < _FEWEST_ROWS or x.shape[1] < 2:
        return []
    ranks = stats.rankdata(np.nan_to_num(x), axis=0)  # No unit and no wild value can dominate.
    shuffled = pairs[np.lexsort((np.random.default_rng(0).random(len(pairs)), labels[pairs]))]
    near = np.median(np.square(ranks[pairs] - ranks[pairs + 1]).sum(1))
    usual = np.median(np.square(np.diff(ranks[shuffled], axis=0)).sum(1))
    if not 0 < near < _NEAR_COPY * usual:
        return []
    return [
        f"Neighbouring rows of {source.name} are near copies, as in a log or in repeated visits. "
        "The held-out accuracy and the estimate are then too high. Add --time-column or "
        "--group-column, so that such rows are held out together."
    ]
