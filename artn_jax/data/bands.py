"""Reads the images that Pillow would misread: deep colour, further bands, and white as zero."""

import io
import logging
from dataclasses import dataclass

import numpy as np

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG = b"\x89PNG\r\n\x1a\n"
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2  # TIFF's photometric interpretations.

# It logs each oddity of a file, and we name those that matter.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class TooManyBands(ValueError):
    def __init__(self, count: int) -> None:
        super().__init__(
            f"it has {count} bands, and the backbones take 1 (grey) or 3 (colour); "
            "save three of them, or a table of each band's features"
        )


@dataclass(frozen=True)
class Bands:
    values: np.ndarray  # [height, width, 1 or 3], in the file's own type.
    opacity: np.ndarray | None  # From 0 to 1.
    has_unused: bool  # Whether a further band was left out.
    pages: int = 1
    orientation: int = 1  # As EXIF numbers it.


def is_opacity(band: np.ndarray) -> bool:
    """Whether a band can be transparency: most pixels are wholly opaque or clear, and some opaque.

    Programs call any fourth band alpha unless they are told otherwise, so a file's word is not
    enough. A measurement, such as infrared, is at the ends of its range in few pixels.
    """
    is_opaque = band >= 0.98 * _full(band)
    return bool(is_opaque.any() and np.mean(is_opaque | (band == 0)) >= 0.5)


def read_bands(content: bytes, most_pixels: int) -> Bands | None:
    """None for an image that Pillow reads as it is, or that is too large to read."""
    if content.startswith(_TIFF):
        return _read_tiff(content, most_pixels)
    # The header gives the size, the bits of a sample, and then 0 for plain grey.
    if not content.startswith(_PNG) or content[24:25] != b"\x10" or content[25:26] == b"\0":
        return None
    if int.from_bytes(content[16:20]) * int.from_bytes(content[20:24]) > most_pixels:
        return None
    import imagecodecs

    values = np.asarray(imagecodecs.png_decode(content))
    if values.shape[2] == 3:
        return Bands(values, None, False)
    return Bands(values[..., :-1], values[..., -1] / 65535, False)


def _read_tiff(content: bytes, most_pixels: int) -> Bands | None:
    import tifffile

    try:
        file = tifffile.TiffFile(io.BytesIO(content))
    except tifffile.TiffFileError:
        return None
    with file:
        if not file.pages or "PhotometricInterpretation" not in file.pages.first.tags:
            return None
        page = file.pages.first
        count, is_deep = page.samplesperpixel, page.bitspersample > 8
        # Unless it is told otherwise, tifffile saves [height, width, bands] as a page for each row.
        shape = list(file.shaped_metadata[0]["shape"]) if file.shaped_metadata else []
        is_sliced = count == 1 and len(shape) == 3 and 1 < shape[2] < min(shape[:2])
        count, pixels = (
            (shape[2], shape[0] * shape[1])
            if is_sliced
            else (count, page.imagewidth * page.imagelength)
        )
        is_inverted = page.photometric == _WHITE_IS_ZERO
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            return None
        if count > 4:
            raise TooManyBands(count)
        is_plain = not is_deep and (count == 1 or count == 3 and page.photometric == _RGB)
        is_deep_grey = count == 1 and not is_inverted and page.dtype not in (np.float16, np.float64)
        if is_plain or is_deep_grey or pixels > most_pixels:
            return None
        stored = file.asarray() if is_sliced else _bands_last(page.asarray(), page.axes)
        is_alpha = count in (2, 4) and any(page.extrasamples) and is_opacity(stored[..., -1])
        if is_alpha and not is_deep:
            return None
        values = stored[..., : 3 if count > 2 else 1]
        if is_inverted:
            white = values.max() if values.dtype.kind == "f" else 2**page.bitspersample - 1
            values = max(white, 1) - values
        opacity = np.clip(stored[..., -1] / _full(stored), 0, 1) if is_alpha else None
        has_unused = count in (2, 4) and not is_alpha
        orientation = int(page.tags.valueof("Orientation", 1))
        return Bands(values, opacity, has_unused, 1 if is_sliced else len(file.pages), orientation)


def _bands_last(values: np.ndarray, axes: str) -> np.ndarray:
    return np.moveaxis(values, axes.index("S"), -1) if "S" in axes else values[..., None]


def _full(values: np.ndarray) -> float:
    """The value of an opaque pixel."""
    if values.dtype.kind in "fb":
        return 1 if values.max() <= 1 else 255
    return float(np.iinfo(values.dtype).max)
