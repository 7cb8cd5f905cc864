"""Shows an example to a person: as a small picture, or as the values in its row."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from artn_jax.analysis.charts import class_colour
from artn_jax.analysis.records import Example
from artn_jax.data.rows import Inputs, take

MOST_SHOWN = 200  # Later examples get only their names.

_SIDE = 96
_MOST_CHANNELS = 12
_MOST_CHARACTERS = 600
_LONG_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]{8,}")  # Such as 25.325000000000003.


@dataclass(frozen=True)
class Previews:
    """What can be shown of each target row."""

    name: Callable[[int], str]
    inputs: Inputs
    value_names: tuple[str, ...] = ()
    cells: Callable[[np.ndarray], Sequence[Iterable[object]]] | None = None  # Of some rows.

    def examples(
        self, rows: np.ndarray, predicted: np.ndarray, confidence: np.ndarray
    ) -> tuple[Example, ...]:
        """`predicted` and `confidence` have a value for every target row."""
        shown = rows[:MOST_SHOWN]
        cells = self.cells(shown) if self.cells else [()] * len(shown)
        examples = []
        for place, row in enumerate(rows.tolist()):
            picture: str | None = None
            values: tuple[str, ...] = ()
            if place < len(shown):
                picture, values = thumbnail(self.inputs, row), as_values(cells[place])
            answer = int(predicted[row]), float(confidence[row])
            examples.append(Example(self.name(row), *answer, picture, values, row))
        return tuple(examples)


def thumbnail(inputs: Inputs, row: int) -> str | None:
    """A PNG in base64 of an image, or of a signal's curves. Other inputs have none."""
    if len(inputs.shape) not in (3, 4):
        return None
    example = take(inputs, np.array([row]))[0]
    if example.ndim == 2:
        image = _curves(example)
    elif example.shape[-1] in (1, 3):
        image = _picture(example)
    else:
        return None
    return as_base64(image)


def as_base64(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "png")
    return base64.b64encode(content.getvalue()).decode()


def as_values(cells: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(_as_value, cells))


def _as_value(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.7g}"
    text = str(cell)
    if _LONG_DECIMAL.fullmatch(text):
        return f"{float(text):.7g}"
    return text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "..."


def _picture(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8:
        pixels = (np.nan_to_num(pixels).clip(0, 1) * 255).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    image.thumbnail((_SIDE, _SIDE))
    return image


def _curves(window: np.ndarray) -> Image.Image:
    """Each channel of a `[time, channels]` window, on one scale."""
    window = np.nan_to_num(window[:, :_MOST_CHANNELS].astype(float), posinf=0, neginf=0)
    heights = (_SIDE - 1) * (window.max() - window) / (np.ptp(window) or 1)
    times = np.linspace(0, _SIDE - 1, len(window))
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    for channel, curve in enumerate(heights.T):
        ImageDraw.Draw(image).line(list(zip(times, curve, strict=True)), class_colour(channel))
    return image
