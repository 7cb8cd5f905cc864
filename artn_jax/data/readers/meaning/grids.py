"""Columns that are named by numbers, such as a spectrum's wavelengths."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from artn_jax.data.readers.formats.names import fold

_NAME = re.compile(r"(\D*?)[ _]?(\d{1,15}(?:[.,]\d{1,30})?(?:e[-+]?\d\d?)?)[ _]?(\D*|cm\D?1)")
_FEWEST_POINTS = 5
_COARSEST = 3  # A grid with steps this many times as long has lost what lay between them.


@dataclass(frozen=True)
class Grid:
    names: tuple[str, ...]
    points: np.ndarray  # They rise.
    affixes: tuple[str, str]  # What stands before and after each number, such as a unit.

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.points)))

    def describe(self) -> str:
        return f"{len(self.names):,} points from {self.points[0]:g} to {self.points[-1]:g}"


def name_key(name: str) -> object:
    """What all spellings of a name share: `900 nm` and `900.0nm` are one."""
    return _parts(name) or fold(name)


def respelled(own: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """`own`, with the wanted spelling wherever only that of a number differs."""
    present, exact = set(map(fold, own)), set(map(fold, wanted))
    lacking = {name_key(name): name for name in wanted if fold(name) not in present}
    if not lacking:
        return tuple(own)
    return tuple(x if fold(x) in exact else lacking.pop(name_key(x), x) for x in own)


def find_grid(names: Sequence[str]) -> Grid | None:
    """The most names that differ only in a number, if those are spaced about evenly."""
    families: dict[tuple[str, str], dict[Decimal, str]] = defaultdict(dict)
    for name in names:
        if parts := _parts(name):
            families[parts[0], parts[2]][parts[1]] = name
    affixes = max(families, key=lambda key: len(families[key]), default=("", ""))
    numbers = sorted(families[affixes])
    if len(numbers) < _FEWEST_POINTS:
        return None
    grid = Grid(tuple(families[affixes][x] for x in numbers), np.array(numbers, float), affixes)
    # The ids of genes are numbers too, and their steps are of all sizes.
    ratios = np.diff(grid.points) / grid.step
    return grid if np.mean((ratios > 0.4) & (ratios < 2.5)) >= 0.9 else None


def are_different(own: Grid, wanted: Grid) -> bool:
    """Whether most points differ. One that has only fewer of the same points lacks columns."""
    is_new = ~np.isin(own.points, wanted.points)
    is_lacking = ~np.isin(wanted.points, own.points)
    return own.affixes == wanted.affixes and bool(is_new.mean() > 0.4 and is_lacking.mean() > 0.4)


def covered(own: Grid, wanted: Grid) -> np.ndarray:
    """Which wanted points lie less than a step from one of its own, if it is not far coarser."""
    right = np.searchsorted(own.points, wanted.points).clip(1, len(own.points) - 1)
    distances = np.abs(own.points[[right - 1, right]] - wanted.points).min(0)
    is_inside = (wanted.points > own.points[0]) & (wanted.points < own.points[-1])
    is_near = distances < np.where(is_inside, _COARSEST, 1) * own.step
    return np.asarray(is_near & (own.step <= _COARSEST * wanted.step))


def interpolate(x: np.ndarray, own: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each row of `x`, which is at `own`, at other points. Past either end, it stays level."""
    places = np.interp(points, own, np.arange(len(own)))
    left, right = np.floor(places).astype(int), np.ceil(places).astype(int)
    return np.asarray(x[:, left] + (x[:, right] - x[:, left]) * np.float32(places - left))


def _parts(name: str) -> tuple[str, Decimal, str] | None:
    found = _NAME.fullmatch(fold(name)) if len(name) < 80 else None
    return (found[1], Decimal(found[2].replace(",", ".")), found[3]) if found else None
