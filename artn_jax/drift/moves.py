"""How far each column has moved from its profile. `artn check` and the report share this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from artn_jax.data.preprocessor import UserColumn
from artn_jax.data.rows import Inputs, select
from artn_jax.drift.profiling import (
    category_shares,
    column_profile,
    columns_of,
    present,
    sizes_of,
    some_rows,
)
from artn_jax.inference.model import Model
from artn_jax.inference.profile import ColumnProfile, Histogram, Profile

_BY_CHANCE = 0.01  # That any of the columns seems to move, in a fresh sample of the same data.
_MOST_BARS = 8
_BLUR = 0.02  # In the logarithm of a size, since neither a factor nor an edge is exact.


@dataclass(frozen=True)
class Bar:
    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Move:
    """One column, before and after."""

    name: str
    before: str  # In a few words, such as "median 12".
    after: str
    # From 0 to 1: the share of the rows that would have to change, beyond what chance explains.
    distance: float | None = None  # Format 2 recorded none of these three.
    importance: float | None = None
    bars: tuple[Bar, ...] = ()

    @property
    def impact(self) -> float:
        return (self.distance or 0) * (self.importance or 0)


def noise(first: int, second: int, columns: int) -> float:
    """The distance that two samples of these sizes can have by chance (the DKW inequality)."""
    sizes = 1 / max(first, 1) + 1 / max(second, 1)
    return float(np.sqrt(np.log(2 * columns / _BY_CHANCE) / 2 * sizes))


def moves_of(
    profiles: Sequence[ColumnProfile], examples: int, columns: Sequence[UserColumn]
) -> list[Move]:
    """The columns that moved, those that matter most to the model first."""
    found = []
    for profile, column in zip(profiles, columns, strict=True):
        if distance := distance_of(profile, examples, column, len(columns)):
            before, after = _in_words(profile, column)
            bars = _bars(profile, column)
            found.append(Move(column.name, before, after, distance, profile.importance, bars))
    return sorted(found, key=lambda move: -move.impact)


def between(source: Inputs, target: Inputs, models: Sequence[Model]) -> list[Move]:
    """From the source to the target. A column counts as far as either model depends on it."""
    before, after = (columns_of(models[0], select(x, some_rows(x))) for x in (source, target))
    weights = [[x.importance for x in model.profile.columns] for model in models if model.profile]
    if not before or len(before) != len(after) or not weights:
        return []
    profiles = list(map(column_profile, before, np.mean(weights, axis=0).tolist()))
    return moves_of(profiles, len(before[0].values), after)


def since(profile: Profile, inputs: Inputs, model: Model) -> list[Move]:
    """From the data that a model was last adapted to."""
    columns = columns_of(model, select(inputs, some_rows(inputs)))
    is_alike = len(columns) == len(profile.columns)
    return moves_of(profile.columns, profile.examples, columns) if is_alike else []


def distance_of(profile: ColumnProfile, examples: int, column: UserColumn, columns: int) -> float:
    """It is 0 unless it passes a test that allows for this many `columns`."""
    values, count = present(column), len(column.values)
    distance = abs(1 - len(values) / count - profile.gaps)
    error = np.sqrt(1 / examples + 1 / count)
    if profile.values is None:  # Total variation, less the part that rare categories add by chance.
        before, after = np.array(profile.categories), category_shares(column)
        mean = (examples * before + count * after) / (examples + count)
        excess = np.abs(after - before) - 0.8 * error * np.sqrt(mean * (1 - mean))
        distance = (distance + excess.sum()) / 2
    else:
        known = min(1 - profile.gaps, len(values) / count)
        moved = profile.values.distance(values)
        if moved > noise(profile.values.count, len(values), columns):
            distance = max(distance, known * moved - 0.5 * error)
    return float(distance) if distance > noise(examples, count, columns) else 0.0


def unit_factor(profile: ColumnProfile, column: UserColumn, columns: int) -> float | None:
    """The factor by which a column's values have grown, if that alone explains their move."""
    sizes, known = sizes_of(present(column)), profile.sizes
    if known is None or not known.count or not len(sizes):
        return None
    by_chance = noise(known.count, len(sizes), 1)
    if (moved := known.distance(sizes)) <= noise(known.count, len(sizes), columns):
        return None
    # In a column of a few values the median jumps from one to the next, so nearby steps are tried.
    steps, sizes = np.median(sizes) - known.median + np.linspace(-0.6, 0.6, 121), np.sort(sizes)
    edges, cumulative = np.array(known.edges) + steps[:, None], np.cumsum(known.shares)
    most, least = (np.searchsorted(sizes, edges + x) / len(sizes) for x in (_BLUR, -_BLUR))
    left = np.maximum(np.maximum(cumulative[1::2] - most, least - cumulative[:-1:2]).max(1), 0)
    if left.min() > max(moved / 4, min(by_chance, 0.75 * moved)):
        return None
    return float(10 ** np.median(steps[left <= left.min() + 0.01]))


def _in_words(profile: ColumnProfile, column: UserColumn) -> tuple[str, str]:
    values = present(column)
    gaps = profile.gaps, 1 - len(values) / len(column.values)
    if profile.values is None:
        bar = max(_bars(profile, column), key=lambda bar: abs(bar.after - bar.before))
        return f"{bar.before:.0%} {bar.name}", f"{bar.after:.0%} {bar.name}"
    if abs(gaps[1] - gaps[0]) >= profile.values.distance(values):
        return f"{gaps[0]:.0%} empty", f"{gaps[1]:.0%} empty"
    before, after = f"median {profile.values.median:g}", f"median {Histogram.fit(values).median:g}"
    if before != after:
        return before, after
    bar = max(_bars(profile, column), key=lambda bar: abs(bar.after - bar.before))
    return f"{bar.before:.0%} {bar.name}", f"{bar.after:.0%} {bar.name}"


def _bars(profile: ColumnProfile, column: UserColumn) -> tuple[Bar, ...]:
    """Both distributions, over a few categories or ranges."""
    values = present(column)
    known = np.array([[1 - profile.gaps], [len(values) / len(column.values)]])
    if profile.values is None:
        shares = np.array([profile.categories, category_shares(column)])
        order = np.argsort(-shares.max(0), kind="stable")
        bars = [Bar(column.categories[at], *shares[:, at].tolist()) for at in order[:_MOST_BARS]]
        if len(order) > _MOST_BARS:
            bars.append(Bar("others", *shares[:, order[_MOST_BARS:]].sum(1).tolist()))
        empty = "empty or unknown"
    else:
        edges, empty = profile.values.edges, "empty"
        shares = known * np.array([profile.values.shares, profile.values.shares_of(values)])
        kept = np.unique(np.linspace(0, len(edges) - 1, min(len(edges), _MOST_BARS)).round())
        lows = [f"{edges[int(at)]:g}" for at in kept]
        names = [f"under {low}" for low in lows[:1]]
        names += [f"from {low} to under {high}" for low, high in zip(lows, lows[1:], strict=False)]
        names += [f"at {low} or more" for low in lows[-1:]]
        sums = np.add.reduceat(shares, np.r_[0, 2 * kept + 1].astype(int), axis=1)
        bars = [Bar(name, *pair) for name, pair in zip(names, sums.T.tolist(), strict=False)]
    if known.min() < 1:
        bars.append(Bar(empty, *(1 - known[:, 0]).tolist()))
    return tuple(bars)
