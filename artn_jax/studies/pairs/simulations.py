"""Trials that need no further training: of the checks' intervals, and of `artn check`."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.stats import ks_2samp

from artn_jax.adapt import checks, sampling
from artn_jax.adapt.choose import choose
from artn_jax.adapt.request import USUAL_CHECKS
from artn_jax.analysis.records import ADAPTED
from artn_jax.data.rows import Inputs, select
from artn_jax.drift.findings import BROKEN, OK, judge_inputs
from artn_jax.drift.profiling import columns_of, present, profile_of
from artn_jax.inference.model import Model
from artn_jax.studies.jobs import Row
from artn_jax.studies.pairs.trial import Trial

_DRAWS = 200
_FRESH_SAMPLES = 4
_SIGNIFICANT = 0.05


def of_checks(trial: Trial) -> Row:
    """How often the interval of the model that the checks choose holds its true accuracy."""
    models, rng = trial.outcome.assessed, np.random.default_rng(0)
    are_right = np.array([model.trained.seen.predicted == trial.truth for model in models])
    differs, level = trial.outcome.differs, 1 - 0.05 / len(models)
    names = {"checks_hold": USUAL_CHECKS, "half_of_the_checks_hold": USUAL_CHECKS // 2}
    holds: dict[str, list[bool]] = {name: [] for name in (*names, "skipping_holds")}
    # A person who skips hard examples is imitated by skipping those of the lowest confidence.
    confidence = trial.outcome.kept.trained.seen.probabilities.max(1)
    is_hard, widths, kept_accuracies = confidence < np.quantile(confidence, 0.2), [], []
    for _ in range(_DRAWS):
        order = rng.permutation(len(differs))
        places, shares = np.transpose(
            [*itertools.islice(sampling.draw(differs[order]), USUAL_CHECKS)]
        )
        rows = order[places.astype(int)]
        cases = {name: np.arange(len(rows)) < count for name, count in names.items()}
        for name, is_filled in (cases | {"skipping_holds": ~is_hard[rows]}).items():
            found, own = are_right[:, rows[is_filled]], shares[is_filled]
            pair = checks.paired(found[0], found[-1], sampling.weights(own))
            kept = -1 if choose(models, trial.plan.rules, pair).kept == ADAPTED else 0
            low, high = sampling.interval(sampling.strata_of(found[kept], own), level)
            holds[name].append(low <= are_right[kept].mean() <= high)
            if name == "checks_hold":
                widths.append(high - low)
                kept_accuracies.append(are_right[kept].mean())
    found_by = holds | {"checks_width": widths, "accuracy_by_checks": kept_accuracies}
    return {name: 100 * float(np.mean(values)) for name, values in found_by.items()}


def of_shift(trial: Trial) -> Row:
    """Whether `check` sees the target as shifted, for the source-only model and its source."""
    trained, task, raw = trial.outcome.source_only.trained, trial.plan.task, trial.outcome.raw
    model = trained.model
    model = replace(model, profile=profile_of(model, task.source.inputs, raw.source.inputs))
    verdict = judge_inputs(model, trial.plan.inputs, raw.target)
    row: Row = {"shift": verdict.shift}
    if held_out := trained.seen.facts.source:
        row["held_out"] = 100 * held_out.accuracy
    before, after = (columns_of(model, x) for x in (task.source.inputs, trial.plan.inputs))
    pairs = [(present(a), present(b)) for a, b in zip(before, after, strict=True)]
    tests = [ks_2samp(a, b, method="asymp").pvalue for a, b in pairs if len(a) and len(b)]
    if tests and model.preprocessor.kind != "text":  # A text is no column to test.
        row["significant_columns"] = 100 * float(np.mean(np.array(tests) < _SIGNIFICANT))
    return row


def of_fresh_samples(model: Model, inputs: Inputs) -> Row:
    """`inputs` are examples of the model's target that it has never seen."""
    rng, embedded = np.random.default_rng(0), model.embed(inputs)
    sizes = np.geomspace(min(50, len(inputs)), len(inputs), _FRESH_SAMPLES).astype(int)
    samples = [rng.permutation(len(inputs))[:size] for size in sizes]
    alarms = [
        judge_inputs(model, select(inputs, x), select(embedded, x)).status != OK for x in samples
    ]
    row: Row = {"fresh_samples": len(alarms), "false_alarms": sum(alarms)}
    assert model.profile is not None
    pairs = zip(model.profile.columns, columns_of(model, inputs), strict=True)
    ranked = [column for _, column in sorted(pairs, key=lambda pair: -pair[0].importance)]
    caught = []
    for column in ranked[:3]:
        if column.inputs and not column.categories and present(column).any():
            x = np.array(inputs)
            x[:, column.inputs] *= 10
            verdict = judge_inputs(model, x, model.embed(x))
            caught.append(verdict.status == BROKEN and verdict.columns[0] == column.name)
    return row | {"changed_units": len(caught), "caught_units": sum(caught)}
