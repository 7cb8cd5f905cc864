"""The suite's variants for pairs whose label is a number.

Errors are root mean squared errors over the target's standard deviation.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.regression import pipeline
from artn_jax.adapt.request import USUAL_CHECKS
from artn_jax.data.readers.meaning.quantities import read_values
from artn_jax.data.task import Task
from artn_jax.inference.number_scores import number_score
from artn_jax.studies.jobs import Row
from artn_jax.studies.pairs.variants import Case, Variant

_DRAWS = 200


def as_is(case: Case) -> Row:
    return _trial(case, ())


def chosen_labels(case: Case) -> Row:
    return _trial(case, case.row_of("as_is")["asked"])


def random_labels(case: Case) -> Row:
    count = len(case.row_of("as_is")["asked"])
    return _trial(case, case.generator().permutation(len(case.target))[:count].tolist())


def _trial(case: Case, rows: Sequence[int]) -> Row:
    """`rows` are the plan's target rows whose labels training may use."""
    start, target = time.process_time(), case.target
    plan, read = make_plan(
        [case.source], replace(target, labels=[None] * len(target)), case.options
    )
    truth = read_values(target.labels, target.path, case.options.reading)[read.order]
    is_given = np.isin(np.arange(len(truth)), rows)
    outcome = pipeline.adapt(plan, np.where(is_given, truth, np.nan), case.options.keep)
    seconds, is_scored = time.process_time() - start, ~is_given & ~np.isnan(truth)

    def error(values: np.ndarray) -> float:
        return float(np.sqrt(np.mean(np.square(values - truth)[is_scored])) / np.nanstd(truth))

    first, *_, last = 2 * list(outcome.regressors.values())
    value, low, high = outcome.kept.outputs.T
    row: Row = {
        "examples": int(is_scored.sum()),
        "labels": len(rows),
        "source_only_error": error(first.outputs[:, 0]),
        "adapted_error": error(last.outputs[:, 0]),
        "error": error(value),
        "kept": outcome.choice.kept,
        "outcome": outcome.choice.verdict,
        "coverage": 100 * float(np.mean(((low <= truth) & (truth <= high))[is_scored])),
        "error_holds": _how_often_checks_hold(truth[is_scored], outcome.kept.outputs[is_scored]),
        "cpu_seconds": seconds,
        "asked": outcome.questions(min(case.options.ask, len(truth) // 2)).tolist(),
    }
    for name, values in _rivals(outcome.raw).items():
        # With labels, a plain model is moved by their mean error.
        row[name] = error(values + (np.mean((truth - values)[is_given]) if len(rows) else 0))
    return row


def _how_often_checks_hold(truth: np.ndarray, outputs: np.ndarray) -> float:
    """Of the RMSE's interval."""
    rng, whole = np.random.default_rng(0), np.sqrt(np.mean(np.square(outputs[:, 0] - truth)))
    samples = (rng.permutation(len(truth))[:USUAL_CHECKS] for _ in range(_DRAWS))
    scores = (number_score(truth[rows], outputs[rows], pipeline.LEVEL) for rows in samples)
    ends = [(score.rmse.low or 0, score.rmse.high or np.inf) for score in scores if score]
    return 100 * float(np.mean([low <= whole <= high for low, high in ends]))


def _rivals(raw: Task) -> dict[str, np.ndarray]:
    x, z = raw.source.inputs, raw.target
    if not isinstance(x, np.ndarray) or x.ndim != 2:
        return {}
    scaler = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()).fit(x)
    x, z = scaler.transform(x).astype(float), scaler.transform(z)
    models = {
        "ridge_error": RidgeCV(np.logspace(-4, 4, 17)),
        "boosting_error": HistGradientBoostingRegressor(random_state=0),
    }
    with threadpool_limits(1, "openmp"):  # On a busy machine, boosting's threads stall.
        return {name: model.fit(x, raw.source.labels).predict(z) for name, model in models.items()}


VARIANTS: dict[str, Variant] = {
    "as_is": as_is,
    "chosen_labels": chosen_labels,
    "random_labels": random_labels,
}
