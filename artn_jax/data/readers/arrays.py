"""Arrays of three or four axes, as images or as windows of signals."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from artn_jax import files
from artn_jax.data.images import decode
from artn_jax.errors import ArtnError

SLACK = 0.25  # How far floats may stray outside 0 to 1, as resizing makes them do.
SHORTEST_WINDOW = 8
_CHANNELS = (1, 3, 4)  # Grey, RGB and RGBA.


@dataclass(frozen=True)
class ImageInMemory:
    """The content of an image file, and the facts that are known of one on disk."""

    content: bytes
    digest: str
    side: int
    coloured: bool


def are_images(x: np.ndarray) -> bool:
    """Four axes are images. So are three, if each example is a square of pixel values."""
    if x.ndim == 3:
        return bool(x.shape[1] == x.shape[2] and x.min() >= 0 and x.max() <= 255)
    return x.ndim == 4


def as_images(path: Path, x: np.ndarray) -> list[ImageInMemory]:
    """Each image as a PNG, so that every later step treats it exactly as it treats a file."""
    x = _channels_last(path, x)
    scale = _scale_to_bytes(path, x)
    images = []
    for values in x:
        pixels = np.rint(values * scale).clip(0, 255).astype(np.uint8)
        file = io.BytesIO()
        Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels).save(file, "PNG")
        content = file.getvalue()
        image = decode(content, max(pixels.shape))
        digest = files.digest([content])
        images.append(
            ImageInMemory(
                content,
                digest,
                max(image.size),
                bool(np.ptp(np.asarray(image.resize((16, 16), 0)), axis=-1).max() > 12),
            )
        )
    return images


def as_windows(source: object, x: np.ndarray, time_axis: int) -> np.ndarray:
    """`[n, time, channels]` floats. The rows of a matrix are windows of one channel."""
    if x.ndim not in (2, 3) or x.dtype.kind not in "biuf":
        raise ArtnError(
            f"{source} is {x.dtype} of shape {x.shape}. Give signals as numbers, in an array of "
            "[n, time, channels] or [n, channels, time]."
        )
    with np.errstate(over="ignore"):
        x = x.astype(np.float32, copy=False)
    if np.isinf(x).any():
        raise ArtnError(f"{source} holds an infinite value. Write NaN for a missing sample.")
    if x.ndim == 2:
        return x[:, :, None]
    return x if time_axis == 1 else x.transpose(0, 2, 1)


def _channels_last(path: Path, x: np.ndarray) -> np.ndarray:
    if x.ndim == 3:
        return x[..., None]
    if x.ndim == 4 and x.shape[3] in _CHANNELS:
        return x
    if x.ndim == 4 and x.shape[1] in _CHANNELS:
        return x.transpose(0, 2, 3, 1)
    raise ArtnError(
        f"{path} has the shape {x.shape}. Give images as [n, height, width, channels] or "
        "[n, channels, height, width], with 1, 3 or 4 channels."
    )


def _scale_to_bytes(path: Path, x: np.ndarray) -> float:
    least, greatest = float(x.min()), float(x.max())
    if x.dtype == np.uint16 and greatest > 255:
        return 1 / 257
    if x.dtype.kind in "bf" and least >= -SLACK and greatest <= 1 + SLACK:
        return 255.0
    # Fractions that reach only a little past 1 would turn into a few shades of black.
    if least >= 0 and greatest <= 255 and (greatest > 32 or np.all(x == np.rint(x))):
        return 1.0
    raise ArtnError(
        f"{path} has values from {least:.4g} to {greatest:.4g}. Give pixels from 0 to 1, or from "
        "0 to 255, with no gaps and before any normalization."
    )
