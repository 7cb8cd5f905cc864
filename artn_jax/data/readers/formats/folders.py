"""Finds the images, texts or Parquet parts in a folder, and counts what it passes over."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from artn_jax.data.archives import is_litter
from artn_jax.data.readers.formats.image_files import (
    has_image_name,
    holds_image,
)
from artn_jax.errors import some_of
from artn_jax.progress import progress


@dataclass(frozen=True)
class TextFile:
    path: Path
    text: str


def list_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Every file below a folder, and the links that lead back up and so are not followed."""
    found, loops = [], []
    walk = os.walk(folder, onerror=_raise, followlinks=True)
    for root, subfolders, names in progress(walk, f"Listing {folder}", unit=" folders"):
        here = Path(root)
        subfolders[:] = sorted(name for name in subfolders if not is_litter(Path(name)))
        for name in [name for name in subfolders if (here / name).is_symlink()]:
            if (here / name).resolve() in {above.resolve() for above in (here, *here.parents)}:
                subfolders.remove(name)
                loops.append(here / name)
        found += [here / name for name in sorted(names) if not is_litter(Path(name))]
    return found, loops


def images_among(paths: list[Path]) -> list[Path]:
    """Those named like an image, and those that are one under another name."""
    paths_seen = progress(paths, "Looking for images", len(paths), " files")
    return [path for path in paths_seen if has_image_name(path.name) or holds_image(path)]


def describe_files(paths: list[Path]) -> str:
    """Such as `3 .xml, 1 broken link`."""
    kinds = Counter(_kind(path) for path in paths)
    return some_of([f"{count:,} {kind}" for kind, count in kinds.most_common()], 5)


def displayable(name: object) -> str:
    """A path as text, even if its bytes are not UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def _kind(path: Path) -> str:
    if not path.exists():
        return "broken link(s)"
    if path.is_dir():
        return "link(s) to a folder above"
    return displayable(path.suffix.lower()) or "without a suffix"


def _raise(error: OSError) -> None:
    raise error
