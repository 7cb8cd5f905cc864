"""Checks that each of a user's images can be read, and that it shows something."""

import functools
import io
import os
import re
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from artn_jax import files
from artn_jax.data import images
from artn_jax.data.bands import Bands, is_opacity, read_bands
from artn_jax.data.images import IMAGE_SUFFIX, MAX_PIXELS, Range
from artn_jax.errors import first_line, raise_unless_damage
from artn_jax.progress import progress

# The formats that are looked for in a file with an unusual name.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000")
_BLANK = 4  # Pixels that differ by less than this, of 255, show nothing.
_DARK = 20


@dataclass(frozen=True)
class ImageFile:
    path: Path
    digest: str
    side: int  # The longer one, perhaps reduced for a large JPEG.
    coloured: bool
    pages: int = 1
    extent: Range = (0, 255)  # Its least and greatest value.
    depth: str | None = None  # The kind of its values, unless they are bytes.
    levels: Range | None = None  # For those, the values that are shown as black and as white.
    bulk: Range | None = None  # For those, the range of all but the outermost thousandths.
    content: bytes | None = field(default=None, repr=False)  # If it is no file of its own.
    by_bands: bool = False  # Whether `read_bands` reads it, and not Pillow.
    has_unused_band: bool = False
    has_doubtful_alpha: bool = False  # Its transparency may be a measurement.

    def read(self) -> bytes:
        """The content of an image file of bytes."""
        content = self.path.read_bytes() if self.content is None else self.content
        if self.by_bands and (bands := read_bands(content, MAX_PIXELS)):
            image = images.from_bands(bands, self.levels or (0, 255))
        elif self.levels is not None:
            image = images.decode(content, self.side, self.levels)
        else:
            return content
        file = io.BytesIO()
        image.save(file, "PPM")
        return file.getvalue()


@dataclass(frozen=True)
class StoredImage:
    """An image file that a table holds in a cell."""

    path: Path  # The table's, and the row, for messages.
    content: bytes = field(repr=False)


def has_image_name(name: str) -> bool:
    return bool(re.search(IMAGE_SUFFIX, name))


def holds_image(path: Path) -> bool:
    return path.is_file() and is_image(path)


