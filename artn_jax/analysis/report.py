"""`report.html`: one page, with its charts inside it, that opens offline and runs no script."""

import base64
from typing import Any

import jinja2
import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.analysis import plots
from artn_jax.analysis.scores import SCORE_NAMES
from artn_jax.runs import run_folder
from artn_jax.runs.run_folder import BASELINE

Summary = dict[str, Any]  # From `summary.summarize`.

_LARGEST_MATRIX = 40
_FIGURES = {
    "target_accuracy": ("Target accuracy (uses labels)", ".1%"),
    "source_accuracy": ("Source accuracy", ".1%"),
    **{key: (name, ".1%" if key == "atc" else ".3f") for key, name in SCORE_NAMES.items()},
    "a_distance": ("Proxy A-distance (0 to 2)", ".2f"),
}


def write_report(folder: epath.Path, summary: Summary | None) -> epath.Path:
    """Without a summary, as for a run that has not finished, the page has only the logs."""
    settings = run_folder.read_settings(folder)
    logs = run_folder.read_metrics(folder)
    context: dict[str, Any] = {
        "name": folder.name,
        "settings": settings,
        "step": logs[-1]["step"] if logs else 0,
        "curves": _curves(logs, run_folder.read_metrics(folder / BASELINE)),
        "summary": summary,
        "colour": plots.class_colour,
    }
    if summary:
        context |= {
            "headline": headline(summary),
            "table": comparison(summary),
            "maps": _maps(summary),
            "shares": _shares(summary),
            "matrix": _matrix(summary),
        }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("artn_jax.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("report.html").render(context)
    files.write(folder / "report.html", page.encode(errors="replace"))
    return folder / "report.html"


def headline(summary: Summary) -> str:
    before, after = (model["target_accuracy"] for model in summary["models"])
    if summary["reason"]:
        kept = "adapted" if summary["keep_adapted"] else "source-only"
        return f"Kept the {kept} model. {summary['reason']}"
    text = f"{summary['models'][1]['method']} reaches {after:.1%} on the target"
    if summary["compared"]:
        return f"{text}, and source only {before:.1%}."
    return f"{text}. To see source only beside it, repeat the run with --config.compare=true."


def comparison(summary: Summary) -> list[list[str]]:
    """A header and rows: the two models side by side."""
    models = summary["models"][0 if summary["compared"] else 1 :]
    rows = [["", *(model["method"] for model in models)]]
    for key, (name, form) in _FIGURES.items():
        if all(model[key] is not None for model in models):
            held_out = key == "source_accuracy" and summary["reason"]
            name = "Held-out source accuracy" if held_out else name
            rows.append([name, *(format(model[key], form) for model in models)])
    rows.append(["Largest predicted class share", *(f"{max(m['shares']):.1%}" for m in models)])
    return rows


def _inline(figure: Any) -> str:
    return base64.b64encode(plots.to_png(figure)).decode()


def _curves(logs: list[dict], baseline: list[dict]) -> list[tuple[str, str]]:
    def series(rows: list[dict], key: str) -> tuple[list[float], list[float]]:
        rows = [row for row in rows if key in row]
        return [row["step"] for row in rows], [row[key] for row in rows]

    terms = [key for key in (logs or [{}])[0] if key.startswith("loss/")]
    charts = {
        "Loss terms": {key.removeprefix("loss/"): series(logs, key) for key in terms},
        "Discriminator accuracy (0.5 means fooled)": {
            "discriminator": series(logs, "discriminator_accuracy")
        },
        "Gradient norm": {
            "this run": series(logs, "gradient_norm"),
            "source only": series(baseline, "gradient_norm"),
        },
        "Convergence (accuracy)": {
            "training batches": series(logs, "batch_accuracy"),
            "source": series(logs, "source_accuracy"),
            "target": series(logs, "target_accuracy"),
            "target, source only": series(baseline, "target_accuracy"),
        },
    }
    images = []
    for title, lines in charts.items():
        if lines := {name: line for name, line in lines.items() if line[0]}:
            figure, (axes,) = plots.panels()
            plots.draw_lines(axes, lines)
            images.append((title, _inline(figure)))
    return images


def _maps(summary: Summary) -> list[tuple[str, str]]:
    stages = "Before (source only)" if summary["compared"] else "Before training", "After"
    images = []
    for by_class in (False, True):
        for stage, found in zip(stages, summary["maps"], strict=True):
            figure, (axes,) = plots.panels()
            plots.draw_map(axes, found, by_class)
            images.append((f"{stage}, by {'class' if by_class else 'domain'}", _inline(figure)))
    return images


def _shares(summary: Summary) -> dict[str, Any]:
    models = summary["models"][0 if summary["compared"] else 1 :]
    shares = np.array([summary["source_shares"], *(model["shares"] for model in models)])
    header = ["source labels", *(model["method"] for model in models)]
    return {"header": header, "rows": shares.T.tolist(), "largest": shares.max()}


def _matrix(summary: Summary) -> list[list[int]] | None:
    """The whole confusion matrix, if it is small enough to read."""
    count = len(summary["classes"])
    if count > _LARGEST_MATRIX:
        return None
    matrix = [[0] * count for _ in range(count)]
    for true, predicted, examples in summary["confusion"]:
        matrix[true][predicted] = examples
    return matrix
