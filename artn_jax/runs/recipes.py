"""From settings, and a user's own method or module, to what the step needs."""

import functools
import logging
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from artn_jax import files
from artn_jax.errors import ArtnError
from artn_jax.methods.method import Method
from artn_jax.methods.table import FOR_REGRESSION, build_method, library_name
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture, head_only, is_embedded
from artn_jax.models.own_module import OwnModule
from artn_jax.models.pretrained import load_pretrained, weights_file
from artn_jax.runs.settings import Settings, to_flat, update, with_defaults
from artn_jax.training.compiling import options_for
from artn_jax.training.devices import Devices, to_host
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState, create_state

logger = logging.getLogger(__name__)

_LARGEST_TRANSLATED = 64  # Pixels. The translators' blocks are sized for digits.


def for_own_module(settings: Settings) -> Settings:
    """Takes out the stages that a user's module stands in for."""
    keys = {
        "model.backbone": "mlp",
        "model.weights": "",
        "model.frozen_stages": 0,
        "model.hidden": (),
        "model.ensemble": False,
    }
    settings = with_defaults(settings, keys)
    for key, value in to_flat(settings).items():
        if key in keys and value != keys[key]:
            logger.warning(f"{key}={value} has no effect, because your module is the extractor.")
    return update(settings, keys)


def method_of(settings: Settings, given: Method | None = None) -> Method:
    """The method to train. One of the library's follows the settings, and keeps its added terms."""
    if given is not None and library_name(given) != settings.method:
        return given
    built = build_method(settings.method, settings.objective)
    return replace(built, added=given.added) if given else built


def check_method(method: Method, architecture: Architecture, shape: tuple[int, ...]) -> None:
    """Refuses a method that cannot take examples of this shape, from before any embedding."""
    sees_vectors = len(shape) == 1 or is_embedded(architecture)
    if method.project and not sees_vectors:
        raise ArtnError(
            f"{method.name} projects vectors, and these inputs have the shape {shape}. "
            "Use a wholly frozen backbone, or another method."
        )
    is_small_image = len(shape) == 3 and shape[2] in (1, 3) and min(shape[:2]) >= 4
    is_small_image &= max(shape[:2]) <= _LARGEST_TRANSLATED
    if method.translations and (sees_vectors or not is_small_image or architecture.frozen_stages):
        raise ArtnError(
            f"{method.name} translates images of 4 to {_LARGEST_TRANSLATED} pixels, for a network "
            "without frozen stages. Use another method for these inputs."
        )


def check_regression(settings: Settings) -> None:
    """Refuses a method, or an `objective.*` key, that needs classes.

    `objective.smoothing` is a default for many kinds of data, and simply has no effect.
    """
    if settings.method not in FOR_REGRESSION:
        raise ArtnError(
            f"{settings.method} needs classes, and these labels are numbers. Use another method, "
            "such as artn, dann or coral."
        )
    keys = settings.objective
    needs_classes = {
        "residual": keys.residual,
        "product": keys.product != "none",
        "entropy": keys.entropy,
        "consistency": keys.consistency,
        "discrepancy": keys.discrepancy == "tensor_mmd",
    }
    for key, is_on in needs_classes.items():
        if is_on:
            raise ArtnError(
                f"objective.{key}={getattr(keys, key)} needs classes, and these labels are "
                "numbers. Remove that key."
            )


def make_recipe(
    settings: Settings,
    classes: int,
    devices: Devices,
    method: Method | None = None,
    extractor: OwnModule | None = None,
    after_trunk: bool = False,
) -> Recipe:
    architecture, normalization = settings.model, settings.data.normalize
    if is_embedded(architecture):
        architecture, normalization = head_only(architecture), "none"
    if after_trunk:
        normalization = "none"
    keys = settings.objective
    is_linear = architecture.backbone == "mlp" and not architecture.hidden and extractor is None
    aligns = keys.domain or keys.discrepancy != "none" or keys.source_path != "shared"
    if is_linear and (aligns or settings.method == "shot"):
        raise ArtnError(f"{settings.method} needs a layer to adapt. Give model.hidden a width.")
    on_cpu, dtype = devices.platform == "cpu", architecture.dtype
    if dtype == "auto":
        is_pretrained = bool(BACKBONES[architecture.backbone].weights)
        dtype = "bfloat16" if is_pretrained and devices.has_bfloat16 else "float32"
    return Recipe(
        architecture,
        method_of(settings, method),
        settings.optimizer,
        settings.augment,
        normalization,
        classes,
        settings.steps,
        Mode(dtype=dtype, cpu_ops=on_cpu, axis_name=devices.axis_name),
        extractor,
        after_trunk,
    )


def initial_state(
    recipe: Recipe, shape: tuple[int, ...], seed: int, soft_labels: bool = False
) -> TrainState:
    """Random weights, and pretrained ones for a backbone that has them."""
    state = to_host(_compiled_start(recipe, shape, soft_labels)(seed))
    path = weights_file(recipe.architecture)
    if path is None:
        return state
    return state.with_variables(
        load_pretrained(state.variables, recipe.architecture.backbone, path)
    )


@functools.lru_cache(maxsize=32)
def _compiled_start(recipe: Recipe, shape: tuple[int, ...], soft_labels: bool) -> Any:
    start = functools.partial(create_state, recipe, shape, soft_labels=soft_labels)
    return jax.jit(start, compiler_options=options_for(recipe, runs_once=True))


def describe_own_parts(recipe: Recipe, settings: Settings, shape: tuple[int, ...]) -> list[str]:
    """What a run has that its settings do not say. Code cannot be stored, so these stand for it."""
    method, parts = recipe.method, []
    terms = list(method.added)
    if replace(method, added=()) != method_of(settings):
        parts.append(f"the method {method.name}")
        terms = list(method.terms())
    parts += [f"the term {term.name} with weight {term.weight:g}" for term in terms]
    if recipe.extractor:
        batch = jax.ShapeDtypeStruct((1, *shape), np.float32)
        shapes = jax.eval_shape(recipe.extractor.init, jax.random.key(0), batch)
        layout = [
            f"{jax.tree_util.keystr(at)}{x.shape}" for at, x in jax.tree.leaves_with_path(shapes)
        ]
        parts.append(f"the module {recipe.extractor.name} of layout {files.digest(layout)[:8]}")
    return parts
