"""Looks at a user's two domains, and chooses a network, preprocessing and settings for them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from artn_jax import tuned
from artn_jax.data import vectors
from artn_jax.data.images import ImageFormat, ImageStream
from artn_jax.data.readers import columns, own
from artn_jax.data.readers.labels import class_numbers, find_classes, unknown_message
from artn_jax.data.readers.own import Collection
from artn_jax.data.recalibrate import recalibrate
from artn_jax.data.task import Examples, Inputs, Task
from artn_jax.errors import ArtnError, check_choice, some_of
from artn_jax.methods.objective import METHODS
from artn_jax.models.backbones import BACKBONES
from artn_jax.runs.settings import Settings, update

TINY_SIDE = 64  # Images up to this size get a small network, trained from scratch.
_MOST_HELD_OUT = 2000
_WIDE = 256  # Dense vectors of this width are taken for another network's features.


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
    notes, warnings = [], []
    preprocessing: dict[str, Any] = {"kind": source.kind}
    if source.kind == "table":
        label_name = columns.label_column(source.content, target.content, label_name)
        source, target = source.with_labels(label_name), target.with_labels(label_name)
        chosen, left_out = columns.choose_columns(source.content, label_name)
        preprocessing |= {"columns": chosen, "label": label_name}
        notes += [f"Labels are in the column '{label_name}'."]
        notes += [f"Columns left out: {some_of(left_out)}."] * bool(left_out)
    elif source.kind == "vectors":
        preprocessing |= {"width": source.content.shape[1], "label": label_name}

    classes = find_classes(source.labels, source.path)
    labels = class_numbers(source.labels, classes)[0]
    target_labels, unknown = class_numbers(target.labels, classes)
    if unknown and target.path.is_dir() and target_labels.max() < 0:
        notes += [f"No folder in {target.path} is named after a class, so it has no labels."]
    elif unknown:
        warnings += [unknown_message(target.path, unknown)]
    if unlabelled := int(np.sum(labels < 0)):
        warnings += [f"{unlabelled:,} source example(s) have no label, and are left out."]
    counts = np.bincount(labels[labels >= 0])
    if counts.max() > 10 and (lone := [classes[i] for i in np.flatnonzero(counts == 1)]):
        warnings += [f"Only one source example has the class {some_of(lone)}. Is it a typing slip?"]

    trained, held_out = _split(labels, _content_order(source))
    order = _content_order(target)
    build = _plan_images if source.kind == "images" else _plan_vectors
    settings, raw, fitted = build(source, target, preprocessing, overrides, trained, notes)

    def task(source_arrays: vectors.Arrays, target_arrays: vectors.Arrays) -> Task:
        def part(rows: np.ndarray) -> Examples:
            return Examples(_take(raw[0], rows, source_arrays), labels[rows])

        inputs = _take(raw[1], order, target_arrays)
        test = part(held_out) if len(held_out) else None
        return Task(part(trained), inputs, test, None, classes, preprocessing, target_arrays)

    baseline = adapted = task(fitted, fitted)
    moved: list[str] = []
    if "gain" in fitted and settings.method != "source_only":
        numeric, names = _describe_columns(preprocessing)
        x, y = np.asarray(raw[0])[trained], labels[trained]
        arrays, changed = recalibrate(x, y, np.asarray(raw[1]), fitted, numeric)
        if moved := [names[index] for index in np.flatnonzero(changed)]:
            adapted = task(fitted, arrays)
            notes += [f"The target's scale or zero point differs in: {some_of(moved)}."]
    return Plan(settings, adapted, baseline, order, target_labels, moved, notes, warnings)


def _settings(overrides: Mapping[str, Any], *keys: tuned.Keys) -> Settings:
    method = overrides.get("method", "joint_plus")
    check_choice("method", method, METHODS)
    merged = {key: value for part in (*keys, overrides) for key, value in part.items()}
    base = Settings(method=method, objective=METHODS[method])
    return update(base, merged | {"data.benchmark": "own", "evaluations": 6})


def _plan_images(
    source: Collection,
    target: Collection,
    preprocessing: dict[str, Any],
    overrides: Mapping[str, Any],
    trained: np.ndarray,
    notes: list[str],
) -> tuple[Settings, list[Inputs], vectors.Arrays]:
    own.check_kind(target, "images")
    side = int(np.median([image.side for image in source.content]))
    name = overrides.get("model.backbone", "lenet" if side <= TINY_SIDE else "dinov2_small")
    check_choice("backbone", name, BACKBONES)
    plus = overrides.get("method", "joint_plus") == "joint_plus"
    if BACKBONES[name].weights:
        keys = tuned.PHOTOGRAPHS | (tuned.EMBEDDINGS_PLUS if plus else tuned.EMBEDDINGS)
        how = "a frozen pretrained"
    else:
        coloured = any(image.coloured for image in (*source.content, *target.content))
        steps = int(np.clip(len(trained), 600, 3000))
        keys = tuned.TINY_IMAGES | {"steps": steps, "data.channels": 3 if coloured else 1}
        how = "a small new"
    settings = _settings(overrides, keys, {"model.backbone": name})
    data = settings.data
    form = ImageFormat(data.size, round(data.size / (data.crop or 1)), data.channels)
    preprocessing["format"] = asdict(form)
    notes += [f"Images of about {side} pixels: {how} network, {name}, at {data.size} pixels."]
    return settings, [own.to_inputs(domain, preprocessing) for domain in (source, target)], {}


def _plan_vectors(
    source: Collection,
    target: Collection,
    preprocessing: dict[str, Any],
    overrides: Mapping[str, Any],
    trained: np.ndarray,
    notes: list[str],
) -> tuple[Settings, list[Inputs], vectors.Arrays]:
    if overrides.get("model.backbone", "mlp") != "mlp":
        raise ArtnError(f"{source.path} is a table, which needs mlp. Remove --backbone.")
    xs, xt = (np.asarray(own.to_inputs(domain, preprocessing)) for domain in (source, target))
    plus = overrides.get("method", "joint_plus") == "joint_plus"
    if vectors.are_counts(xs):
        what, fitted = "word counts", vectors.fit_counts(xs[trained], xt)
        keys = tuned.COUNTS_PLUS if plus else tuned.COUNTS
    elif source.kind == "vectors" and xs.shape[1] >= _WIDE and np.isfinite(xs).all():
        what, fitted = "embeddings", vectors.fit_embeddings(xs[trained])
        keys = tuned.EMBEDDINGS_PLUS if plus else tuned.EMBEDDINGS
    else:
        numeric = _describe_columns(preprocessing)[0]
        what, fitted, keys = "features", vectors.fit_columns(xs[trained], numeric), tuned.TABLES
    settings = _settings(overrides, keys, {"model.backbone": "mlp", "data.normalize": "none"})
    model = "an MLP" if settings.model.hidden else "a linear model"
    notes += [f"A table of {xs.shape[1]:,} {what}: {model}."]
    return settings, [xs, xt], fitted


def _describe_columns(preprocessing: dict[str, Any]) -> tuple[np.ndarray, list[str]]:
    """Which of the matrix's columns hold numbers, and the name of each."""
    if "columns" in preprocessing:
        chosen = preprocessing["columns"]
        return columns.numeric_mask(chosen), columns.feature_names(chosen)
    width = preprocessing["width"]
    return np.ones(width, bool), [f"column {index}" for index in range(width)]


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


def _take(inputs: Inputs, rows: np.ndarray, arrays: vectors.Arrays) -> Inputs:
    if not isinstance(inputs, ImageStream):
        return np.asarray(vectors.transform(inputs[rows], arrays))
    stream = inputs.select(rows)
    # Small images take less room than a backbone's features would, so they are decoded once.
    return stream.read_all() if stream.form.size <= TINY_SIDE else stream
