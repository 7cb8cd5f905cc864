"""Checks that each of a user's images can be read, and that it shows something."""

import io
import os
import re
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from artn_jax import files
from artn_jax.data import images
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

    def read(self) -> bytes:
        """The content of an image file of bytes."""
        content = self.path.read_bytes()
        if self.levels is None:
            return content
        file = io.BytesIO()
        images.decode(content, self.side, self.levels).save(file, "PPM")
        return file.getvalue()


def has_image_name(name: str) -> bool:
    return bool(re.search(IMAGE_SUFFIX, name))


def holds_image(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False


def inspect(paths: list[Path]) -> list[ImageFile | str]:
    """Decodes each file once, and keeps only a few facts, or why it cannot be read."""
    threads = min(os.cpu_count() or 1, 8)
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
        chunks = (paths[start : start + 256] for start in range(0, len(paths), 256))
        found = (result for chunk in chunks for result in pool.map(_inspect, chunk))
        return list(progress(found, "Checking images", len(paths), " images"))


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


def _is_faint(image: ImageFile) -> bool:
    if image.bulk is None or image.levels is None:
        return False
    share = (image.bulk[1] - image.bulk[0]) / (image.levels[1] - image.levels[0])
    return 0 < 255 * share < _DARK


def _shown(image: ImageFile) -> Range:
    black, white = image.levels or (0, 255)
    least, greatest = (255 * (value - black) / (white - black) for value in image.extent)
    return least, greatest


def _inspect(path: Path) -> ImageFile | str:
    try:
        if path.exists() and not path.is_file():
            return "not a file"
        content = path.read_bytes()
        opened = images.open_image(content)
        depth = images.depth_of(opened)
        # The further frames of a camera's JPEG are previews.
        pages = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
        image = images.decode(content, 128)
        bands = np.array(image.getextrema()).reshape(-1, 2)
        widest = bands[np.ptp(bands, axis=1).argmax()].tolist()
        extent = images.extent_of(np.asarray(opened)) if depth else (widest[0], widest[1])
        bulk = _bulk(np.asarray(opened), extent) if depth else None
    except UnidentifiedImageError:
        return "not an image in a known format"
    except Image.DecompressionBombError:
        return f"more than the limit of {MAX_PIXELS:,} pixels; scale it down"
    except OSError as error:
        return error.strerror or first_line(error)
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise_unless_damage(error)
        return first_line(error)
    digest = files.digest([content])
    side, coloured = max(image.size), _is_coloured(image)
    return ImageFile(path, digest, side, coloured, pages, extent, depth, bulk=bulk)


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
