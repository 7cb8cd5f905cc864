"""Gathers `analysis.json`: all that a report shows besides the logs, so it needs no data later."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from etils import epath
from PIL import Image

from artn_jax import files
from artn_jax.analysis import scores
from artn_jax.analysis.observe import Observation, observe, sample_rows
from artn_jax.analysis.verdict import Verdict, judge
from artn_jax.data.rows import Inputs, take
from artn_jax.data.task import Examples, Task
from artn_jax.inference.predict import confusion_matrix
from artn_jax.runs import run, run_folder
from artn_jax.runs.run_folder import BASELINE

_POINTS = 400  # Of each domain, in a t-SNE map.
_UNCERTAIN = 24
_THUMBNAIL = 96


def summarize(
    observations: Sequence[Observation],
    verdict: Verdict,
    task: Task,
    target: Inputs,
    names: Sequence[object],
    labels: np.ndarray,
    compared: bool = True,
) -> dict[str, Any]:
    """`observations` are from before and after adapting; `target`, `names` and `labels` go by row.

    `compared` says that "before" is a source-only model, not an untrained one.
    """
    before, after = observations
    kept, count = observations[verdict.keep_adapted], len(task.classes)
    matrix = confusion_matrix(labels, kept.predicted, count)
    # A self-trained model is sure of nearly everything, so the other model's doubt counts too.
    models = observations if compared else [kept]
    rows = np.arange(len(labels))
    certainty = np.mean([seen.probabilities[rows, kept.predicted] for seen in models], axis=0)
    uncertain = [
        {
            "input": str(names[row]),
            "label": int(kept.predicted[row]),
            "confidence": float(certainty[row]),
            "thumbnail": _thumbnail(target, row),
        }
        for row in np.argsort(certainty, kind="stable")[:_UNCERTAIN].tolist()
    ]
    return {
        "classes": task.classes,
        "models": [seen.facts | scores.accuracy(seen.predicted, labels) for seen in observations],
        "keep_adapted": verdict.keep_adapted,
        "reason": verdict.reason,
        "warnings": verdict.warnings,
        "notes": [],
        "compared": compared,
        "agreement": float(np.mean(before.predicted == after.predicted)),
        "source_shares": scores.class_shares(task.source.labels, count).tolist(),
        # Rows of true class, predicted class and count.
        "confusion": [[i, j, int(matrix[i, j])] for i, j in np.argwhere(matrix).tolist()],
        "uncertain": uncertain,
        "maps": [_map(seen, labels) for seen in observations],
    }


def write_run_summary(folder: epath.Path, trained: run.Run, first: run.Run, compared: bool) -> None:
    """Keeps the figures of a `train` run. `first` is source only, or else untrained."""
    task = trained.task
    test = task.target_test or Examples(task.target, np.full(len(task.target), -1))
    seen = [observe(model, test.inputs) for model in (first, trained)]
    shares = scores.class_shares(task.source.labels, len(task.classes))
    verdict = judge(seen[not compared].facts, seen[1].facts, shares, len(task.target), False)
    rows = [f"test example {row}" for row in range(len(test))]
    shown = Verdict(True, "", verdict.warnings)
    summary = summarize(seen, shown, task, test.inputs, rows, test.labels, compared)
    files.write_json(folder / "analysis.json", summary)


def summarize_folder(folder: epath.Path) -> None:
    """Analyses a finished `artn train` run. This reads its benchmark again, and never trains."""
    settings = run_folder.read_settings(folder)
    prepared = run.prepare(settings)
    trained = run.reopen(folder, prepared)
    if run_folder.is_finished(folder / BASELINE):
        write_run_summary(folder, trained, run.reopen(folder / BASELINE, prepared), compared=True)
    else:
        write_run_summary(folder, trained, run.untrained(trained, settings.seed), compared=False)


def load_or_summarize(folder: epath.Path) -> dict[str, Any] | None:
    """None for a run that has not finished."""
    path = folder / "analysis.json"
    if not (folder / "results.json").exists():
        return None
    if path.exists():
        summary = files.read_json(path)
        if summary["compared"] or not (folder / BASELINE / "results.json").exists():
            return summary
    summarize_folder(folder)
    return files.read_json(path)


def embed_in_plane(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """t-SNE of both domains' rows together, after PCA to at most 30 columns."""
    from sklearn.manifold import TSNE

    x = np.concatenate([source, target]).astype(float)
    u, s, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
    x = np.pad((u * s)[:, :30], ((0, 0), (0, 2)))
    if len(x) < 8 or s[0] < 1e-6:
        return x[:, :2]
    perplexity = min(30, (len(x) - 1) / 3)
    return np.asarray(TSNE(perplexity=perplexity, max_iter=400, random_state=0).fit_transform(x))


def _map(seen: Observation, labels: np.ndarray) -> dict[str, Any]:
    source, target = (sample_rows(len(x), _POINTS) for x in (seen.source_labels, seen.target_rows))
    points = embed_in_plane(seen.source_features[source], seen.target_features[target])
    theirs = np.where(labels >= 0, labels, seen.predicted)[seen.target_rows[target]]
    return {
        "points": points.astype(float).round(2).tolist(),
        "source_count": len(source),
        "labels": [*seen.source_labels[source].tolist(), *theirs.tolist()],
    }


def _thumbnail(inputs: Inputs, row: int) -> str | None:
    """A PNG in base64 of what the network saw."""
    if len(inputs.shape) != 4:
        return None
    pixels = take(inputs, np.array([row]))[0]
    if pixels.dtype != np.uint8:
        pixels = (pixels.clip(0, 1) * 255).astype(np.uint8)
    image, content = Image.fromarray(pixels.squeeze()), io.BytesIO()
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(content, "png")
    return base64.b64encode(content.getvalue()).decode()
