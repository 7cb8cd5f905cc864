"""A run folder's part for a number: the labels, the checks, the summary and `results.json`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from artn_jax.adapt.folder.review import Review, results_with
from artn_jax.adapt.folder.rounds import Round
from artn_jax.adapt.folder.sample import Sample
from artn_jax.adapt.networks import Workdir, predict_all
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.regression import pipeline
from artn_jax.adapt.regression.pipeline import Outcome, Regressor
from artn_jax.adapt.request import Options
from artn_jax.analysis.records import LeftOut, Member, NumberModel, NumberSummary
from artn_jax.data.rows import sample_rows
from artn_jax.inference.number_scores import number_score

_MOST_POINTS = 400


class Regression:
    """A `Goal`."""

    def __init__(self, plan: Plan, current: Round, options: Options) -> None:
        self.plan, self.options = plan, options
        self.given = self._by_row(current.labels)

    def warnings(self, checked: Mapping[int, str]) -> list[str]:
        """A label far outside the source's range may be in another unit, or a slip."""
        source = self.plan.task.source.labels
        values = np.r_[self.given, self._by_row(checked)]
        is_far = np.abs(values - np.median(source)) > 5 * np.ptp(source)
        if not is_far.any():
            return []
        return [
            f"The label {values[is_far][0]:g} is far outside the source's range, {source.min():g} "
            f"to {source.max():g}. If it is a slip or in another unit, give that input again."
        ]

    def adapt(self, workdir: Workdir) -> Outcome:
        return pipeline.adapt(self.plan, self.given, self.options.keep, workdir, quiet=False)

    def checked(self, outcome: Outcome, sample: Sample) -> Outcome:
        values = self._by_row(sample.labels)
        rows = np.flatnonzero(~np.isnan(values))
        return pipeline.checked(outcome, rows, values[rows], self.options.keep)

    def summary(self, outcome: Outcome, review: Review) -> NumberSummary:
        is_given, checks = ~np.isnan(self.given), self._by_row(review.sample.labels)
        truth = np.array(review.target.labels.names, float)[review.target.order]
        has_label, is_checked = ~np.isnan(truth), ~np.isnan(checks)
        causes = ~has_label & ~is_given, has_label & False, is_given, has_label & is_checked
        truth[is_given | is_checked] = np.nan
        held_out = outcome.raw.source_test

        def of_model(one: Regressor, is_source_only: bool) -> NumberModel:
            # The adapted model has left the source behind, so its error there means nothing.
            source = None
            if held_out and is_source_only:
                source = number_score(held_out.labels, predict_all(one.model, held_out.inputs)[0])
            return NumberModel(
                str(one.results["method"]),
                source,
                number_score(truth, one.outputs),
                one.measured,
                bool(one.model.interval and one.model.interval.is_from_target),
            )

        models, choices = list(outcome.models.values()), (outcome.advised, outcome.choice)
        adaptation = review.adaptation(self.plan, models, *choices, int(is_given.sum()))
        members = tuple(Member(name, None, weight) for name, weight in outcome.advice.members)
        plotted, points = _points(outcome, truth, checks)
        return NumberSummary(
            name=self.plan.task.preprocessor.label or "label",
            models=tuple(map(of_model, outcome.regressors.values(), (True, False))),
            adaptation=replace(adaptation, opinions=members),
            plotted=plotted,
            points=tuple(map(tuple, points[sample_rows(len(points), _MOST_POINTS)].tolist())),
            skipped=len(review.sample.skipped),
            warnings=self.plan.warnings,
            notes=self.plan.notes,
            left_out=LeftOut(*(int(cause.sum()) for cause in causes)),
            value_names=review.previews.value_names,
        )

    def results(self, outcome: Outcome, summary: NumberSummary) -> dict[str, Any]:
        found = list(map(_of_model, outcome.regressors.values(), summary.models))
        correction = float(outcome.advice.correction)
        return results_with(found[0], found[-1], summary, instrument_correction=correction)

    def _by_row(self, labels: Mapping[int, str]) -> np.ndarray:
        values = np.full(len(self.plan.task.target), np.nan)
        values[list(labels)] = list(map(float, labels.values()))
        return values


def _points(outcome: Outcome, truth: np.ndarray, checks: np.ndarray) -> tuple[str, np.ndarray]:
    """True and predicted values, of the best examples that the model did not learn from."""
    for name, values in (("the target", truth), ("the checked examples", checks)):
        if not np.isnan(values).all():
            return name, np.c_[values, outcome.kept.outputs[:, 0]][~np.isnan(values)]
    if (held_out := outcome.raw.source_test) is None:
        return "", np.zeros((0, 2))
    found = predict_all(next(iter(outcome.models.values())), held_out.inputs)[0]
    return "held-out source examples, by the source-only model", np.c_[held_out.labels, found[:, 0]]


def _of_model(regressor: Regressor, found: NumberModel) -> dict[str, Any]:
    results = regressor.results | {
        "measured_error": found.measured and dataclasses.asdict(found.measured),
        "interval_from": "target" if found.interval_is_from_target else "source",
    }
    for domain, score in (("source", found.source), ("target", found.target)):
        results[f"{domain}_test_examples"] = score.examples if score else 0
        results[f"{domain}_coverage"] = score and score.coverage
        for name in ("rmse", "mae", "bias", "r2"):
            figure = getattr(score, name, None)
            results[f"{domain}_{name}"] = figure and figure.value
    return results
