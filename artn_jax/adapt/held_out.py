"""Which source rows are trained on, and which are held out to measure accuracy.

Rows of one group, rows that are close in time, and windows that overlap are near copies of each
other. A model that is scored on the copies of what it has seen looks better than it is.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from artn_jax.data.modalities.modality import Modality
from artn_jax.data.readers.meaning.collection import Collection

_MOST_HELD_OUT = 2000
_FEWEST = 5  # A class with fewer rows needs them all for training.


@dataclass(frozen=True)
class Dependence:
    """What ties rows together, as in `Domains`. Each has an entry for each row, or is None."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    spans: np.ndarray | None = None

    @property
    def is_known(self) -> bool:
        return any(x is not None for x in (self.groups, self.times, self.spans))


def copies(source: Collection, modality: Modality) -> np.ndarray | None:
    """A group number for each example, which its exact copies share, or None if none has any."""
    content = source.content
    keys: np.ndarray
    if source.kind == "table":  # Copies may differ in a column that is left out, such as an id.
        used = {*(column["name"] for column in source.survey.columns), *source.survey.texts}
        keys = np.zeros(len(source), np.uint64)
        for name in sorted(used):
            keys = keys * np.uint64(31) + pd.util.hash_array(np.asarray(content[name]))
    elif isinstance(content, np.ndarray):
        keys = np.array([hash(row.tobytes()) for row in content])
    elif modality.digests and (digests := modality.digests(source)):
        # Numbered in an order that the files' names cannot change.
        keys = np.unique(digests, return_inverse=True)[1]
        return keys if keys.max() + 1 < len(keys) else None
    else:
        return None
    groups, distinct = pd.factorize(keys)
    return np.asarray(groups) if len(distinct) < len(groups) else None


def split(
    labels: np.ndarray,
    order: np.ndarray,
    dependence: Dependence = Dependence(),  # noqa: B008
    share: float = 0.1,
    most: int = _MOST_HELD_OUT,
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the rows in `order` to train on, and about a `share` of each class to hold out.

    Whole groups are held out if that can be done, and otherwise the latest rows, or random ones.
    A window that overlaps a held-out one is on neither side.
    """
    order = np.random.default_rng(0).permutation(order[labels[order] >= 0])
    labels = labels[order]
    counts = np.bincount(labels)
    share = min(share, most / len(order))
    wanted = np.maximum((share * counts).astype(int), counts >= _FEWEST)
    groups, times, spans = (
        None if x is None else x[order]
        for x in (dependence.groups, dependence.times, dependence.spans)
    )
    times = None if times is None else np.nan_to_num(times, nan=-np.inf)
    if groups is not None and (held := _whole_groups(labels, wanted, groups, times)).any():
        return order[~held], order[held]
    if spans is not None:
        held = _first_of_each_class(labels, wanted, -spans[:, 0])
        is_trained = ~_overlapping(spans, spans[held])
        is_lost = np.bincount(labels[is_trained], minlength=len(counts))[labels] == 0
        return order[is_trained | is_lost], order[held & ~is_lost]
    if times is not None:
        held = _latest(labels, wanted, times)
    else:
        held = _first_of_each_class(labels, wanted, np.arange(len(labels)))
    return order[~held], order[held]


def validation_sides(
    labels: np.ndarray, trained: np.ndarray, dependence: Dependence
) -> np.ndarray | None:
    """The same split again, within the trained rows, for `Problem.sides`."""
    if not dependence.is_known:
        return None
    fitted, scored = split(labels, trained, dependence, 1 / 3, len(trained))
    sides = np.full(len(labels), -1)
    sides[fitted], sides[scored] = 0, 1
    return sides[trained]


def describe(
    trained: np.ndarray, held_out: np.ndarray, dependence: Dependence
) -> tuple[list[str], list[str]]:
    """Notes and warnings about a split that is not at random."""
    groups, warnings = dependence.groups, []
    if not dependence.is_known or not len(held_out):
        return [], []
    if groups is not None and not np.isin(groups[held_out], groups[trained]).any():
        count = len(np.unique(groups[held_out]))
        return [f"{len(held_out):,} source examples are held out, in {count:,} whole group(s)."], []
    if groups is not None:
        warnings.append(
            "No whole group can be held out, since each has most of some class. The held-out "
            "accuracy is then that on known groups, and may be too high for new ones."
        )
    if dependence.times is None and dependence.spans is None:
        return [], warnings
    note = f"The latest {len(held_out):,} source examples are held out."
    if dependence.spans is not None:
        note = f"The last {len(held_out):,} windows of the source's classes are held out, and no "
        note += "window that overlaps them is trained on."
    return [note], warnings


def _first_of_each_class(labels: np.ndarray, wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    held = np.zeros(len(labels), bool)
    by_class = np.split(np.lexsort((keys, labels)), np.cumsum(np.bincount(labels))[:-1])
    for places, count in zip(by_class, wanted, strict=True):
        held[places[:count]] = True
    return held


def _latest(labels: np.ndarray, wanted: np.ndarray, times: np.ndarray) -> np.ndarray:
    """All rows after one moment, if every class is on both sides of it, or else each class's."""
    held = times >= np.sort(times)[-max(wanted.sum(), 1)]
    counts, found = np.bincount(labels), np.bincount(labels[held], minlength=len(wanted))
    if np.all((2 * found <= counts) & ((found > 0) | (wanted < 2))):
        return np.asarray(held)
    return _first_of_each_class(labels, wanted, -times)


def _whole_groups(
    labels: np.ndarray, wanted: np.ndarray, groups: np.ndarray, times: np.ndarray | None
) -> np.ndarray:
    """Groups at random, or the latest, until each class has its share. Half of each must stay."""
    by_group = np.argsort(groups, kind="stable")
    members = np.split(by_group, np.flatnonzero(np.diff(groups[by_group])) + 1)
    members = [members[place] for place in np.random.default_rng(0).permutation(len(members))]
    if times is not None:
        members.sort(key=lambda rows: -times[rows].min())
    held, counts, found = np.zeros(len(labels), bool), np.bincount(labels), np.zeros_like(wanted)
    for rows in members:
        if np.all(found >= wanted):
            break
        own = np.bincount(labels[rows], minlength=len(counts))
        if np.any(own[found < wanted]) and np.all(2 * (found + own) <= counts):
            held[rows], found = True, found + own
    return held


def _overlapping(spans: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which spans share a row with any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1], side="left")
    ended = np.searchsorted(np.sort(others[:, 1]), spans[:, 0], side="right")
    return np.asarray(begun > ended)
