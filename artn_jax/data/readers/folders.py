"""Finds users' images in folders and list files, and checks that each can be read."""

import os
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError
from tqdm import tqdm

from artn_jax import files
from artn_jax.data.archives import is_litter
from artn_jax.data.images import MAX_PIXELS, decode
from artn_jax.data.readers import delimited
from artn_jax.data.readers.labels import LABEL_NAMES, fold
from artn_jax.errors import ArtnError, first_line

# HEIC is here so that such files are named as unreadable, not passed over.
_SUFFIX = r"\.(?:jpe?g|jfif|png|bmp|gif|tiff?|webp|p[bgpn]m|avif|hei[cf])"
_LIST_LINE = re.compile(rf'"?(.*?{_SUFFIX})"?(?:[\s,;]+"?(.*?)"?)?', re.IGNORECASE)

Listing = list[tuple[Path, str | None]]


@dataclass(frozen=True)
class ImageFile:
    path: Path
    digest: str
    side: int  # The longer one, perhaps reduced for a large JPEG.
    coloured: bool


def is_image(name: str) -> bool:
    return bool(re.search(_SUFFIX + "$", name, re.IGNORECASE))


def list_folder(folder: Path) -> Listing:
    """Every image below a folder, with the name of the first subfolder as its label."""
    listing: Listing = []
    for root, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(root)
        above = {parent.resolve() for parent in (here, *here.parents)}  # A link may lead back up.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not is_litter(Path(name)) and (here / name).resolve() not in above
        )
        label = next(map(displayable, here.relative_to(folder).parts), None)
        kept = sorted(name for name in names if is_image(name) and not is_litter(Path(name)))
        listing += [(here / name, label) for name in kept]
    if not listing:
        raise ArtnError(f"{folder} holds no images. Give a folder of images, a list, or a table.")
    return listing


def list_lines(path: Path) -> Listing:
    """Lines of a path and perhaps a label. Empty if the file names no images."""
    entries: list[tuple[str, str]] = []
    for number, line in enumerate(delimited.read_text(path).splitlines(), start=1):
        if not line.strip(" \t,;") or line.startswith("#"):
            continue
        if match := _LIST_LINE.fullmatch(line.strip()):
            entries.append((match[1], match[2] or ""))
        elif entries:  # Before the first entry, it is a title or a header.
            raise ArtnError(f"{path}, line {number} names no image. Correct or remove that line.")
        elif number > 20:
            break
    return _located(path, entries)


def list_rows(path: Path, rows: list[delimited.Row], label_name: str | None) -> Listing:
    """A CSV list of images. Empty if the rows are a table of features instead."""
    start = next((i for i, (_, row) in enumerate(rows[:20]) if any(map(is_image, row))), None)
    if start is None:
        return []
    first = rows[start][1]
    place = list(map(is_image, first)).index(True)
    header = list(map(fold, rows[start - 1][1])) if start else []
    wanted = [fold(label_name)] if label_name else LABEL_NAMES
    labels = [header.index(name) for name in wanted if name in header]
    if len(first) == 2:
        labels = [1 - place]
    entries = []
    for _, row in rows[start:]:
        row = row + [""] * max(len(first), len(header))
        entries.append((row[place], row[labels[0]] if labels else ""))
    listing = _located(path, entries)
    # A table of features may have a column of file names too.
    return listing if len(first) <= 2 or any(p.is_file() for p, _ in listing[:20]) else []


def inspect(paths: list[Path]) -> list[ImageFile | str]:
    """Decodes each file once, and keeps only a few facts, or why it cannot be read."""
    pace = 0.2 if sys.stderr.isatty() else 10
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        warnings.simplefilter("ignore")
        chunks = (paths[start : start + 256] for start in range(0, len(paths), 256))
        found = (result for chunk in chunks for result in pool.map(_inspect, chunk))
        return list(tqdm(found, "Checking images", len(paths), delay=2, mininterval=pace))


def displayable(name: object) -> str:
    """A path as text, even if its bytes are not UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def _inspect(path: Path) -> ImageFile | str:
    try:
        content = path.read_bytes()
        image = decode(content, 128)
    except UnidentifiedImageError:
        return "not an image in a known format"
    except Image.DecompressionBombError:
        return f"more than the limit of {MAX_PIXELS:,} pixels; scale it down"
    except Exception as error:  # Pillow's decoders raise many kinds.
        return getattr(error, "strerror", None) or first_line(error)
    sample = np.asarray(image.resize((16, 16), Image.Resampling.NEAREST).convert("RGB"))
    coloured = bool(np.ptp(sample, axis=-1).max() > 12)
    return ImageFile(path, files.digest([content]), max(image.size), coloured)


def _located(path: Path, entries: list[tuple[str, str]]) -> Listing:
    """Paths count from the list's folder, the one above it (as in TLlib) or the current one."""
    names = [name.replace("\\", "/") for name, _ in entries]
    bases = (path.parent, path.absolute().parent.parent, Path())
    base = max(bases, key=lambda base: sum((base / name).is_file() for name in names[:20]))
    return [(base / name, label or None) for name, (_, label) in zip(names, entries, strict=True)]


def _raise(error: OSError) -> None:
    raise error
