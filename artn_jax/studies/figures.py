"""Each study's figure, from its table and the logs of its runs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from artn_jax import files
from artn_jax.analysis import plots
from artn_jax.runs import run_folder
from artn_jax.studies.grid import Study


def draw(study: Study, table: pd.DataFrame, root: Path) -> bytes:
    table = table[(table.measure == "accuracy") & (table.task != "mean")]
    figure = FIGURES[study.figure](table, root)
    figure.suptitle(study.title, fontsize=10, wrap=True)
    return plots.to_png(figure, dpi=90)


def _points(table: pd.DataFrame, root: Path) -> Figure:
    figure, (axes,) = plots.panels()
    figure.set_size_inches(8, 4)
    tasks, columns = list(table.task.unique()), table.groupby("column", sort=False)
    for index, (name, cells) in enumerate(columns):
        x = cells.task.map(tasks.index) + 0.6 * ((index + 0.5) / len(columns) - 0.5)
        colour = plots.class_colour(index)
        axes.errorbar(x, cells["mean"], cells.standard_error, fmt="o", color=colour, label=name)
    axes.set_xticks(range(len(tasks)), tasks, rotation=30, ha="right")
    axes.set_ylabel("target accuracy (%)")
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _sweep(table: pd.DataFrame, root: Path) -> Figure:
    """For columns named like `lambda_0.4`: a panel for each name, and a line for each task."""
    parts = table.column.str.extract(r"(?P<key>.+)_(?P<value>[\d.]+)$")
    keys = table.join(parts).groupby("key")
    figure, panels = plots.panels(1, max(len(keys), 1))
    for axes, (key, cells) in zip(panels, keys, strict=False):
        for task, line in cells.groupby("task"):
            x = line.value.astype(float)
            axes.errorbar(x, line["mean"], line.standard_error, marker="o", label=task)
        axes.set(xlabel=key, ylabel="target accuracy (%)")
        axes.legend(frameon=False, fontsize=8)
    return figure


def _gradients(table: pd.DataFrame, root: Path) -> Figure:
    tasks = table.groupby("task")
    figure, panels = plots.panels(-(-len(tasks) // 2), 2)
    for axes, (task, cells) in zip(panels, tasks, strict=False):
        plots.draw_lines(axes, _curves(root / task, cells, "gradient_norm"))
        axes.set(title=task, ylabel="gradient norm")
    return figure


def _discrepancy(table: pd.DataFrame, root: Path) -> Figure:
    tasks, width = table.groupby("task"), table.column.nunique() + 1
    figure, panels = plots.panels(len(tasks), width)
    for row, (task, cells) in zip(np.reshape(panels, (-1, width)), tasks, strict=True):
        plots.draw_lines(row[0], _curves(root / task, cells, "target_accuracy"))
        row[0].set(title=task, ylabel="target accuracy")
        for axes, column in zip(row[1:], cells.column, strict=False):
            plots.draw_map(axes, files.read_json(_first(root / task / column) / "map.json"), False)
            axes.set_title(f"t-SNE of {column}'s predictions")
    return figure


def _first(folder: Path) -> Path:
    return min(folder.glob("seed*/row.json")).parent


def _curves(folder: Path, cells: pd.DataFrame, key: str) -> plots.Series:
    """Each column's curve, for its first seed."""
    series = {}
    for column in cells.column:
        logs = run_folder.read_metrics(files.resolve(_first(folder / column)))
        logs = [row for row in logs if key in row]
        series[column] = [row["step"] for row in logs], [row[key] for row in logs]
    return series


FIGURES: dict[str, Callable[[pd.DataFrame, Path], Figure]] = {
    "points": _points,
    "sweep": _sweep,
    "gradients": _gradients,
    "discrepancy": _discrepancy,
}
