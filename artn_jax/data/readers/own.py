"""Opens whatever a user points at, and turns it into a network's inputs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from artn_jax import files
from artn_jax.data.readers import columns, delimited, folders, matrices
from artn_jax.data.readers.columns import Table
from artn_jax.data.readers.labels import Labels
from artn_jax.errors import ArtnError, first_line

_DESCRIPTIONS = {"images": "images", "table": "a table", "vectors": "an svmlight or .npz matrix"}


@dataclass(frozen=True)
class Collection:
    """One domain's examples. `kind` says what `content` is."""

    path: Path
    kind: str  # "images": paths, then ImageFiles once checked. "table": a Table. "vectors": array.
    content: Any
    labels: Labels  # A table's come with `with_labels`, once its label column is known.
    sparse: bool = False  # svmlight leaves out zeros, so its width is only a lower bound.

    @property
    def names(self) -> list[str] | list[int]:
        if self.kind == "images":
            return [folders.displayable(image.path) for image in self.content]
        return list(range(len(self.labels)))

    def with_labels(self, column: str) -> "Collection":
        if self.kind != "table":
            return self
        return replace(self, labels=columns.read_labels(self.content, column))


def from_frame(path: Path, frame: pd.DataFrame, separator: str = ",") -> Collection:
    return Collection(path, "table", Table(path, frame, separator).check(), [None] * len(frame))


def read(
    locations: Sequence[files.PathLike], label_name: str | None = None, skip: bool = False
) -> list[Collection]:
    """Opens each location. All unreadable images are named together, and `skip` leaves them out."""
    problems: list[str] = []
    collections = []
    for collection in [_open(location, label_name) for location in locations]:
        if collection.kind == "images":
            found = list(zip(folders.inspect(collection.content), collection.labels, strict=True))
            for path, (image, _) in zip(collection.content, found, strict=True):
                problems += [f"\n  {folders.displayable(path)}: {image}"] * isinstance(image, str)
            good = [pair for pair in found if not isinstance(pair[0], str)]
            collection = replace(
                collection, content=[x for x, _ in good], labels=[y for _, y in good]
            )
        collections.append(collection)
    if problems and not skip:
        raise ArtnError(
            f"{len(problems)} image(s) cannot be read. Fix them, or add --skip-unreadable:"
            + "".join(problems)
        )
    if problems:
        print(f"Skipping {len(problems)} unreadable image(s):{''.join(problems)}", file=sys.stderr)
    if not any(collection.labels for collection in collections):
        raise ArtnError(f"{locations[0]} holds no readable image. Convert them to PNG or JPEG.")
    return collections


def check_kind(collection: Collection, wanted: str) -> None:
    if collection.kind != wanted:
        raise ArtnError(
            f"{collection.path} is {_DESCRIPTIONS[collection.kind]}, but the source is "
            f"{_DESCRIPTIONS[wanted]}. Give both in the same form."
        )


def _open(location: files.PathLike, label_name: str | None) -> Collection:
    path = Path(location).expanduser()
    suffix = path.suffix.lower()
    if not str(location) or not path.exists():
        raise ArtnError(f"'{location}' does not exist. Check the path.")
    if path.is_dir():
        return _images(path, folders.list_folder(path))
    if folders.is_image(path.name):
        return _images(path, [(path, None)])
    if suffix == ".npz":
        return Collection(path, "vectors", *matrices.read_npz(path, label_name))
    if suffix in (".parquet", ".pq"):
        try:
            frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
        except (ValueError, OSError) as error:
            raise ArtnError(f"{path} is damaged ({first_line(error)}). Save it again.") from None
        return from_frame(path, frame.reset_index(drop=True))
    if suffix in (".xls", ".xlsx", ".ods", ".pkl", ".pickle", ".npy", ".json", ".zip", ".gz"):
        raise ArtnError(f"{path}: {suffix} files are not read. Use a folder, CSV, Parquet or .npz.")
    if suffix not in (".csv", ".tsv"):
        if listing := folders.list_lines(path):
            return _images(path, listing)
        if "svm" in suffix or _has_index_value_pairs(path):
            return Collection(path, "vectors", *matrices.read_svmlight(path), sparse=True)
    rows, separator = delimited.read_rows(path)
    if listing := folders.list_rows(path, rows, label_name):
        return _images(path, listing)
    columns.check_size(path, len(rows), max(len(cells) for _, cells in rows))
    return from_frame(path, delimited.to_frame(path, rows), separator)


def _images(path: Path, listing: folders.Listing) -> Collection:
    return Collection(path, "images", [x for x, _ in listing], [y for _, y in listing])


def _has_index_value_pairs(path: Path) -> bool:
    words = delimited.read_text(path)[:10_000].split()
    return 3 * sum(word.partition(":")[0].isdigit() and ":" in word for word in words) > len(words)
