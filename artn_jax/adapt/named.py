"""The task of a named method, such as `joint_plus`, which adapts while it trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from artn_jax import files
from artn_jax.adapt import stages
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.plan import Plan
from artn_jax.data.recalibrate import recalibrate
from artn_jax.data.rows import Inputs, select
from artn_jax.data.scalers import Standardizer
from artn_jax.data.task import Examples
from artn_jax.runs import run

_GIVEN_SHARE = 0.25  # Rows with a given label are repeated until they are this many to the source.


def recalibrated(plan: Plan, data: stages.Data) -> tuple[run.Prepared, list[str]]:
    """Gives a table's target a scaler of its own, and names the columns in which it differs."""
    source, target = plan.task.source, plan.task.target
    is_dense = isinstance(source.inputs, np.ndarray) and isinstance(target, np.ndarray)
    if not isinstance(plan.scaler, Standardizer) or plan.numeric is None or not is_dense:
        return data.prepared, []
    x, target = np.asarray(source.inputs), np.asarray(target)
    scaler, changed = recalibrate(x, source.labels, target, plan.scaler, plan.numeric)
    if not changed.any():
        return data.prepared, []
    names = plan.task.preprocessor.input_names() or [f"column {i}" for i in range(len(changed))]
    task = replace(data.prepared.task, target=scaler.apply_to(target), scaler=scaler)
    prepared = replace(run.prepare(plan.settings, task), start=data.prepared.start)
    return prepared, [names[index] for index in np.flatnonzero(changed)]


def without_strangers(prepared: run.Prepared, strangers: np.ndarray) -> run.Prepared:
    if not strangers.any() or strangers.all():
        return prepared
    target = select(prepared.task.target, np.flatnonzero(~strangers))
    return replace(prepared, task=replace(prepared.task, target=target))


def with_given_labels(prepared: run.Prepared, hints: Hints, strangers: np.ndarray) -> run.Prepared:
    """Adds the target rows whose labels were given to the source, and leaves strangers out."""
    if prepared.start is not None:
        return _with_labelled_target(prepared, hints, strangers)
    task, source = prepared.task, prepared.task.source
    repeats = max(round(_GIVEN_SHARE * len(source) / len(hints.given_rows)), 1)
    rows = np.repeat(hints.given_rows, repeats)
    weights = source.weights
    if weights is not None:
        weights = np.concatenate([weights, np.ones(len(rows), np.float32)])
    both = Examples(
        _joined(source.inputs, select(task.target, rows)),
        np.concatenate([source.labels, hints.given[rows]]),
        weights,
    )
    task = replace(task, source=both, classes=hints.classes)
    return without_strangers(replace(prepared, task=task), strangers)


def _with_labelled_target(
    prepared: run.Prepared, hints: Hints, strangers: np.ndarray
) -> run.Prepared:
    """SHOT reads no source, so the labels go with the target."""
    task, rows = prepared.task, np.flatnonzero(~strangers)
    repeats = round(_GIVEN_SHARE * len(rows) / len(hints.given_rows))
    rows = np.concatenate([rows, np.repeat(hints.given_rows, repeats)])
    labels = (hints.given[rows, None] == np.arange(len(task.classes))).astype(np.float32)
    return replace(
        prepared, task=replace(task, target=select(task.target, rows), soft_labels=labels)
    )


def _joined(first: Inputs, second: Inputs) -> Inputs:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.concatenate([first, second])
    return _Joined(first, second, np.arange(len(first) + len(second)))


@dataclass(frozen=True)
class _Joined:
    """Two sets of rows that are read on demand, as one."""

    first: Inputs
    second: Inputs
    places: np.ndarray  # Counted through the first, and on through the second.

    def __len__(self) -> int:
        return len(self.places)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.first.shape[1:])

    @property
    def digest(self) -> str:
        parts = [x if isinstance(x, np.ndarray) else x.digest for x in (self.first, self.second)]
        return files.digest([*parts, self.places])

    def take(
        self, rows: np.ndarray, rngs: Sequence[np.random.Generator] | None = None
    ) -> np.ndarray:
        examples = []
        for index, place in enumerate(self.places[rows]):
            part, row = self.first, np.array([place])
            if place >= len(self.first):
                part, row = self.second, row - len(self.first)
            rng = None if rngs is None else [rngs[index]]
            examples.append(part[row] if isinstance(part, np.ndarray) else part.take(row, rng))
        return np.concatenate(examples)

    def select(self, rows: np.ndarray) -> "_Joined":
        return replace(self, places=self.places[rows])
