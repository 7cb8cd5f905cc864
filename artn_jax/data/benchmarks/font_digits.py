"""House-number-like digits, rendered from the fonts that matplotlib ships."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_FONTS = (
    *(
        f"DejaVu{face}{weight}"
        for face in ("Sans", "Serif", "SansMono")
        for weight in ("", "-Bold")
    ),
    *("DejaVuSans-Oblique", "DejaVuSerif-Italic", "DejaVuSerif-BoldItalic"),
    *("STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "cmr10", "cmb10", "cmss10", "cmtt10"),
)
_CANVAS = 64


def render(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`[count, 32, 32, 3]` images and their labels. The label is the digit in the middle."""
    import matplotlib

    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    fonts = [ImageFont.truetype(folder / f"{name}.ttf", 48) for name in _FONTS]
    rng = np.random.default_rng(seed)
    labels = rng.integers(10, size=count)
    images = [_draw(int(label), fonts[rng.integers(len(fonts))], rng) for label in labels]
    return np.stack(images), labels


def _draw(digit: int, font: ImageFont.FreeTypeFont, rng: np.random.Generator) -> np.ndarray:
    mask = Image.new("L", (_CANVAS, _CANVAS))
    pen = ImageDraw.Draw(mask)
    _, top, _, bottom = font.getbbox("0", anchor="ms")
    spacing, stroke = font.getlength("0") * rng.uniform(0.85, 1.25), int(rng.random() < 0.3)
    for place in (-1, 0, 1):
        if place == 0 or rng.random() < 0.6:
            text = str(rng.integers(10) if place else digit)
            origin = (_CANVAS / 2 + place * spacing, (_CANVAS - top - bottom) / 2)
            pen.text(origin, text, 255, font, anchor="ms", stroke_width=stroke)
    half_height = (bottom - top) / 2 * rng.uniform(1.1, 1.5)
    half = np.minimum([half_height * rng.uniform(0.9, 1.5), half_height], _CANVAS / 2 - 2)
    centre = _CANVAS / 2 + rng.uniform(-2, 2, 2)
    mask = mask.rotate(rng.normal(0, 6), Image.Resampling.BILINEAR)
    mask = mask.resize((32, 32), box=tuple(np.concatenate([centre - half, centre + half])))
    ink = np.asarray(mask.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.6))))[..., None] / 255
    light, dark = rng.uniform(130, 255, 3), rng.uniform(0, 110, 3)
    back, front = (light, dark) if rng.random() < 0.6 else (dark, light)
    pixels = back + ink * (front - back) + rng.normal(0, rng.uniform(0, 6), (32, 32, 3))
    return np.asarray(pixels.clip(0, 255), np.uint8)
