"""Arrays of three or four axes, as images or as windows of signals."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from artn_jax.data.bands import is_opacity
from artn_jax.data.images import Range, depth_of_values, extent_of, to_bytes
from artn_jax.data.readers.formats.image_files import ImageFile, choose_levels, describe_image
from artn_jax.errors import ArtnError
from artn_jax.progress import progress

SHORTEST_WINDOW = 8
_CHANNELS = (1, 3, 4)  # Grey, RGB and RGBA.


def are_images(x: np.ndarray) -> bool:
    """Four axes are images. So are three, for bytes with two long sides or squares of pixels."""
    if x.ndim != 3:
        return x.ndim == 4
    if x.dtype == np.uint8 and min(x.shape[1:]) >= 16:
        return True
    return bool(x.shape[1] == x.shape[2] and x.min() >= 0 and x.max() <= 255)


def as_images(path: Path, x: np.ndarray, saved: dict[str, Range]) -> list[ImageFile]:
    """Each image as a PNG, so that every later step treats it exactly as it treats a file.

    `saved` are a model's levels of black and white, as for `image_files.with_levels`.
    """
    x = _channels_last(path, x)
    depth, (black, white) = _levels(x, saved)
    levels = (black, white) if depth else None
    images = []
    for values in progress(x, "Converting images", len(x), " images"):
        pixels = to_bytes(values, (black, white))
        file = io.BytesIO()
        Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels).save(file, "PNG")
        content = file.getvalue()
        facts = describe_image(content)
        is_doubtful = pixels.shape[-1] == 4 and not is_opacity(pixels[..., 3])
        image = ImageFile(path, *facts, depth=depth, levels=levels, content=content)
        images.append(replace(image, has_doubtful_alpha=is_doubtful))
    return images


def as_windows(source: object, x: np.ndarray, time_axis: int) -> np.ndarray:
    """`[n, time, channels]` floats. The rows of a matrix are windows of one channel."""
    if x.ndim not in (2, 3) or x.dtype.kind not in "biuf":
        raise not_windows(source, x)
    with np.errstate(over="ignore"):
        x = x.astype(np.float32, copy=False)
    if np.isinf(x).any():
        raise ArtnError(f"{source} holds an infinite value. Write NaN for a missing sample.")
    if x.ndim == 2:
        return x[:, :, None]
    return x if time_axis == 1 else x.transpose(0, 2, 1)


def not_windows(source: object, x: np.ndarray) -> ArtnError:
    return ArtnError(
        f"{source} is {x.dtype} of shape {x.shape}. Give signals as numbers, in an array of "
        "[n, time, channels] or [n, channels, time]."
    )


def _channels_last(path: Path, x: np.ndarray) -> np.ndarray:
    if x.ndim == 3:
        return x[..., None]
    if x.ndim == 4 and x.shape[3] in _CHANNELS:
        return x
    if x.ndim == 4 and x.shape[1] in _CHANNELS:
        return x.transpose(0, 2, 3, 1)
    raise ArtnError(
        f"{path} has the shape {x.shape}. Give images as [n, height, width, channels] or "
        "[n, channels, height, width], with 1, 3 or 4 channels. The backbones take 1 band (grey) "
        "or 3 (colour), and a fourth is transparency. Of more bands, save three."
    )


def _levels(x: np.ndarray, saved: dict[str, Range]) -> tuple[str | None, Range]:
    """The kind of the values, unless they are bytes, and those that mean black and white."""
    if (depth := depth_of_values(x)) is None:
        return None, (0, 255)
    least, greatest = extent_of(x)
    if x.dtype.kind in "bf" and least >= 0 and greatest <= 1:
        return depth, (0, 1)
    return depth, choose_levels((least, greatest), depth, saved)
