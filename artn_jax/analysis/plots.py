"""Charts as PNG bytes. They hold no names of users' classes or files, which stay text in HTML."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

SOURCE_COLOUR, TARGET_COLOUR = "#0072b2", "#e69f00"
_PALETTE = [
    colour
    for name, count in (("tab10", 10), ("tab20b", 20), ("Set2", 8))
    for colour in matplotlib.colormaps[name](np.arange(count))
]

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]


def panels(rows: int = 1, columns: int = 1) -> tuple[Figure, Any]:
    """A figure and its axes in a flat list."""
    figure = Figure(figsize=(4.2 * columns, 3.1 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def to_png(figure: Figure, dpi: int = 130) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=dpi, metadata={"Software": None})
    return content.getvalue()


def draw_lines(axes: Any, series: Series, x_label: str = "step") -> None:
    for name, (x, y) in series.items():
        axes.plot(x, y, label=name, marker="o" if len(x) < 12 else None, markersize=4)
    axes.set_xlabel(x_label)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, fontsize=8)


def draw_map(axes: Any, found: Mapping[str, Any], by_class: bool) -> None:
    """A t-SNE map. Source points are dots and target points are crosses."""
    points, count = np.array(found["points"]), found["source_count"]
    parts = (slice(count), "o", SOURCE_COLOUR), (slice(count, None), "x", TARGET_COLOUR)
    for name, (part, marker, colour) in zip(("source", "target"), parts, strict=True):
        colours = list(map(class_colour, found["labels"][part])) if by_class else colour
        axes.scatter(
            *points[part].T, 11, colours, marker=marker, linewidths=0.8, alpha=0.7, label=name
        )
    axes.set_axis_off()
    if not by_class:
        axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(-0.08, 1.08))


def class_colour(number: int) -> str:
    return to_hex(_PALETTE[number % len(_PALETTE)])
