"""The optimizer and its learning-rate schedule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import optax
from jax import Array

from artn_jax.models.layers import Variables

OPTIMIZERS = ("adam", "sgd")
SCHEDULES = ("constant", "cosine", "restarting", "stepwise")


@dataclass(frozen=True)
class Optimization:
    """The `optimizer.*` config keys."""

    name: str = "adam"  # The update rule.
    learning_rate: float = 1e-3  # The rate at the schedule's peak.
    momentum: float = 0.9  # Adam's first decay rate, or SGD's momentum.
    weight_decay: float = 0.0  # Decay of kernels: decoupled for Adam, an L2 penalty for SGD.
    # How the rate falls. The cosine has a short warm-up. "restarting" has a cosine for each phase.
    schedule: str = "cosine"
    new_layer_rate: float = 1.0  # Multiplies the rate of everything outside the backbone.
    # Multiplies it again for DART's residual block. A fast block undoes, for the source, what the
    # entropy term does to the logits, and then nothing stops the target's from collapsing.
    residual_rate: float = 0.01


def learning_rate(
    settings: Optimization, steps: int, first_steps: Sequence[int] = (0,)
) -> optax.Schedule:
    """`first_steps` are those of the method's phases."""
    rate = settings.learning_rate
    if settings.schedule == "cosine":
        return _cosine(rate, steps)
    if settings.schedule == "restarting":
        lengths = [max(last - first, 1) for first, last in pairwise([*first_steps, steps])]
        return optax.join_schedules([_cosine(rate, n) for n in lengths], list(first_steps[1:]))
    if settings.schedule == "stepwise":
        # DART multiplies by 0.92 every 3,000 of 30,000 steps; other budgets keep the ten stairs.
        return optax.exponential_decay(rate, max(steps // 10, 1), 0.92, staircase=True)
    return optax.constant_schedule(rate)


def _cosine(rate: float, steps: int) -> optax.Schedule:
    return optax.warmup_cosine_decay_schedule(rate / 10, rate, steps // 50, steps)


def rate_factor(settings: Optimization, path: str) -> float:
    """The factor of the learning rate for a parameter such as "extractor/stem/conv1/kernel"."""
    groups = {  # The first pattern that matches counts, and the last matches all.
        r"residual/": settings.new_layer_rate * settings.residual_rate,
        r"(extractor|tower|source_extractor)/(?!dense_|scale_)": 1.0,  # A backbone's stages.
        r"": settings.new_layer_rate,
    }
    return next(factor for pattern, factor in groups.items() if re.match(pattern, path))


def start_moments(settings: Optimization, part: Variables) -> optax.OptState:
    return _smoothing(settings).init(part)


def descend(
    settings: Optimization,
    rate: Array,
    gradients: Variables,
    params: Variables,
    moments: dict[str, optax.OptState],
) -> tuple[Variables, dict[str, optax.OptState]]:
    """New parameters and moments. Parts that have no gradient stay as they are."""

    def decayed(path: Any, direction: Array, weight: Array) -> Array:
        is_decayed = settings.weight_decay and path[-1].key == "kernel"
        return direction + settings.weight_decay * weight if is_decayed else direction

    def moved(path: Any, weight: Array, direction: Array) -> Array:
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        return weight - rate * rate_factor(settings, name) * direction

    trained = {name: params[name] for name in gradients}
    directions, moments = dict(gradients), dict(moments)
    if settings.name == "sgd":
        directions = jax.tree.map_with_path(decayed, directions, trained)
    for name in gradients:
        directions[name], moments[name] = _smoothing(settings).update(
            directions[name], moments[name]
        )
    if settings.name == "adam":
        directions = jax.tree.map_with_path(decayed, directions, trained)
    return params | jax.tree.map_with_path(moved, trained, directions), moments


def _smoothing(settings: Optimization) -> optax.GradientTransformation:
    if settings.name == "adam":
        return optax.scale_by_adam(b1=settings.momentum)
    return optax.trace(settings.momentum)
