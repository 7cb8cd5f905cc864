"""From an image file to the pixels that a network takes."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from artn_jax import files

MAX_PIXELS = 150_000_000


@dataclass(frozen=True)
class ImageFormat:
    """Resize to `resize` pixels square, then crop or pad about the centre to `size`."""

    size: int
    resize: int
    channels: int = 3


def decode(content: bytes, side: int) -> Image.Image:
    """An upright RGB image, from any mode. `side` lets a large JPEG be decoded at a lower scale."""
    image: Image.Image = Image.open(io.BytesIO(content))
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError(f"it has more than {MAX_PIXELS:,} pixels; scale it down")
    image.draft(None, (2 * side, 2 * side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit values at 255.
        return Image.fromarray(np.rint(np.asarray(image) / 257).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def fit(
    image: Image.Image, form: ImageFormat, rng: np.random.Generator | None = None
) -> np.ndarray:
    """`[size, size, channels]` bytes. Given `rng`, the crop is random and may be mirrored."""
    image = image.convert("RGB" if form.channels == 3 else "L")
    image = image.resize((form.resize, form.resize), Image.Resampling.BICUBIC)
    spare = form.resize - form.size
    left, top = [spare // 2] * 2 if rng is None else rng.integers(spare + 1, size=2).tolist()
    pixels = np.asarray(image.crop((left, top, left + form.size, top + form.size)))
    pixels = pixels.reshape(form.size, form.size, form.channels)
    return pixels[:, ::-1] if rng is not None and rng.random() < 0.5 else pixels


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
        generators = rngs or [None] * len(rows)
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
