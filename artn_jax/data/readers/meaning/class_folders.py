"""Which level of a tree of folders holds the classes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.errors import ArtnError, some_of

Folders = Sequence[tuple[str, ...]]  # For each example, the folders between the top and the file.

_SPLIT = re.compile(
    r"(.+[ _-])?(train(ing)?|val(idation|id)?|test(ing)?|dev|eval|holdout|unlabell?ed|unsup)"
    r"([ _-]?(set|data|images|split|\d+))?"
)
_GROUP = re.compile(
    r"(site|hospital|cent(er|re)|clinic|lab|scanner|cam(era)?|batch|part|fold|split|day|session|"
    r"run|domain)([ _-]?\d+|[ _-]\w+|[a-z])"
)


def labels_at(folders: Folders, level: int) -> Labels:
    """`level` counts from 1."""
    return [parts[level - 1] if len(parts) >= level else None for parts in folders]


def possible_levels(folders: Folders) -> list[int]:
    levels = range(1, max(map(len, folders)) + 1)
    return [level for level in levels if _could_be_classes(folders, level)]


def source_level(path: Path, folders: Folders, others: Sequence[str]) -> int:
    """The first level whose names can be classes. `others` are the folder names of the target."""
    possible = possible_levels(folders)
    if not possible and _are_splits(_names(folders, 1)):
        raise ArtnError(
            f"{path} has the folders {some_of(_names(folders, 1))}, which are splits, and no class "
            "folders in them. Sort the examples into a folder for each class, or list their "
            "labels in a metadata.csv. If these are the classes, add --class-level 1."
        )
    if not possible:
        return 1
    # Where each folder holds the same subfolders, either could be the classes, and the other sites.
    # So it is too under names such as site_a, even if each has subfolders of its own.
    first = possible[0]
    are_groups = _are_groups(_names(folders, first))
    rivals = [first, *(n for n in possible[1:] if are_groups or _recur(folders, first, n))]
    named = [n for n in rivals if class_numbers(others, _names(folders, n))[0].max(initial=-1) >= 0]
    for found in (rivals, named):
        if len(found) == 1:
            return found[0]
    choices = [f"--class-level {n} for {some_of(_names(folders, n), 4)}" for n in rivals]
    raise ArtnError(f"Which folders of {path} are the classes? Add {'; or '.join(choices)}.")


def known_level(folders: Folders, classes: Sequence[object], given: int | None) -> int:
    """The level where most examples have a known class, or else the given or likeliest one."""
    levels = range(1, max(map(len, folders)) + 1)

    def merit(level: int) -> tuple[int, bool, bool]:
        known = class_numbers(labels_at(folders, level), classes)[0] >= 0
        return int(known.sum()), level == given, _could_be_classes(folders, level)

    return max(levels, key=merit, default=1)


def _names(folders: Folders, level: int) -> list[str]:
    return sorted({parts[level - 1] for parts in folders if len(parts) >= level})


def _are_splits(names: list[str]) -> bool:
    """One name is not enough, since a train is also a vehicle, and a valid one a good one."""
    return sum(bool(_SPLIT.fullmatch(fold(name))) for name in names) > max(len(names) / 2, 1)


def _are_groups(names: list[str]) -> bool:
    return all(_GROUP.fullmatch(fold(name)) for name in names)


def _could_be_classes(folders: Folders, level: int) -> bool:
    names = _names(folders, level)
    if len(names) < 2 or _are_splits(names):
        return False
    return not (_are_groups(names) and (level > 1 or _recur(folders, level, level + 1)))


def _recur(folders: Folders, upper: int, lower: int) -> bool:
    """Whether most examples have a name at the lower level that also stands under another."""
    parents = defaultdict(set)
    for parts in set(folders):
        if len(parts) >= lower:
            parents[fold(parts[lower - 1])].add(parts[upper - 1])
    shared = {name for name, above in parents.items() if len(above) > 1}
    count = sum(len(parts) >= lower and fold(parts[lower - 1]) in shared for parts in folders)
    return len(parents) > 1 and 2 * count >= len(folders)
