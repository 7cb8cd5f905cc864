"""Where each line, tick and point of the report's charts goes. The page draws them as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.analysis.records import FeatureMap

SOURCE_COLOUR, TARGET_COLOUR = "#0072b2", "#e69f00"
# The plotted area, inside a picture of 420 by 270.
LEFT, RIGHT, TOP, BOTTOM = 46, 404, 10, 236

_PALETTE = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f"),
    *("#bcbd22", "#17becf", "#393b79", "#637939", "#8c6d31", "#843c39", "#7b4173", "#9c9ede"),
    *("#b5cf6b", "#e7ba52", "#e7969c", "#de9ed6", "#66c2a5", "#fc8d62", "#5254a3", "#ad494a"),
)

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    points: list[tuple[float, float]]
    is_joined: bool = True  # Or else it is only dots.


@dataclass(frozen=True)
class LineChart:
    title: str
    lines: list[Line]
    x_ticks: list[tuple[float, str]]  # A position and its label.
    y_ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    colour: str
    is_source: bool


@dataclass(frozen=True)
class Scatter:
    title: str
    points: list[Point]


def class_colour(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]


def line_chart(title: str, series: Series, start: float = 0) -> LineChart:
    x_ticks = round_ticks(start, max(max(x) for x, _ in series.values()))
    values = [value for _, y in series.values() for value in y]
    y_ticks = round_ticks(min(values), max(values))

    def across(x: Sequence[float]) -> list[float]:
        return _place(x, x_ticks[0], x_ticks[-1], LEFT, RIGHT)

    def up(y: Sequence[float]) -> list[float]:
        return _place(y, y_ticks[0], y_ticks[-1], BOTTOM, TOP)

    lines = [
        Line(name, class_colour(index), list(zip(across(x), up(y), strict=True)))
        for index, (name, (x, y)) in enumerate(series.items())
    ]
    return LineChart(
        title,
        lines,
        list(zip(across(x_ticks), (f"{tick:,g}" for tick in x_ticks), strict=True)),
        list(zip(up(y_ticks), (f"{tick:.4g}" for tick in y_ticks), strict=True)),
    )


def against_the_truth(points: Sequence[Sequence[float]]) -> LineChart | None:
    """From pairs of a true and a predicted value."""
    if not points:
        return None
    true, predicted = np.array(points).T.tolist()
    ends = [min(true), max(true)]
    series = {"examples": (true, predicted), "no error": (ends, ends)}
    chart = line_chart("Predicted value", series, ends[0])
    return replace(chart, lines=[replace(chart.lines[0], is_joined=False), chart.lines[1]])


def scatter(title: str, found: FeatureMap, by_class: bool) -> Scatter:
    x, y = np.array(found.points).T
    across = _place(x.tolist(), x.min(), x.max(), TOP, RIGHT)
    up = _place(y.tolist(), y.min(), y.max(), BOTTOM + 24, TOP)
    points = []
    for index, label in enumerate(found.labels):
        is_source = index < found.source_count
        colour = SOURCE_COLOUR if is_source else TARGET_COLOUR
        if by_class:
            colour = class_colour(label)
        points.append(Point(across[index], up[index], colour, is_source))
    return Scatter(title, points)


def round_ticks(low: float, high: float) -> list[float]:
    """Up to seven multiples of 1, 2 or 5 times a power of ten, which span the two values."""
    if high - low < 1e-9 * max(abs(high), 1):
        low, high = low - 0.5, high + 0.5
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= high - low)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _place(values: Sequence[float], low: float, high: float, start: int, end: int) -> list[float]:
    scale = (end - start) / (float(high - low) or 1)
    return [round(start + float(value - low) * scale, 1) for value in values]
