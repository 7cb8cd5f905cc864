"""`report.html`: one page, with its charts inside it, that opens offline.

Its one script lets a person label examples. The page's security policy allows no other.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib import resources
from types import ModuleType
from typing import Any

import jinja2
from etils import epath
from markupsafe import Markup, escape

from artn_jax import files
from artn_jax.analysis import charts, number_wording, wording
from artn_jax.analysis.previews import MOST_SHOWN
from artn_jax.analysis.records import AnySummary, NumberSummary, Summary
from artn_jax.inference.scoring import as_matrix
from artn_jax.runs import run_folder
from artn_jax.runs.run_folder import BASELINE

Logs = Sequence[dict[str, float]]

_LARGEST_MATRIX = 40
_MOST_BUTTONS = 40  # Further classes are typed.
_MOST_CLASSES = 100  # In a table with a row for each class.


def write_report(folder: epath.Path, summary: AnySummary | None) -> epath.Path:
    """Without a summary, as for a run that has not finished, the page has only the logs."""
    number = summary.adaptation.round if summary and summary.adaptation else 0
    logs, script = run_folder.read_metrics(training_folder(folder, number)), _script(summary)
    name, parts = _page_for(summary)
    page = template(name).render(
        name=folder.name,
        settings=run_folder.read_settings(folder),
        step=logs[-1]["step"] if logs else 0,
        curves=_curves(logs, run_folder.read_metrics(folder / BASELINE)),
        summary=summary,
        words=wording_for(summary),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **parts,
    )
    files.write(folder / "report.html", page.encode(errors="replace"))
    return folder / "report.html"


def wording_for(summary: AnySummary | None) -> ModuleType:
    """Both have `headline`, `accuracy_lines`, `next_steps` and `details`."""
    return number_wording if isinstance(summary, NumberSummary) else wording


def _page_for(summary: AnySummary | None) -> tuple[str, dict[str, Any]]:
    if isinstance(summary, NumberSummary):
        return "numbers.html", {"plot": charts.against_the_truth(summary.points)}
    return "report.html", {
        "maps": _maps(summary) if summary else [],
        "shares": _shares(summary) if summary else [],
        "matrix": _matrix(summary) if summary else None,
        "curve": _precision_and_recall(summary) if summary else None,
    }


def template(name: str) -> jinja2.Template:
    """Whatever it is given stays text, unless it is `Markup`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("artn_jax.analysis", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": wording.percent, "with_code": _with_code}
    templates.globals |= {"charts": charts, "wording": wording}
    templates.globals |= {
        "most_classes": _MOST_CLASSES,
        "most_shown": MOST_SHOWN,
        "most_buttons": _MOST_BUTTONS,
    }
    return templates.get_template(name)


def training_folder(folder: epath.Path, number: int) -> epath.Path:
    """Where a round of `artn adapt` keeps its checkpoints and logs."""
    return folder / "rounds" / str(number) if number else folder


def _script(summary: AnySummary | None) -> str:
    """Empty for a page with nothing to label."""
    adaptation = summary.adaptation if summary else None
    listed = (*adaptation.to_check, *adaptation.to_label) if adaptation else ()
    if not any(example.fingerprint for example in listed):
        return ""
    return resources.files("artn_jax.analysis").joinpath("templates/labelling.js").read_text()


def _with_code(text: str) -> Markup:
    """Sets what stands between backquotes as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _curves(logs: Logs, baseline: Logs) -> list[charts.LineChart]:
    def series(rows: Logs, key: str) -> tuple[list[float], list[float]]:
        rows = [row for row in rows if key in row]
        return [row["step"] for row in rows], [row[key] for row in rows]

    terms = dict.fromkeys(key for row in logs for key in row if key.startswith("loss/"))
    losses = {key.removeprefix("loss/"): series(logs, key) for key in terms}
    discriminator = {"discriminator": series(logs, "discriminator_accuracy")}
    gradients = {
        "this run": series(logs, "gradient_norm"),
        "source only": series(baseline, "gradient_norm"),
    }
    accuracies = {
        "training batches": series(logs, "batch_accuracy"),
        "source": series(logs, "source_accuracy"),
        "target": series(logs, "target_accuracy"),
        "target, source only": series(baseline, "target_accuracy"),
    }
    found = []
    for title, lines in (
        ("Loss terms", losses),
        ("Discriminator accuracy (0.5 means fooled)", discriminator),
        ("Gradient norm", gradients),
        ("Convergence (accuracy)", accuracies),
    ):
        if logged := {name: (x, y) for name, (x, y) in lines.items() if x}:
            found.append(charts.line_chart(title, logged))
    return found


def _precision_and_recall(summary: Summary) -> charts.LineChart | None:
    found = summary.adaptation and summary.adaptation.operating
    if not found or not found.curves:
        return None
    where = "the target" if found.is_on_target else "held-out source examples"
    named = zip(wording.model_names(summary), found.curves, strict=False)
    lines = {name: (recalls, precisions) for name, (recalls, precisions) in named}
    return charts.line_chart(f"Precision of '{summary.classes[found.positive]}' on {where}", lines)


def _maps(summary: Summary) -> list[charts.Scatter]:
    first = "Before (source only)" if summary.compared else "Before training"
    stages = [(first, summary.before.map), ("After", summary.after.map)]
    by_domain = [charts.scatter(f"{stage}, by domain", found, False) for stage, found in stages]
    by_class = [charts.scatter(f"{stage}, by class", found, True) for stage, found in stages]
    return by_domain + by_class


def _shares(summary: Summary) -> list[tuple[int, list[float]]]:
    """Class numbers with their shares in the source and by each model, or the largest of them."""
    columns = [summary.source_shares, *(model.facts.shares for model in summary.models)]
    rows = [
        (number, [shares[number] if number < len(shares) else 0.0 for shares in columns])
        for number in range(len(summary.classes))
    ]
    return sorted(sorted(rows, key=lambda row: -max(row[1]))[:_MOST_CLASSES])


def _matrix(summary: Summary) -> list[list[int]] | None:
    """The whole confusion matrix, if it is small enough to read."""
    if len(summary.classes) > _LARGEST_MATRIX:
        return None
    return as_matrix(summary.confusion, len(summary.classes))
