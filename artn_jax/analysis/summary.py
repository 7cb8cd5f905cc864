"""Gathers all that a report shows besides the logs, so that it needs no data later."""

from dataclasses import replace

import numpy as np
from etils import epath

from artn_jax.analysis import harm, scores, stored, translations
from artn_jax.analysis.maps import feature_maps
from artn_jax.analysis.observe import Observation, observe
from artn_jax.analysis.previews import Previews
from artn_jax.analysis.records import AnySummary, ModelSummary, NumberSummary, Summary
from artn_jax.data.task import Examples
from artn_jax.errors import ArtnError
from artn_jax.inference.scoring import confusion, score
from artn_jax.runs import run, run_folder
from artn_jax.runs.run_folder import BASELINE

_UNCERTAIN = 24


def summarize(
    before: Observation,
    after: Observation,
    kept: Observation,
    classes: tuple[str, ...],
    source_labels: np.ndarray,
    target_labels: np.ndarray,
    previews: Previews,
    compared: bool = True,
) -> Summary:
    """`target_labels` has -1 for a row that no score counts.

    `compared` says that `before` is a source-only model, and not an untrained one.
    """
    models = [before] if after is before else [before, after]
    colours = [np.where(target_labels >= 0, target_labels, seen.predicted) for seen in models]
    maps = feature_maps([seen.sample for seen in models], colours)
    summaries = [
        ModelSummary(seen.facts, drawn, score(target_labels, seen.predicted, len(classes)))
        for seen, drawn in zip(models, maps, strict=True)
    ]

    # A self-trained model is sure of nearly everything, so the other model's doubt counts too.
    asked = (before, after) if compared else (kept,)
    certainty = np.mean([seen.probability_of(kept.predicted) for seen in asked], axis=0)
    doubtful = np.argsort(certainty, kind="stable")[:_UNCERTAIN]
    return Summary(
        classes=classes,
        before=summaries[0],
        after=summaries[-1],
        compared=compared,
        agreement=float(np.mean(before.predicted == after.predicted)),
        source_shares=tuple(scores.class_shares(source_labels, len(classes)).tolist()),
        confusion=confusion(target_labels, kept.predicted),
        uncertain=previews.examples(doubtful, kept.predicted, certainty),
        value_names=previews.value_names,
    )


def write_run_summary(folder: epath.Path, trained: run.Run, first: run.Run, compared: bool) -> None:
    """Keeps the figures of a `train` run. `first` is source only, or else untrained."""
    task = trained.task
    test = task.target_test or Examples(task.target, np.full(len(task.target), -1))
    before, after = observe(first, test.inputs), observe(trained, test.inputs)
    previews = Previews(lambda row: f"test example {row}", test.inputs)
    summary = summarize(
        before, after, after, task.classes, task.source.labels, test.labels, previews, compared
    )
    baseline = before.facts if compared else after.facts
    pair = harm.Comparison(baseline, after.facts, summary.source_shares, len(task.target))
    warnings, picture = tuple(harm.harm_warnings(pair)), translations.picture_of(trained)
    stored.write_summary(folder, replace(summary, warnings=warnings, translations=picture))


def summarize_folder(folder: epath.Path) -> None:
    """Analyses a finished `artn train` run. This reads its benchmark again, and never trains."""
    settings = run_folder.read_settings(folder)
    if settings.data.benchmark == "own":
        raise ArtnError(
            f"{folder} has no {stored.NAME}, and does not hold the data to make one. "
            "Repeat the command that made the folder."
        )
    prepared = run.prepare(settings)
    trained = run.reopen(folder, prepared)
    if run_folder.is_finished(folder / BASELINE):
        write_run_summary(folder, trained, run.reopen(folder / BASELINE, prepared), compared=True)
    else:
        write_run_summary(folder, trained, run.untrained(trained, settings.seed), compared=False)


def load_or_summarize(folder: epath.Path) -> AnySummary | None:
    """None for a run that has not finished."""
    if not run_folder.is_finished(folder):
        return None
    if (folder / stored.NAME).exists():
        summary = stored.read_summary(folder)
        if isinstance(summary, NumberSummary):
            return summary
        if summary.compared or not run_folder.is_finished(folder / BASELINE):
            return summary
    summarize_folder(folder)
    return stored.read_summary(folder)
