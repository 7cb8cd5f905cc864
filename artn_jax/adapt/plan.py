"""Looks at a user's two domains, and chooses a network, preprocessing and settings for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax.data.modalities import find_modality
from artn_jax.data.modalities.modality import Fitted, Request
from artn_jax.data.readers.domains import label_domains
from artn_jax.data.readers.labels import unknown_message
from artn_jax.data.readers.own import Collection
from artn_jax.data.recalibrate import recalibrate
from artn_jax.data.rows import Inputs, select
from artn_jax.data.scalers import Scaler, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.errors import check_choice, some_of
from artn_jax.methods.table import METHODS
from artn_jax.runs.settings import Settings, checked_keys, update

_MOST_HELD_OUT = 2000


@dataclass(frozen=True)
class Plan:
    """What `adapt` trains. The two tasks differ only where a table's columns were recalibrated."""

    settings: Settings
    task: Task
    baseline_task: Task
    target_order: np.ndarray  # For each of the task's target rows, its place among the user's.
    target_labels: np.ndarray  # For the final report alone, in the user's order; -1 where unknown.
    recalibrated: list[str]
    notes: list[str]
    warnings: list[str]


def make_plan(
    source: Collection, target: Collection, label_name: str | None, overrides: Mapping[str, Any]
) -> Plan:
    """`overrides` are dotted config keys, which win over what is chosen here."""
    found = label_domains([source], target)
    source, target, label_name = found.source, found.target, found.label_name
    classes, labels, target_labels = found.classes, found.labels, found.target_labels
    notes, warnings = list(found.notes), list(found.warnings)
    if found.unknown:
        warnings += [unknown_message(target.path, found.unknown)]

    trained, held_out = _split(labels, _content_order(source))
    order = _content_order(target)
    keys = checked_keys(overrides)
    method = keys.get("method", "joint_plus")
    check_choice("method", method, METHODS)
    fitted = find_modality(source).fit(Request(source, target, trained, label_name, method, keys))
    notes += fitted.notes
    warnings += fitted.warnings
    chosen = fitted.keys | {"evaluations": 6} | keys | {"data.benchmark": "own"}
    settings = update(Settings(method=method), chosen)

    def task(target_scaler: Scaler | None) -> Task:
        def part(rows: np.ndarray) -> Examples:
            return Examples(_scaled(fitted.source, rows, fitted.scaler), labels[rows])

        inputs = _scaled(fitted.target, order, target_scaler)
        test = part(held_out) if len(held_out) else None
        return Task(part(trained), inputs, test, None, classes, fitted.preprocessor, target_scaler)

    baseline = adapted = task(fitted.scaler)
    moved: list[str] = []
    if settings.method != "source_only":
        scaler, moved = _recalibrated(fitted, trained, labels)
        if moved:
            adapted = task(scaler)
            notes += [f"The target's scale or zero point differs in: {some_of(moved)}."]
    return Plan(settings, adapted, baseline, order, target_labels, moved, notes, warnings)


def _recalibrated(
    fitted: Fitted, trained: np.ndarray, labels: np.ndarray
) -> tuple[Scaler | None, list[str]]:
    """The target's own scaler for a table of measurements, and the columns in which it differs."""
    if not isinstance(fitted.scaler, Standardizer) or fitted.numeric is None:
        return fitted.scaler, []
    x, target = np.asarray(fitted.source)[trained], np.asarray(fitted.target)
    scaler, changed = recalibrate(x, labels[trained], target, fitted.scaler, fitted.numeric)
    names = fitted.preprocessor.input_names() or [f"column {i}" for i in range(len(changed))]
    return scaler, [names[index] for index in np.flatnonzero(changed)]


def _content_order(collection: Collection) -> np.ndarray:
    """Images go by content, since a target's class folders would otherwise order the batches."""
    if collection.kind != "images":
        return np.arange(len(collection.labels))
    return np.argsort([image.digest for image in collection.content], kind="stable")


def _split(labels: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Source rows to train on, and a tenth of each class to hold out."""
    order = np.random.default_rng(0).permutation(order[labels[order] >= 0])
    share = min(0.1, _MOST_HELD_OUT / len(order))
    held = np.zeros(len(order), bool)
    for label in np.unique(labels[order]):
        places = np.flatnonzero(labels[order] == label)
        held[places[: max(int(share * len(places)), int(len(places) >= 5))]] = True
    return order[~held], order[held]


def _scaled(inputs: Inputs, rows: np.ndarray, scaler: Scaler | None) -> Inputs:
    return scaler.apply_to(inputs, rows) if scaler else select(inputs, rows)
