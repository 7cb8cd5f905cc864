"""The studies' charts, as PNG bytes."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from artn_jax.analysis.charts import SOURCE_COLOUR, TARGET_COLOUR, Series, class_colour

__all__ = ["Series", "class_colour", "draw_lines", "draw_map", "panels", "to_png"]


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
