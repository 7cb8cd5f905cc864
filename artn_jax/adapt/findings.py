"""Turns an outcome into the summary that the terminal and the report show.

This is the first place that looks at the labels which came with the target.
"""

from dataclasses import replace

import numpy as np

from artn_jax.adapt.committee import Estimate
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.moved import moved_columns
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.plan import Plan
from artn_jax.analysis.previews import Previews
from artn_jax.analysis.records import Adaptation, LeftOut, Opinion, Range, SourceUse, Summary
from artn_jax.analysis.summary import summarize
from artn_jax.data.readers.meaning.labels import class_numbers, unknown_message
from artn_jax.data.rows import take
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.scoring import with_unknown
from artn_jax.models.backbones import BACKBONES

_MOST_COLUMNS = 40  # Of a row that is shown.


def make_summary(plan: Plan, hints: Hints, outcome: Outcome, ask: int, number: int) -> Summary:
    """`ask` is how many examples to ask the labels of, and `number` is the round's."""
    labels, left_out, label_warnings = scoring_labels(plan, hints)
    before, after, kept = outcome.source_only, outcome.adapted, outcome.kept.seen
    previews = _previews(plan)
    summary = summarize(
        before.seen, after.seen, kept, hints.answers, plan.source_labels, labels, previews
    )
    asked = np.asarray(outcome.advice.rows_to_label(ask), int)
    members = sorted(outcome.advice.members, key=lambda member: -member.agreement)
    adaptation = Adaptation(
        advised=outcome.advised,
        choice=outcome.choice,
        round=number,
        given_labels=len(hints.given_rows),
        shares_given=hints.shares is not None,
        strangers=int(outcome.set_aside.sum()),
        labels_unknown=hints.unknown,
        opinions=tuple(Opinion(member.name, member.agreement) for member in members),
        sources=_sources(plan, outcome),
        to_label=previews.examples(asked, kept.predicted, kept.probability_of(kept.predicted)),
        could_use_names=_could_use_names(plan),
    )
    if plan.vectors == "measurements":
        names = plan.task.preprocessor.vector_names()
        moved = moved_columns(outcome.raw.source.inputs, outcome.raw.target, names)
        adaptation = replace(adaptation, moved=moved)
    return replace(
        summary,
        before=replace(summary.before, estimate=_as_range(before.estimate)),
        after=replace(summary.after, estimate=_as_range(after.estimate)),
        warnings=(*plan.warnings, *hints.warnings, *label_warnings, *outcome.warnings),
        notes=plan.notes,
        translations=outcome.translations,
        left_out=left_out,
        adaptation=adaptation,
    )


def scoring_labels(plan: Plan, hints: Hints) -> tuple[np.ndarray, LeftOut, list[str]]:
    """The target's own labels, with -1 where no score may count one; why; and any warning."""
    labels, unknown = class_numbers(plan.target.labels, hints.answers)
    if labels.max() < 0 and plan.target.folders is not None:
        unknown = []  # Its folders are not classes.
    if hints.unknown:
        labels = with_unknown(labels, plan.target.labels, unknown, hints.answers.index(UNKNOWN))
        unknown = []
    has_label = np.array([label is not None for label in plan.target.labels])[plan.target_order]
    labels, is_given = labels[plan.target_order], hints.given >= 0
    left_out = LeftOut.count(labels, has_label, is_given)
    warnings = [unknown_message(plan.target.path, unknown)] if unknown else []
    return np.where(is_given, -1, labels), left_out, warnings


def _could_use_names(plan: Plan) -> bool:
    name = plan.settings.model.backbone
    has_photographs = BACKBONES[name].takes == "images" and bool(BACKBONES[name].weights)
    return has_photographs and name != "siglip" and not plan.saved


def _sources(plan: Plan, outcome: Outcome) -> tuple[SourceUse, ...]:
    if len(plan.source_names) < 2:
        return ()
    origins = np.concatenate([plan.origins, plan.held_out_origins])
    counts = np.bincount(origins, minlength=len(plan.source_names)).tolist()
    uses = zip(plan.source_names, counts, outcome.advice.usefulness.tolist(), strict=True)
    return tuple(SourceUse(*use) for use in uses)


def _previews(plan: Plan) -> Previews:
    target, order, inputs = plan.target, plan.target_order, plan.target_inputs
    names = target.names

    def name(row: int) -> str:
        return str(names[order[row]])

    def table_cells(rows: np.ndarray) -> list[list[str]]:
        return target.preview(order[rows], _MOST_COLUMNS)[1]

    def texts(rows: np.ndarray) -> list[list[str]]:
        return [[target.content[row].text] for row in order[rows]]

    def numbers(rows: np.ndarray) -> list[np.ndarray]:
        return list(take(inputs, rows)[:, :_MOST_COLUMNS])

    if target.kind == "table" and (columns := target.preview(order[:1], _MOST_COLUMNS)[0]):
        return Previews(name, inputs, tuple(columns), table_cells)
    if target.kind == "texts":
        return Previews(name, inputs, ("text",), texts)
    if len(inputs.shape) == 2:
        places = range(min(inputs.shape[1], _MOST_COLUMNS))
        return Previews(name, inputs, tuple(map(str, places)), numbers)
    return Previews(name, inputs)


def _as_range(estimate: Estimate) -> Range:
    return Range(float(estimate.low), float(estimate.value), float(estimate.high))
