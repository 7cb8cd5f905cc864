"""Cuts a sensor's log, which has a row for each instant, into windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.formats.tables import MAX_VALUES, Table, as_text
from artn_jax.data.readers.meaning import columns, quantities, times
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.column_kinds import COUNTER, DATES, ID, NUMBER
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.data.readers.meaning.labels import value_of
from artn_jax.data.readers.meaning.schema import Cutting
from artn_jax.errors import ArtnError, some_of

_GAP = 1.5  # A step of so many usual ones is a gap. One lost row makes a step of two.
_UNSORTED = 0.1  # If time runs backwards in more of the steps, the rows are not in its order.
_OTHER_RATE = 0.05


def choose_cutting(source: Collection) -> tuple[Cutting, list[str]]:
    """How a source and all that follows it are cut, and notes that say so."""
    reading, survey = source.reading, source.survey
    assert reading.window is not None
    time_column = reading.time_column or find_clock(source)
    described = {column["name"]: column for column in survey.columns}
    names = [name for name in survey.in_file_order() if fold(name) != fold(time_column or "")]
    if not names:
        raise ArtnError(f"{source.path} has no column of numbers to cut. Remove --window.")
    notes = [f"Channels: {some_of(names, 30)}."]
    if time_column is None:
        notes.append("No column holds the time, so no gap can be seen. --time-column names one.")
    elif not reading.time_column:
        notes.append(f"The column '{time_column}' is taken for time. --time-column names another.")
    used = {"", *map(fold, (*names, time_column or "", reading.group_column or ""))}
    if others := [name for name in source.content.names if fold(name) not in used]:
        notes.append(
            f"Left out: {some_of(others, 30)}. If one of these is a channel, name it in --numeric, "
            "and if one tells recordings apart, in --group-column."
        )
    channels, hop = [described[name] for name in names], reading.hop or reading.window
    return Cutting(reading.window, hop, channels, time_column, reading.group_column), notes


def find_clock(log: Collection) -> str | None:
    """The column of dates, or of values that only rise, that tells the most instants apart."""
    said = set(
        map(fold, (*log.reading.numeric, *log.reading.ignore, log.reading.group_column or ""))
    )
    found = []
    for (name, column), kind in zip(log.content.items(), log.kinds, strict=True):
        if not name or fold(name) in said:
            continue
        values = times.durations(column[:1000])
        is_typed = kind == DATES or values is not None
        if values is None and kind in (NUMBER, ID, COUNTER):
            values = times.as_numbers(column[:100_000])
        steps = np.diff(values) if values is not None and len(values) > 2 else np.zeros(1)
        if kind == DATES or np.mean(steps >= 0) >= 0.95 and np.mean(steps > 0) >= 0.2:
            distinct = len(column.unique())
            is_fine = 100 * distinct > len(column)  # A date alone is not.
            found.append(((is_typed and is_fine, kind != COUNTER, distinct), name))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def cut(log: Collection, cutting: Cutting, is_source: bool = False) -> Collection:
    """Windows that cross no gap in time and no change of group, nor of label in a source.

    A target's labels play no part in where it is cut, and nor do numbers to predict. A window has
    the mean of those that its rows have.
    """
    table, window, warnings = log.content, cutting.window, []
    x = columns.to_matrix(table, cutting.channels)
    warnings += columns.mismatches(table, cutting.channels)
    time_column, group_column = (
        name if name and name in table else None
        for name in (cutting.time_column, cutting.group_column)
    )
    for name in (cutting.time_column, cutting.group_column):
        if name and name not in table:
            warnings.append(
                f"{log.path} has no column '{name}', so its windows may cross a gap or a group."
            )
    clock = times.read_times(table, time_column) if time_column else np.arange(len(x), dtype=float)
    groups = group_names(table, group_column) if group_column else np.full(len(x), "", object)
    order, is_joined, step = _arranged(clock, pd.factorize(groups)[0])
    gaps = int(np.sum(~is_joined & (groups[order][1:] == groups[order][:-1])))
    regression = log.reading.regression
    codes, spellings = _label_codes([None] * len(log) if regression else log.labels)
    if is_source:
        is_joined &= np.diff(codes[order]) == 0
    starts = _starts(log, is_joined, cutting, is_source)
    starts = starts[np.argsort(order[starts], kind="stable")]
    rows = order[starts[:, None] + np.arange(window)]

    labels: Labels = [spellings[code] for code in _majorities(codes[rows])]
    if regression:
        labels = quantities.spelled(_means(quantities.values_of(log.labels)[rows]))
    if is_source and (lost := sorted(set(filter(None, spellings)) - set(labels))):
        warnings.append(
            f"In {log.path}, the label {some_of(lost)} never lasts for {window:,} rows, so it has "
            "no window. Give a shorter --window."
        )
    step = step if time_column else None
    if step and cutting.step and abs(step / cutting.step - 1) > _OTHER_RATE:
        warnings.append(
            f"The rows of {log.path} are {step:.3g} apart in time, and the source's "
            f"{cutting.step:.3g}. Resample it to the source's rate."
        )
    note = (
        f"{log.path}: {len(x):,} rows with {gaps:,} gap(s) give {len(rows):,} windows of "
        f"{window:,} rows, with a hop of {cutting.hop:,}."
    )
    if unused := len(x) - len(np.unique(rows)):
        note += f" {unused:,} row(s) are in no window."
    firsts, shown = rows[:, 0], time_column or group_column
    return replace(
        log,
        kind="arrays",
        reading=replace(log.reading, kind="signal"),
        content=x[rows],
        labels=labels,
        rows=firsts,
        row_count=len(x),
        starts=starts,
        cutting=replace(cutting, step=cutting.step or step),
        window_ids=Ids(shown, as_text(table[shown].take(firsts)).to_pylist()) if shown else None,
        groups=groups[firsts] if group_column else None,
        times=clock[firsts] if time_column else None,
        weights=None if log.weights is None else log.weights[rows].mean(1),
        notes=(*log.notes, note),
        warnings=(*log.warnings, *warnings),
    )


def group_names(table: Table, name: str) -> np.ndarray:
    """Each row's group, in one spelling for 7 and 7.0, with "" for none."""
    codes, spellings = pd.factorize(np.asarray(as_text(table[name])))
    names = [fold(x).removesuffix(".0") if x else "" for x in spellings]
    return np.asarray(np.array(names, object)[codes])


