"""Reads a list of tasks, and the labelled domains that it names."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from artn_jax.data.readers.meaning import labelling, opening
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.label_column import label_columns
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import select
from artn_jax.errors import ArtnError

_COLUMNS = ("kind", "source", "target")


@dataclass(frozen=True)
class Pair:
    """A row of the list. `kind` only groups the results, and the paths start from `root`."""

    kind: str
    source: str
    target: str
    root: Path

    @property
    def name(self) -> str:
        return f"{self.source} to {self.target}"

    @property
    def family(self) -> str:
        """The folder that holds the target, or else the kind."""
        return Path(self.target).parent.name or self.kind


def read_pairs(path: Path) -> list[Pair]:
    table = opening.read_table(path)
    if missing := [name for name in _COLUMNS if name not in table]:
        raise ArtnError(f"{path} has no column '{missing[0]}'. It needs kind, source and target.")
    table = table.select(~table.empty_rows())
    rows = zip(*(table.text(name) or [] for name in _COLUMNS), strict=True)
    pairs = [Pair(kind.lower(), source, target, path.parent) for kind, source, target in rows]
    for row, pair in enumerate(pairs):
        for name in (pair.source, pair.target):
            if not name or not (pair.root / name).expanduser().exists():
                raise ArtnError(
                    f"{table.place(row)}: '{name}' does not exist. Paths start from {pair.root}."
                )
    return list(dict.fromkeys(pairs))


@functools.lru_cache(maxsize=12)
def load(path: Path, reading: Reading) -> Collection:
    """A domain's labelled examples. The labels are taken out of a table, and held beside it."""
    [found] = opening.read([path], reading)
    [found] = labelling.label_sources([found], found)
    if found.kind == "table":
        table, hidden = found.content, label_columns(found.content, found.label_name)
        names, columns = zip(
            *(item for item in table.items() if item[0] not in hidden), strict=True
        )
        found = replace(found, content=replace(table, names=names, columns=columns))
    found = replace(found, labels_given=True, label_name=None, folders=None, listing=None)
    return some_of_domain(found, np.array([label is not None for label in found.labels]))


def some_of_domain(domain: Collection, keep: np.ndarray) -> Collection:
    """The examples that a mask keeps."""
    rows = np.flatnonzero(keep)
    if domain.kind == "table":
        content = domain.content.select(keep)
    elif isinstance(domain.content, list):
        content = [domain.content[row] for row in rows]
    else:
        content = select(domain.content, rows)
    return replace(domain, content=content, labels=[domain.labels[row] for row in rows.tolist()])
