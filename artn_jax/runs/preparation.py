"""Gets a task ready for training: checks it against the network, and embeds it if need be."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np

from artn_jax import files
from artn_jax.data.augment import Augmentation
from artn_jax.data.benchmarks import tasks
from artn_jax.data.rows import content_of
from artn_jax.data.task import Task
from artn_jax.inference.embedder import Embedder
from artn_jax.models.backbones import BACKBONES, check_inputs
from artn_jax.models.layers import Variables
from artn_jax.models.network import is_embedded
from artn_jax.runs.recipes import check_method, check_regression, method_of
from artn_jax.runs.settings import Settings
from artn_jax.training.frozen import embed_task, fit_scaler, scale_task

logger = logging.getLogger(__name__)

_MOST_CACHED = 4e9  # Bytes. Training holds about three copies.


@dataclass(frozen=True)
class Prepared:
    """A task as the trained layers see it: for a wholly frozen backbone, as its features."""

    task: Task
    input_shape: tuple[int, ...]  # Before embedding.
    trunk: Variables  # The frozen backbone's.
    digest: str  # Of the data. A run folder refuses to go on with another.
    features: Task | None = None  # A frozen backbone's, before they are scaled.
    start: Variables | None = None  # A saved model's, if training goes on from them.
    after_trunk: bool = False  # The task holds what a partly frozen backbone's frozen stages give.


def load_task(settings: Settings) -> Task:
    """The benchmark that the `data.*` keys name."""
    crop = settings.data.crop or BACKBONES[settings.model.backbone].crop
    return tasks.load_task(replace(settings.data, crop=crop))


def prepare(settings: Settings, task: Task | None = None, is_shared: bool = False) -> Prepared:
    """If it `is_shared`, every process must call this, and they share any embedding."""
    task = task or load_task(settings)
    shape = task.input_shape
    if task.quantity:
        check_regression(settings)
    check_inputs(settings.model.backbone, shape, settings.data.normalize)
    check_method(method_of(settings), settings.model, shape)
    embedder = Embedder(settings.model, settings.data.normalize, shape)
    if may_cache(settings) and _fits_in_memory(task, embedder):
        cached = embed_task(task, embedder, embedder.output_shape, is_shared)
        return Prepared(cached, shape, embedder.variables, digest_of(task), after_trunk=True)
    if not is_embedded(settings.model):
        return Prepared(task, shape, {}, digest_of(task))
    features = embed_task(task, embedder, is_shared=is_shared)
    scaler = fit_scaler(settings.model, np.asarray(features.source.inputs))
    scaled = scale_task(features, scaler)
    return Prepared(scaled, shape, embedder.variables, digest_of(task), features)


def may_cache(settings: Settings) -> bool:
    """Whether the outputs of a partly frozen backbone's frozen stages are to be computed once."""
    model, data = settings.model, settings.data
    has_trunk = model.frozen_stages > 0 and bool(BACKBONES[model.backbone].weights)
    is_augmented = replace(settings.augment, target=False) != Augmentation()
    return data.cache_frozen and data.benchmark != "own" and has_trunk and not is_augmented


def _fits_in_memory(task: Task, embedder: Embedder) -> bool:
    size = 4 * math.prod(embedder.output_shape) * (len(task.source) + len(task.target))
    if size > _MOST_CACHED:
        logger.info(
            f"The frozen stages run in every step, as a cache would take {size / 1e9:.0f} GB."
        )
    return size <= _MOST_CACHED


def digest_of(task: Task) -> str:
    parts = [task.source.inputs, task.source.labels, task.target]
    if task.source.weights is not None:
        parts.append(task.source.weights)
    return files.digest([*map(content_of, parts), repr(task.quantity or task.classes)])
