"""From the source, the target and any labels that it was given, to an answer and its interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from artn_jax.adapt.regression import few_labels
from artn_jax.adapt.regression.candidates import LEARNERS, Stack, fit_stack
from artn_jax.adapt.regression.instrument import View, make_views
from artn_jax.adapt.regression.rules import RULES, Rules
from artn_jax.adapt.regression.trend import (
    fit_ridge,
    most_fitted,
    sample_source,
    scale_of,
)
from artn_jax.inference.trend import Trend, standardize

_MOST_ANSWERED = 20_000
_MOST_VALUES = 30_000_000
_MOST_AXES = 256
_FEW_ROWS = 10  # Fewer target rows say too little about a scale, or about slopes.


@dataclass(frozen=True)
class Advice:
    """All numbers are on the scale of the labels that `advise` was given."""

    rows: np.ndarray  # The target rows that are answered, in order. All labelled ones are.
    answer: np.ndarray  # For those. A labelled row has the smoothed answer, and not its label.
    trend: Trend  # For the target.
    correction: float  # The share of the shift that was taken for the instrument's, without labels.
    labelled: np.ndarray  # The target rows that have a label, in order,
    left_out: np.ndarray  # and the answer for each without its own label.
    half_width: float | None  # Of a 90% interval, if there are enough labels.
    members: tuple[tuple[str, float], ...]  # Each candidate's name and weight, the heaviest first.
    seed: int

    def questions(self, count: int, reserved: Sequence[int] = ()) -> np.ndarray:
        """The target rows to label next, none of which is `reserved`."""
        is_open = ~np.isin(self.rows, [*self.labelled, *reserved])
        rng = np.random.default_rng([self.seed, len(self.labelled)])
        return np.asarray(
            self.rows[is_open][few_labels.spread_over(self.answer[is_open], count, rng)]
        )


def advise(
    source: np.ndarray,
    y: np.ndarray,
    target: np.ndarray,
    numeric: np.ndarray,
    weights: np.ndarray | None = None,
    given: np.ndarray | None = None,
    seed: int = 0,
    rules: Rules = RULES,
) -> Advice:
    """Fits the candidates to the source, and answers for the target.

    Args:
        source: `[n, width]`, with NaN for a gap.
        y: `[n]` standardized labels.
        target: `[m, width]`.
        numeric: `[width]`, False for a column that marks a category.
        weights: How much each source row counts.
        given: `[m]` target labels on the scale of `y`, with NaN for none.
        seed: Of the samples and the trees.
        rules: The tuned constants.
    """
    source, y, weights = sample_source(source, y, weights, np.random.default_rng(seed))
    stack = fit_stack(source, y, numeric, weights, seed)
    return advise_from(stack, target, numeric, given, seed, rules)


def advise_from(
    stack: Stack,
    target: np.ndarray,
    numeric: np.ndarray,
    given: np.ndarray | None,
    seed: int,
    rules: Rules,
) -> Advice:
    """`advise`, with the source's models already fitted."""
    rng = np.random.default_rng(seed)
    given = np.full(len(target), np.nan) if given is None else np.asarray(given, float)
    labelled = np.flatnonzero(~np.isnan(given))
    most = min(_MOST_ANSWERED, max(_MOST_VALUES // target.shape[1], 500))
    sample = rng.permutation(len(target))[:most]
    # The sample alone says how the target moved, since people may label unusual rows.
    views, correction = make_views(stack, target[sample], numeric, rules)
    rows = np.union1d(sample, labelled)
    target = target[rows]
    centre, gain = _scale_for_target(stack, views[0], target, numeric)
    x = standardize(target, centre, gain)

    if len(labelled):
        names, answers, priors = _candidates(stack, views, target, rules)
        spaces = _spaces(stack, x)
        found = few_labels.correct(answers, priors, spaces, given[rows], rules, rng)
        answer, left_out, shares = found.answer, found.left_out, found.weights
    else:
        names, shares = [f"{name}, {views[0].name}" for name in LEARNERS], stack.weights
        answer, left_out = stack.combine(_answers(stack, views[0], target)), np.empty(0)
    members = sorted(zip(names, shares.tolist(), strict=True), key=lambda pair: -pair[1])
    per_unit = stack.ridge.slopes * views[0].gain
    slopes = np.divide(per_unit, gain, out=np.zeros(len(gain)), where=gain > 0)
    return Advice(
        rows=rows,
        answer=answer,
        trend=Trend.of(centre, gain, *_follow(x, answer, slopes, rng)),
        correction=correction,
        labelled=labelled,
        left_out=left_out,
        half_width=few_labels.half_width(given[labelled] - left_out),
        members=tuple(members),
        seed=seed,
    )


def _answers(stack: Stack, view: View, target: np.ndarray) -> np.ndarray:
    return stack.predict(standardize(target, view.centre, view.gain))


def _candidates(
    stack: Stack, views: list[View], target: np.ndarray, rules: Rules
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Names, answers and weights before labels. The first is the answer without labels."""
    names, answers, priors = [], [], []
    for view in views:
        own = _answers(stack, view, target)
        names += [f"{name}, {view.name}" for name in ("stack", *LEARNERS)]
        answers += [stack.combine(own), *own]
        trust = 1.0 if view is views[0] else rules.other_views
        priors += [trust, *[trust / len(LEARNERS)] * len(LEARNERS)]
    return names, np.stack(answers), np.array(priors)


def _spaces(stack: Stack, x: np.ndarray) -> list[few_labels.Space]:
    """The columns alike, as the source may mislead; and as its models found them to matter."""
    ridge, nonlinear = stack.ridge, stack.nonlinear
    whitening = (ridge.axes / np.sqrt(ridge.variances + ridge.penalty))[:, :_MOST_AXES]
    forms = x, x @ whitening.astype(np.float32), nonlinear.inputs(x) * nonlinear.kernel.gain
    plain, whitened, important = map(few_labels.at_unit_length, forms)
    return [few_labels.Space(plain, plain), few_labels.Space(whitened, important)]


def _scale_for_target(
    stack: Stack, view: View, target: np.ndarray, numeric: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a gain under which neither the source's range nor the target's is clipped."""
    if len(target) < _FEW_ROWS:
        return view.centre, view.gain
    centre, gain = scale_of(target, numeric)
    both = (gain > 0) & (view.gain > 0)
    centre = np.where(np.isnan(target).all(0), view.centre, centre)
    return centre, np.where(both, np.minimum(gain, view.gain), np.maximum(gain, view.gain))


def _follow(
    x: np.ndarray, answer: np.ndarray, slopes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The slopes and the intercept that follow the answer.

    They start from a multiple of the source's, which know the directions that a small target lacks.
    """
    rows = rng.permutation(len(x))[: most_fitted(x.shape[1])]
    x, answer = x[rows], answer[rows]
    along = (x - x.mean(0)) @ slopes
    slopes = slopes * (along @ answer + 1) / (along @ along + 1)
    rest = answer - x @ slopes
    if len(x) < _FEW_ROWS:
        return slopes, float(rest.mean())
    ridge = fit_ridge(x, rest, np.ones(len(x)))
    return slopes + ridge.slopes, ridge.intercept