def is_image(file: Path | bytes) -> bool:
    opened = file if isinstance(file, Path) else io.BytesIO(file)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(opened, formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def inspect(found: Sequence[Path | StoredImage], by_bands: bool = True) -> list[ImageFile | str]:
    """Decodes each image once, and keeps only a few facts, or why it cannot be read."""
    threads, one = min(os.cpu_count() or 1, 8), functools.partial(_inspect, by_bands=by_bands)
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        chunks = (found[start : start + 256] for start in range(0, len(found), 256))
        results = (result for chunk in chunks for result in pool.map(one, chunk))
        return list(progress(results, "Checking images", len(found), " images"))


def as_pillow_reads(found: Sequence[ImageFile]) -> list[ImageFile]:
    """The images as a model of format 1 or 2 saw them in training, if Pillow opens them at all."""
    again = list(found)
    rows = [row for row, image in enumerate(found) if image.by_bands and image.content is None]
    for row, image in zip(rows, inspect([found[row].path for row in rows], False), strict=True):
        again[row] = found[row] if isinstance(image, str) else image
    return again


def describe_image(content: bytes) -> tuple[str, int, bool]:
    """An image's digest, its longer side, and whether it has colour."""
    image = images.decode(content, 128)
    return files.digest([content]), max(image.size), _is_coloured(image)


def with_levels(found: Sequence[ImageFile], saved: dict[str, Range]) -> list[ImageFile]:
    """Gives all images of one depth the same levels, so that a dim one stays dimmer than the rest.

    A model's `saved` levels are used wherever the images roughly fit them.
    """
    levels = {}
    for depth in {image.depth for image in found if image.depth}:
        extents = np.array([image.extent for image in found if image.depth == depth])
        levels[depth] = choose_levels((float(extents.min()), float(extents.max())), depth, saved)
    return [replace(x, levels=levels[x.depth]) if x.depth else x for x in found]


def choose_levels(extent: Range, depth: str, saved: dict[str, Range]) -> Range:
    if depth in saved:
        black, white = saved[depth]
        if extent[0] >= black - (white - black) / 2 and extent[1] <= white + (white - black) / 2:
            return black, white
    return images.levels_for(extent, depth)


def levels_of(found: Sequence[ImageFile]) -> dict[str, Range]:
    return {x.depth: x.levels for x in found if x.depth and x.levels}


def image_notes(where: Path, found: Sequence[ImageFile]) -> list[str]:
    return [
        f"{where} has {depth} images. {black:g} is read as black and {white:g} as white."
        for depth, (black, white) in levels_of(found).items()
    ]


def image_warnings(where: Path, found: Sequence[ImageFile]) -> list[str]:
    messages = []
    if stacks := [image for image in found if image.pages > 1]:
        messages.append(
            f"{where} has {len(stacks):,} image(s) with several pages or frames, and only the "
            f"first of each is read: {stacks[0].path.name} has {stacks[0].pages}, of which "
            f"{stacks[0].pages - 1} are ignored. Save the page that matters, or a projection."
        )
    messages += band_warnings(where, found)
    shown = np.array([_shown(image) for image in found])
    blank = np.flatnonzero(shown[:, 1] - shown[:, 0] < _BLANK)
    if len(blank):
        messages.append(
            f"{where} has {len(blank):,} blank image(s), such as {found[blank[0]].path.name}."
        )
    elif shown.max() < _DARK:
        messages.append(
            f"The images of {where} are nearly black: no pixel is above {shown.max():.0f} of 255. "
            "Stretch their contrast, and save them with 8 bits a channel."
        )
    if 2 * sum(map(_is_faint, found)) > len(found):
        messages.append(
            f"Most images of {where} are nearly blank, since a few extreme pixels set the range. "
            "If those are faults, clip them, and save the images again."
        )
    return messages


def band_warnings(where: Path, found: Sequence[ImageFile]) -> list[str]:
    messages = []
    if extra := [image for image in found if image.has_unused_band]:
        messages.append(
            f"{where} has {len(extra):,} image(s) with a fourth band, or a second, that is not "
            f"transparency, such as {extra[0].path.name}. It is left out, since the backbones "
            "take 1 band or 3. To use it, save it in the place of a colour."
        )
    if 2 * sum(image.has_doubtful_alpha for image in found) > len(found):
        messages.append(
            f"Most images of {where} have a fourth band that is taken for transparency, though "
            "few of their pixels are opaque. If it is a measurement, save them without it."
        )
    return messages


def _is_faint(image: ImageFile) -> bool:
    if image.bulk is None or image.levels is None:
        return False
    share = (image.bulk[1] - image.bulk[0]) / (image.levels[1] - image.levels[0])
    return 0 < 255 * share < _DARK


def _shown(image: ImageFile) -> Range:
    black, white = image.levels or (0, 255)
    least, greatest = (255 * (value - black) / (white - black) for value in image.extent)
    return least, greatest


def _inspect(found: Path | StoredImage, by_bands: bool) -> ImageFile | str:
    try:
        if isinstance(found, StoredImage):
            image = _describe(found.path, found.content, by_bands)
            return replace(image, content=found.content)
        if found.exists() and not found.is_file():
            return "not a file"
        return _describe(found, found.read_bytes(), by_bands)
    except UnidentifiedImageError:
        return "not an image in a known format"
    except Image.DecompressionBombError:
        return f"more than the limit of {MAX_PIXELS:,} pixels; scale it down"
    except OSError as error:
        return error.strerror or first_line(error)
    except Exception as error:  # The decoders raise many kinds.
        raise_unless_damage(error)
        return first_line(error)


def _describe(path: Path, content: bytes, by_bands: bool) -> ImageFile:
    if by_bands and (bands := read_bands(content, MAX_PIXELS)):
        return _describe_bands(path, content, bands)
    opened = images.open_image(content)
    depth = images.depth_of(opened)
    # The further frames of a camera's JPEG are previews.
    pages = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
    image = images.decode(content, 128)
    extremes = np.array(image.getextrema()).reshape(-1, 2)
    widest = extremes[np.ptp(extremes, axis=1).argmax()].tolist()
    extent = images.extent_of(np.asarray(opened)) if depth else (widest[0], widest[1])
    return ImageFile(
        path,
        files.digest([content]),
        max(image.size),
        _is_coloured(image),
        pages,
        extent,
        depth,
        bulk=_bulk(np.asarray(opened), extent) if depth else None,
        has_doubtful_alpha=opened.mode == "RGBA" and not is_opacity(np.asarray(opened)[..., 3]),
    )


def _describe_bands(path: Path, content: bytes, bands: Bands) -> ImageFile:
    depth, extent = images.depth_of_values(bands.values), images.extent_of(bands.values)
    image = images.from_bands(bands, images.levels_for(extent, depth) if depth else (0, 255))
    return ImageFile(
        path,
        files.digest([content, b"bands"]),  # Features of Pillow's reading may be in the cache.
        max(image.size),
        _is_coloured(image),
        bands.pages,
        extent,
        depth,
        bulk=_bulk(bands.values, extent) if depth else None,
        by_bands=True,
        has_unused_band=bands.has_unused,
    )


def _bulk(values: np.ndarray, extent: Range) -> Range:
    sample = values.ravel()[:: values.size // 50_000 + 1]
    sample = sample[(sample >= extent[0]) & (sample <= extent[1])]
    if not sample.size:
        return extent
    least, greatest = np.quantile(sample, (0.001, 0.999), method="nearest")
    return float(least), float(greatest)


def _is_coloured(image: Image.Image) -> bool:
    sample = np.asarray(image.resize((16, 16), Image.Resampling.NEAREST).convert("RGB"))
    return bool(np.ptp(sample, axis=-1).max() > 12)
