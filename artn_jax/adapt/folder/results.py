"""Turns an outcome into the summary that the terminal and the report show, and `results.json`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from artn_jax.adapt import shift
from artn_jax.adapt.choose import Assessed
from artn_jax.adapt.committee.problem import dense
from artn_jax.adapt.folder import sheets
from artn_jax.adapt.folder.sample import Sample
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.scoring import Target
from artn_jax.analysis.previews import Previews
from artn_jax.analysis.records import (
    ADAPTED,
    SOURCE_ONLY,
    Adaptation,
    Example,
    Measurement,
    ModelSummary,
    MovedColumn,
    SourceUse,
    Summary,
)
from artn_jax.analysis.summary import summarize
from artn_jax.inference.scoring import Score
from artn_jax.models.backbones import BACKBONES

_MOST_COLUMNS = 40  # Of a row that is shown.


def make_summary(
    plan: Plan,
    target: Target,
    hints: Hints,
    outcome: Outcome,
    asked: list[int],
    sample: Sample,
    measured: Sequence[Measurement],
    number: int,
) -> Summary:
    """`asked` are the rows to label, `measured` goes by model, and `number` is the round's."""
    labels, left_out, label_warnings = target.truth(hints)
    checked = [row for row in sample.labels if labels[row] >= 0]
    labels[checked], left_out = -1, replace(left_out, checked=len(checked))
    before, after, kept = outcome.source_only, outcome.adapted, outcome.kept.trained.seen
    previews, advice = _previews(target), outcome.advice
    seen = before.trained.seen, after.trained.seen, kept
    summary = summarize(*seen, hints.answers, plan.source.labels, labels, previews)
    confidence = kept.probability_of(kept.predicted)

    def listed(rows: list[int], purpose: str) -> tuple[Example, ...]:
        examples = previews.examples(np.array(rows, int), kept.predicted, confidence)
        return tuple(
            replace(example, fingerprint=sheets.fingerprint(purpose, target.digest(row)))
            for example, row in zip(examples, rows, strict=True)
        )

    adaptation = Adaptation(
        advised=outcome.advised,
        choice=outcome.choice,
        round=number,
        given_labels=hints.count,
        shares_given=hints.shares is not None,
        strangers=int(advice.problem.is_novel.sum()),
        labels_unknown=hints.unknown,
        opinions=tuple(sorted(advice.members, key=lambda member: -member.agreement)),
        sources=_sources(plan, outcome),
        moved=_moved_columns(plan, outcome),
        to_label=listed(asked, sheets.TRAIN),
        to_check=listed(sample.unanswered, sheets.CHECK),
        unsampled=len(target.order) - hints.count - len(sample.rows),
        could_use_names=_could_use_names(plan),
    )
    first, last = (measured[0], measured[-1]) if measured else (None, None)
    return replace(
        summary,
        before=replace(summary.before, estimate=before.estimate, measured=first),
        after=replace(summary.after, estimate=after.estimate, measured=last),
        warnings=(*plan.warnings, *hints.warnings, *label_warnings, *outcome.warnings),
        notes=plan.notes,
        translations=after.trained.translations,
        left_out=left_out,
        adaptation=adaptation,
    )


def results_of(outcome: Outcome, summary: Summary) -> dict[str, Any]:
    """The kept model's figures, the verdict, and then both models' figures."""
    assert summary.adaptation is not None
    adaptation, choice = summary.adaptation, summary.adaptation.choice
    both = {
        SOURCE_ONLY: _of_model(outcome.source_only, summary.before, summary.classes),
        ADAPTED: _of_model(outcome.adapted, summary.after, summary.classes),
    }
    verdict = {
        "kept": choice.kept,
        "verdict": choice.verdict,
        "reason": choice.reason,
        "warnings": summary.warnings,
        "agreement": summary.agreement,
        "round": adaptation.round,
        "given_labels": adaptation.given_labels,
        "strangers": adaptation.strangers,
        "target_left_out": dataclasses.asdict(summary.left_out),
        "candidates": [dataclasses.asdict(member) for member in adaptation.opinions],
        "sources": [dataclasses.asdict(source) for source in adaptation.sources],
    }
    return both[choice.kept] | verdict | both


def _of_model(model: Assessed, found: ModelSummary, classes: tuple[str, ...]) -> dict[str, Any]:
    facts = found.facts
    return {
        **model.trained.results,
        **_of_score("source", facts.source, classes),
        **_of_score("target", found.target, classes),
        "estimated_accuracy": dataclasses.asdict(found.estimate) if found.estimate else None,
        "measured_accuracy": found.measured
        and {key: getattr(found.measured, key) for key in ("low", "value", "high", "examples")},
        "shares": facts.shares,
        "atc": facts.atc,
        "infomax": facts.infomax,
        "bnm": facts.bnm,
        "a_distance": facts.a_distance,
    }


def _of_score(domain: str, score: Score | None, classes: tuple[str, ...]) -> dict[str, Any]:
    recalls = dict(zip(classes, score.recalls, strict=False)) if score else None
    return {
        f"{domain}_accuracy": score.accuracy if score else None,
        f"{domain}_test_examples": score.examples if score else 0,
        f"{domain}_mean_recall": score.mean_recall if score else None,
        f"{domain}_recalls": recalls,
    }


def _moved_columns(plan: Plan, outcome: Outcome) -> tuple[MovedColumn, ...]:
    if plan.vectors != "measurements":
        return ()
    problem = outcome.advice.problem
    rows, names = problem.some_source_rows(), plan.column_names(len(problem.numeric))
    source, labels = dense(problem.source, rows), problem.labels[rows]
    return shift.describe(source, labels, problem.some_target(), problem.numeric, names, plan.rules)


def _could_use_names(plan: Plan) -> bool:
    name = plan.settings.model.backbone
    has_photographs = BACKBONES[name].takes == "images" and bool(BACKBONES[name].weights)
    return has_photographs and name != "siglip" and not plan.source.is_synthetic


def _sources(plan: Plan, outcome: Outcome) -> tuple[SourceUse, ...]:
    source, count = plan.source, len(plan.source.names)
    if count < 2:
        return ()
    sizes = np.bincount(np.r_[source.origins, source.held_out_origins], minlength=count).tolist()
    uses = zip(source.names, sizes, outcome.advice.usefulness(count).tolist(), strict=True)
    return tuple(SourceUse(*use) for use in uses)


def _previews(target: Target) -> Previews:
    def cells(rows: np.ndarray) -> list[list[str]]:
        return sheets.shown_values(target, rows, _MOST_COLUMNS)[1]

    columns = sheets.shown_values(target, np.arange(1), _MOST_COLUMNS)[0]
    return Previews(target.names.__getitem__, target.inputs, tuple(columns), cells)