def looks_like_log(collection: Collection, x: np.ndarray) -> bool:
    """Whether time runs down the rows of a matrix, and not along them.

    Neighbouring samples of a signal are alike. Those of a rough signal are not, so a few columns
    beside a clock are a log too.
    """
    x = np.nan_to_num(x[:2000].astype(np.float64))
    if len(x) < 20:
        return False
    # Windows that are sorted by class are alike down the rows too, but only by their class.
    # A number to predict has too many values for that.
    labels = [None] * len(x) if collection.reading.regression else collection.labels[: len(x)]
    codes = _label_codes(labels)[0]
    for code in np.unique(codes):
        x[codes == code] -= x[codes == code].mean(0)
    x /= x.std(0) + 1e-12
    down, along = np.mean(x[1:] * x[:-1]), abs(np.mean(x[:, 1:] * x[:, :-1]))
    if down > max(0.3, along + 0.1):
        return True
    is_narrow = collection.kind == "table" and x.shape[1] < 32
    return bool(is_narrow and along < max(0.3, down + 0.1) and find_clock(collection))


def _arranged(clock: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, float | None]:
    """The rows by group and time, which of them the next one follows on, and the mean step.

    A clock that is set back now and then marks a new recording, so such rows keep their order.
    """
    order = np.argsort(groups, kind="stable")
    is_same = np.diff(groups[order]) == 0
    steps = np.diff(clock[order])[is_same]
    if np.sum(steps < 0) > _UNSORTED * np.count_nonzero(steps):
        rows = np.arange(len(clock))
        is_newest_first = np.sum(steps < 0) > np.sum(steps > 0)
        order = np.lexsort((-rows if is_newest_first else rows, clock, groups))
    steps = np.diff(clock[order])
    forward = steps[is_same & (steps > 0)]
    if not len(forward):
        return order, is_same & (steps == 0), None
    # A phone's clock jitters, so the longer of the common steps set the limit.
    usual = min(np.quantile(forward, 0.9, method="lower"), 2 * np.median(forward))
    is_joined = is_same & (steps >= 0) & (steps <= _GAP * usual)
    return order, is_joined, float(steps[is_joined].mean())


def _starts(
    log: Collection, is_joined: np.ndarray, cutting: Cutting, is_source: bool
) -> np.ndarray:
    edges = np.concatenate([[0], np.flatnonzero(~is_joined) + 1, [len(is_joined) + 1]])
    lengths = np.diff(edges)
    if lengths.max() < cutting.window:
        cuts_at_labels = is_source and not log.reading.regression
        ends = "a gap, a group or a change of label" if cuts_at_labels else "a gap or a group"
        fix = "Give a shorter --window" if is_source else "Give a longer log"
        raise ArtnError(
            f"{log.path} has no {cutting.window:,} rows in a run: the longest that crosses no "
            f"{ends.replace('a ', '')} has {lengths.max():,}. {fix}."
        )
    runs = np.flatnonzero(lengths >= cutting.window)
    hop = min(cutting.hop, int(edges[-1]))
    starts = np.concatenate(
        [np.arange(edges[run], edges[run + 1] - cutting.window + 1, hop) for run in runs]
    )
    if len(starts) * cutting.window * len(cutting.channels) > MAX_VALUES:
        raise ArtnError(
            f"{log.path} would give {len(starts):,} windows, with more than the limit of "
            f"{MAX_VALUES:,} values. Give a longer --hop."
        )
    return starts


def _label_codes(labels: Labels) -> tuple[np.ndarray, Sequence[str | None]]:
    """A number for each row's label, the same for all its spellings, and what each stands for."""
    spellings: list[str | None] = [None]
    places: dict[object, int] = {}
    codes: dict[str | None, int] = {None: 0}
    for label in dict.fromkeys(labels):
        if label is not None:
            codes[label] = places.setdefault(value_of(label), len(spellings))
            spellings += [label] * (codes[label] == len(spellings))
    return np.array([codes[label] for label in labels], np.int32), spellings


def _means(values: np.ndarray) -> np.ndarray:
    counts = np.sum(~np.isnan(values), 1)
    return np.asarray(np.nansum(values, 1) / np.where(counts, counts, np.nan))


def _majorities(codes: np.ndarray) -> list[int]:
    """For each window, the code that more than half of its rows have, or else 0."""
    middle = np.sort(codes, 1)[:, codes.shape[1] // 2]
    return list(np.where(np.mean(codes == middle[:, None], 1) > 0.5, middle, 0))
