"""Trains an adapted and a source-only model on a user's data, and keeps the one to trust."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt.plan import Plan, make_plan
from artn_jax.analysis import scores
from artn_jax.analysis.observe import Observation, observe
from artn_jax.analysis.report import write_report
from artn_jax.analysis.summary import summarize
from artn_jax.analysis.verdict import Verdict, judge
from artn_jax.data.readers import own
from artn_jax.data.readers.options import Reading
from artn_jax.inference.predict import to_csv
from artn_jax.runs import run, run_folder
from artn_jax.runs.run_folder import BASELINE
from artn_jax.runs.settings import baseline_of
from artn_jax.training.devices import Devices


@dataclass(frozen=True)
class Outcome:
    """Each pair is the source-only model's, then the adapted one's."""

    runs: tuple[run.Run, run.Run]
    observations: tuple[Observation, Observation]
    verdict: Verdict

    @property
    def kept(self) -> run.Run:
        return self.runs[self.verdict.keep_adapted]


def adapt(plan: Plan, folder: epath.Path, quiet: bool = False) -> Outcome:
    """Trains both models in a folder that the caller has claimed. It reads no target label."""
    Devices.all().local_slots(plan.settings.batch_size)  # Fails before any image is embedded.
    prepared = run.prepare(plan.settings, plan.task)
    adapted = baseline = run.fit(plan.settings, prepared, folder, quiet)
    if plan.settings.method != "source_only":
        settings = baseline_of(plan.settings)
        if plan.baseline_task is not plan.task:
            prepared = run.prepare(settings, plan.baseline_task)
        with run_folder.claimed(folder / BASELINE, settings):
            baseline = run.fit(settings, prepared, folder / BASELINE, quiet)
    before, after = observe(baseline), observe(adapted)
    shares = scores.class_shares(plan.task.source.labels, len(plan.task.classes))
    examples = len(plan.target_order)
    verdict = judge(before.facts, after.facts, shares, examples, bool(plan.recalibrated))
    if adapted is baseline:
        verdict = replace(verdict, keep_adapted=False, reason="No adaptation was asked for.")
    return Outcome((baseline, adapted), (before, after), verdict)


def adapt_files(
    source: files.PathLike,
    target: files.PathLike,
    folder: epath.Path,
    overrides: Mapping[str, Any],
    reading: Reading,
) -> dict[str, Any]:
    """Fills a run folder, and returns the summary that its report shows."""
    domains = own.read([source, target], reading)
    plan = make_plan(domains[0], domains[1], None, overrides)
    settings = plan.settings
    sizes = f"{len(plan.task.source):,} source and {len(plan.task.target):,} target examples"
    notes = [*plan.notes, f"{settings.method} for {settings.steps:,} steps, on {sizes}."]
    print(*notes, *(f"Warning: {text}" for text in plan.warnings), sep="\n", file=sys.stderr)
    with run_folder.claimed(folder, settings):
        outcome = adapt(plan, folder)
        order, names, verdict = plan.target_order, domains[1].names, outcome.verdict
        summary = summarize(
            outcome.observations,
            replace(verdict, warnings=plan.warnings + verdict.warnings),
            plan.task,
            plan.task.target,
            [names[row] for row in order],
            plan.target_labels[order],
        ) | {"notes": notes}
        probabilities = outcome.observations[verdict.keep_adapted].probabilities[np.argsort(order)]
        files.write(folder / "predictions.csv", to_csv(names, probabilities, plan.task.classes))
        _save(outcome, summary, folder)
    return summary


def _save(outcome: Outcome, summary: dict[str, Any], folder: epath.Path) -> None:
    keep_adapted = outcome.verdict.keep_adapted
    baseline, adapted = outcome.runs
    outcome.kept.model.save(folder / "model")
    results = [r.results | facts for r, facts in zip(outcome.runs, summary["models"], strict=True)]
    if adapted is not baseline:
        baseline.model.save(folder / BASELINE / "model")
        files.write_json(folder / BASELINE / "results.json", results[0])
        if not keep_adapted:
            adapted.model.save(folder / "adapted_model")
    files.write_json(folder / "analysis.json", summary)
    write_report(folder, summary)
    verdict = {name: summary[name] for name in ("reason", "warnings", "agreement")}
    both = {"source_only": results[0], "adapted": results[1]}
    kept = {"kept": list(both)[keep_adapted]}
    files.write_json(folder / "results.json", results[keep_adapted] | kept | verdict | both)
