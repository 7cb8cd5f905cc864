"""The task that puts the committee's answer into one network, which can be saved and exported."""

from dataclasses import replace

import numpy as np

from artn_jax.adapt.committee import Advice
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.stages import Data
from artn_jax.data.rows import Inputs, SparseRows, as_matrix, sample_rows, select, take
from artn_jax.data.scalers import Centring, Scaler, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.training.frozen import scale_task

# The source keeps alive the classes and regions that this target lacks. Where it contradicts the
# committee, which has also seen the target, the committee should win.
_SOURCE_WEIGHT = 0.2
_GIVEN_SHARE = 0.1  # Rows with a given label are repeated until they are this much of the target.
_SCALER_ROWS = 2000  # Of each domain.
_BLOCK = 50_000


def student_task(plan: Plan, data: Data, advice: Advice, hints: Hints) -> Task:
    """The source as it would look in the target, and the target with the committee's labels."""
    raw = data.raw
    weights = np.ones(len(raw.source)) if raw.source.weights is None else raw.source.weights
    moved = _moved(advice, raw.source.inputs, plan.origins)
    held_out = None
    if raw.source_test:
        inputs = _moved(advice, raw.source_test.inputs, plan.held_out_origins)
        held_out = replace(raw.source_test, inputs=inputs)
    given = np.flatnonzero(hints.given[advice.rows] >= 0)
    repeats = int(_GIVEN_SHARE * len(advice.rows) / max(len(given), 1))
    places = np.concatenate([np.arange(len(advice.rows)), np.repeat(given, repeats)])
    task = Task(
        Examples(moved, raw.source.labels, (_SOURCE_WEIGHT * weights).astype(np.float32)),
        select(raw.target, advice.rows[places]),
        held_out,
        classes=hints.classes,
        preprocessor=raw.preprocessor,
        soft_labels=advice.soft_labels[places].astype(np.float32),
    )
    return scale_task(task, _refitted(data.scaler, task, plan.numeric))


def _moved(advice: Advice, inputs: Inputs, origins: np.ndarray) -> Inputs:
    if not isinstance(inputs, np.ndarray):
        return SparseRows(advice.move_source(as_matrix(inputs), origins))
    moved = np.empty(inputs.shape, np.float32)
    for start in range(0, len(inputs), _BLOCK):
        block = slice(start, start + _BLOCK)
        moved[block] = advice.move_source(inputs[block], origins[block])
    return moved


def _refitted(scaler: Scaler | None, task: Task, numeric: np.ndarray | None) -> Scaler | None:
    """The source's scaler knows nothing of the target's units. That of word counts saw both."""
    if not isinstance(scaler, Standardizer | Centring) or isinstance(task.target, SparseRows):
        return scaler
    domains = (task.source.inputs, task.target)
    x = np.concatenate([take(one, sample_rows(len(one), _SCALER_ROWS)) for one in domains])
    if isinstance(scaler, Centring):
        return Centring.fit(x)
    return type(scaler).fit(x, np.ones(x.shape[1], bool) if numeric is None else numeric)
