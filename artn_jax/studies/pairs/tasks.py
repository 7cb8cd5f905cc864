"""Reads a list of tasks, and the labelled domains that it names."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from artn_jax import files
from artn_jax.data.readers.formats.folders import list_files
from artn_jax.data.readers.meaning import labelling, opening
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.label_column import label_columns
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import select
from artn_jax.errors import ArtnError, check_choice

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

    def path(self, domain: str) -> Path:
        return self.root / Path(domain).expanduser()


def read_pairs(path: Path, needs_kinds: bool = True) -> list[Pair]:
    table = opening.read_table(path)
    needed = _COLUMNS if needs_kinds else _COLUMNS[1:]
    if missing := [name for name in needed if name not in table]:
        raise ArtnError(f"{path} has no column '{missing[0]}'. It needs {', '.join(needed)}.")
    table = table.select(~table.empty_rows())
    if not len(table):
        raise ArtnError(f"{path} lists no task. Add a row for each pair of domains.")
    rows = zip(*(table.text(name) or [""] * len(table) for name in _COLUMNS), strict=True)
    pairs = [Pair(kind.lower(), source, target, path.parent) for kind, source, target in rows]
    for row, pair in enumerate(pairs):
        for name in (pair.source, pair.target):
            if not name or not pair.path(name).exists():
                raise ArtnError(
                    f"{table.place(row)}: '{name}' does not exist. Paths start from {pair.root}."
                )
    return list(dict.fromkeys(pairs))


def choose_pairs(
    pairs: Sequence[Pair], kinds: Sequence[str] | None, families: Sequence[str] | None
) -> list[Pair]:
    """None means all."""
    for kind in kinds or ():
        check_choice("kind", kind, sorted({pair.kind for pair in pairs}))
    for family in families or ():
        check_choice("family", family, sorted({pair.family for pair in pairs}))
    return [
        pair
        for pair in pairs
        if pair.kind in (kinds or [pair.kind]) and pair.family in (families or [pair.family])
    ]


def short_names(pairs: Sequence[Pair]) -> dict[str, Pair]:
    """For a table's header. Folders and suffixes are left out, if the names differ without."""
    whole = {f"{pair.source} → {pair.target}": pair for pair in pairs}
    short = {f"{Path(pair.source).stem} → {Path(pair.target).stem}": pair for pair in pairs}
    is_clear = all(Path(pair.source).stem != Path(pair.target).stem for pair in pairs)
    return short if is_clear and len(short) == len(whole) else whole


def digest_of(path: Path, reading: Reading) -> str:
    """It changes with a domain's files, and with the labels that are read from them."""
    domain = load(path, reading)
    if domain.kind == "images":  # They may be listed in a table, and lie anywhere.
        content = [image.digest for image in domain.content]
    else:
        content = [files.sha256(file) for file in _files_of(path)]
    return files.digest([*content, repr(list(domain.labels))])


def last_change(path: Path) -> float:
    """When a domain's files were last written or moved."""
    return max(file.stat().st_ctime for file in (path, *_files_of(path)))


def _files_of(path: Path) -> list[Path]:
    return list_files(path)[0] if path.is_dir() else [path]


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
