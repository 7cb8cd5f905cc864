"""A run folder's part for classes: the hints, the checks, the summary and `results.json`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from artn_jax.adapt import checks, pipeline, rival
from artn_jax.adapt.choose import Assessed
from artn_jax.adapt.folder import labelling
from artn_jax.adapt.folder.review import Review, results_with
from artn_jax.adapt.folder.rounds import Round
from artn_jax.adapt.folder.sample import Sample
from artn_jax.adapt.hints import Hints, with_point
from artn_jax.adapt.networks import Workdir
from artn_jax.adapt.pipeline import Outcome
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.request import Options
from artn_jax.analysis.observe import HeldOut
from artn_jax.analysis.records import ModelSummary, Operating, SourceUse, Summary
from artn_jax.analysis.summary import summarize
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.errors import some_of
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.probability_scores import precision_curve
from artn_jax.inference.scoring import Score
from artn_jax.models.backbones import BACKBONES


class Classification:
    """A `Goal`."""

    def __init__(self, plan: Plan, current: Round, options: Options) -> None:
        hints = plan.hints(current.labels, current.target_shares, current.unknown)
        self.plan, self.options, self.hints = plan, options, with_point(hints, options.positive)

    def warnings(self, checked: Mapping[int, str]) -> list[str]:
        return [*self.hints.warnings, *class_of_each(checked, self.hints)[1]]

    def adapt(self, workdir: Workdir) -> Outcome:
        return pipeline.adapt(self.plan, self.hints, self.options.keep, workdir, quiet=False)

    def checked(self, outcome: Outcome, sample: Sample) -> Outcome:
        rows, truth = np.array(list(sample.labels)), class_of_each(sample.labels, self.hints)[0]
        rules, keep = self.plan.rules, self.options.keep
        return checks.checked(outcome, rows, truth, sample.shares, sample.skipped, rules, keep)

    def summary(self, outcome: Outcome, review: Review) -> Summary:
        plan, hints, advice = self.plan, self.hints, outcome.advice
        labels, left_out, label_warnings = review.target.truth(hints)
        checked = [row for row in review.sample.labels if labels[row] >= 0]
        labels[checked], left_out = -1, replace(left_out, checked=len(checked))
        before, after = outcome.source_only, outcome.adapted
        seen = before.trained.seen, after.trained.seen, outcome.kept.trained.seen
        summary = summarize(*seen, hints.answers, plan.source.labels, labels, review.previews)
        models, choices = list(outcome.models.values()), (outcome.advised, outcome.choice)
        adaptation = replace(
            review.adaptation(plan, models, *choices, hints.count),
            shares_given=hints.shares is not None,
            strangers=int(advice.problem.is_novel.sum()),
            labels_unknown=hints.unknown,
            opinions=tuple(sorted(advice.members, key=lambda member: -(member.agreement or 0))),
            sources=_sources(plan, outcome),
            could_use_names=_could_use_names(plan),
            operating=_operating(outcome, labels),
            rival=None if plan.source.is_synthetic else rival.boosting(plan.task, plan.vectors),
        )
        first, last = (outcome.measured or (None,))[0], (outcome.measured or (None,))[-1]
        misplaced = labelling.misplaced_warnings(
            review.to_train, self.options.labels, hints, outcome
        )
        return replace(
            summary,
            before=replace(summary.before, estimate=before.estimate, measured=first),
            after=replace(summary.after, estimate=after.estimate, measured=last),
            warnings=(*misplaced, *plan.warnings, *label_warnings, *outcome.warnings),
            notes=plan.notes,
            translations=after.trained.translations,
            left_out=left_out,
            adaptation=adaptation,
        )

    def results(self, outcome: Outcome, summary: Summary) -> dict[str, Any]:
        assert summary.adaptation is not None
        return results_with(
            _of_model(outcome.source_only, summary.before, summary.classes),
            _of_model(outcome.adapted, summary.after, summary.classes),
            summary,
            agreement=summary.agreement,
            strangers=summary.adaptation.strangers,
            sources=[dataclasses.asdict(source) for source in summary.adaptation.sources],
            boosting_source_accuracy=summary.adaptation.rival,
        )


def class_of_each(checked: Mapping[int, str], hints: Hints) -> tuple[np.ndarray, list[str]]:
    """The class numbers of the sample's labels, and any warning. No answer equals a -1."""
    numbers, others = class_numbers(list(checked.values()), hints.answers)
    if hints.unknown:
        return np.where(numbers < 0, hints.answers.index(UNKNOWN), numbers), []
    warning = (
        f"The checks have classes that the model lacks: {some_of(others)}. They count as its "
        "mistakes. If one is a slip, correct it and give the file to --checks again."
    )
    return numbers, [warning] if others else []


def _operating(outcome: Outcome, labels: np.ndarray) -> Operating | None:
    """`labels` are those that score the target."""
    point = outcome.adapted.trained.model.point
    if point is None:
        return None
    positive, curves, counts = point.positive, [], labels >= 0
    is_on_target = bool(np.any(labels == positive))
    for seen in (model.trained.seen for model in outcome.assessed):
        found = (
            HeldOut(seen.probabilities[counts], labels[counts]) if is_on_target else seen.held_out
        )
        if found and seen.point and np.any(found.labels == positive):
            curves.append(
                precision_curve(found.labels == positive, found.probabilities[:, positive])
            )
    thresholds = tuple(x.point.threshold if x.point else None for x in outcome.models.values())
    curves = curves if len(curves) == len(thresholds) else []
    return Operating(positive, point.recall, thresholds, tuple(curves), is_on_target)


def _of_model(model: Assessed, found: ModelSummary, classes: tuple[str, ...]) -> dict[str, Any]:
    facts, point = found.facts, model.trained.model.point
    return {
        **model.trained.results,
        **_of_score("source", facts.source, classes),
        **_of_score("target", found.target, classes),
        "estimated_accuracy": dataclasses.asdict(found.estimate) if found.estimate else None,
        "measured_accuracy": found.measured
        and {key: getattr(found.measured, key) for key in ("low", "value", "high", "examples")},
        "positive": point and classes[point.positive],
        "threshold": point and point.threshold,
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
