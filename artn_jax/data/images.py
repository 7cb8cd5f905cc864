"""From an image file to the pixels that a network takes."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps

from artn_jax import files
from artn_jax.data.bands import Bands

MAX_PIXELS = 150_000_000
# HEIC is here so that such files are named as unreadable, not passed over.
IMAGE_SUFFIX = r"(?i)\.(?:jpe?g|jpe|jfif|jp2|png|bmp|gif|tiff?|tga|webp|p[bgpn]m|avif|hei[cf])$"

# What a saturated pixel, or one without data, is usually set to.
_MARKS = (65535, -9999, -32768)

Range = tuple[float, float]


@dataclass(frozen=True)
class ImageFormat:
    """Resize to `resize` pixels square, then crop or pad about the centre to `size`."""

    size: int
    resize: int
    channels: int = 3
    keep_aspect: bool = False  # Whether an oblong image is first cut to the square in its centre.


def open_image(content: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(content))
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError(f"it has more than {MAX_PIXELS:,} pixels; scale it down")
    return image


def decode(content: bytes, side: int, levels: Range | None = None) -> Image.Image:
    """An upright image of bytes, from any mode. `side` lets a large JPEG be decoded smaller.

    `levels` are black and white for an image of deeper values. By default, its own decide.
    """
    image = open_image(content)
    depth = depth_of(image)
    image.draft(None, (2 * side, 2 * side))
    image = ImageOps.exif_transpose(image)
    if depth:  # Pillow's own conversion clips at 255.
        values = np.asarray(image)
        return Image.fromarray(to_bytes(values, levels or levels_for(extent_of(values), depth)))
    if image.has_transparency_data:
        return _on_background(image.convert("RGBA"))
    return image.convert("RGB")


def from_bands(bands: Bands, levels: Range) -> Image.Image:
    """What `decode` gives, for an image that Pillow does not read itself."""
    pixels = to_bytes(bands.values, levels)
    image = Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels[..., 0]).convert("RGB")
    if bands.opacity is not None:
        image.putalpha(Image.fromarray(to_bytes(bands.opacity, (0, 1))))
        image = _on_background(image)
    image.getexif()[ExifTags.Base.Orientation] = bands.orientation
    return ImageOps.exif_transpose(image)


def to_bytes(values: np.ndarray, levels: Range) -> np.ndarray:
    """`levels` are the values of black and of white."""
    black, white = levels
    scaled = np.nan_to_num((values.astype(np.float64) - black) / ((white - black) / 255))
    return np.asarray(np.rint(scaled).clip(0, 255), np.uint8)


def depth_of_values(values: np.ndarray) -> str | None:
    """The kind of an array's values, unless they are bytes."""
    if values.dtype == np.uint8:
        return None
    if values.dtype.kind == "f":
        return "floating-point"
    return "16-bit" if values.itemsize == 2 else "32-bit"


def depth_of(image: Image.Image) -> str | None:
    """The kind of an image's values, unless they are bytes."""
    if image.mode == "I" and image.format == "TIFF":
        return "32-bit"
    return {"I": "16-bit", "F": "floating-point"}.get(image.mode[0])


def extent_of(values: np.ndarray) -> Range:
    """The least and the greatest value. Marks do not count, unless nothing else shows."""
    finite = values[np.isfinite(values)]
    is_marked = np.abs(finite) > np.float64(1e30)
    for mark in _MARKS:
        is_marked |= finite == np.float64(mark)
    measured = finite[~is_marked]
    if measured.size and measured.min() < measured.max():
        return float(measured.min()), float(measured.max())
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 0)


def levels_for(extent: Range, depth: str) -> Range:
    """Black and white: the smallest usual range that holds the values, unless they barely fill it.

    Files do not say how many of their bits a sensor used.
    """
    least, greatest = extent
    whites = [2.0**bits - 1 for bits in (8, 10, 12, 14, 16)]
    if depth == "floating-point":
        whites.insert(0, 1)
    white = next((white for white in whites if greatest <= white), None)
    if white and least >= 0 and (greatest - least >= white / 8 or greatest == least):
        return 0, white
    return least, greatest if greatest > least else least + 1


def _on_background(image: Image.Image) -> Image.Image:
    """On white, or on black if nothing would show on white."""

    def on(colour: str) -> Image.Image:
        return Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")

    white = on("white")
    return white if np.min(white.getextrema()) < 240 else on("black")


def fit(
    image: Image.Image, form: ImageFormat, rng: np.random.Generator | None = None
) -> np.ndarray:
    """`[size, size, channels]` bytes. Given `rng`, the crop is random and may be mirrored."""
    image = image.convert("RGB" if form.channels == 3 else "L")
    image = _centre(image) if form.keep_aspect else image
    image = image.resize((form.resize, form.resize), Image.Resampling.BICUBIC)
    spare = form.resize - form.size
    left, top = [spare // 2] * 2 if rng is None else rng.integers(spare + 1, size=2).tolist()
    pixels = np.asarray(image.crop((left, top, left + form.size, top + form.size)))
    pixels = pixels.reshape(form.size, form.size, form.channels)
    return pixels[:, ::-1] if rng is not None and rng.random() < 0.5 else pixels


def _centre(image: Image.Image) -> Image.Image:
    """The central square. A long strip keeps half its length, as a square would lose too much."""
    short_side = min(image.size)
    width, height = max(short_side, image.width // 2), max(short_side, image.height // 2)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def fit_all(images: np.ndarray, form: ImageFormat) -> np.ndarray:
    """`fit` for `[n, height, width, channels]` bytes."""
    if form.resize == form.size and images.shape[1:] == (form.size, form.size, form.channels):
        return images
    fitted = np.empty((len(images), form.size, form.size, form.channels), np.uint8)
    for index, pixels in enumerate(images):
        fitted[index] = fit(Image.fromarray(pixels.squeeze()), form)
    return fitted


@dataclass(frozen=True)
class ImageStream:
    """Images that stay on disk, and are decoded when asked for."""

    encoded: Callable[[int], bytes]  # From a row number to the image file's content.
    count: int
    form: ImageFormat
    digests: Sequence[str]  # One for each image, or one for all. They change when the images do.

    def __len__(self) -> int:
        return self.count

    @property
    def shape(self) -> tuple[int, ...]:
        return self.count, self.form.size, self.form.size, self.form.channels

    def read(self, row: int, rng: np.random.Generator | None = None) -> np.ndarray:
        return fit(decode(self.encoded(row), self.form.resize), self.form, rng)

    def take(
        self, rows: np.ndarray, rngs: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        generators: Sequence[np.random.Generator | None] = rngs or [None] * len(rows)
        return np.stack([self.read(int(i), rng) for i, rng in zip(rows, generators, strict=True)])

    def read_all(self) -> np.ndarray:
        images = np.empty(self.shape, np.uint8)
        for row in range(self.count):
            images[row] = self.read(row)
        return images

    def select(self, rows: np.ndarray) -> "ImageStream":
        """Some rows of a stream that has a digest for each image."""
        digests = [self.digests[row] for row in rows]
        return ImageStream(lambda i: self.encoded(int(rows[i])), len(rows), self.form, digests)

    @property
    def digest(self) -> str:
        return files.digest(self.digests)
