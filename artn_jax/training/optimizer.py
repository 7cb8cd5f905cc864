"""The optimizer and its learning-rate schedule."""

from dataclasses import dataclass
from typing import Any

import jax
import optax

OPTIMIZERS = ("adam", "sgd")
SCHEDULES = ("constant", "cosine", "stepwise")


@dataclass(frozen=True)
class Optimization:
    """The `optimizer.*` config keys."""

    name: str = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.9  # Adam's first decay rate, or SGD's momentum.
    weight_decay: float = 0.0  # On kernels. Decoupled for Adam, and an L2 penalty for SGD.
    schedule: str = "cosine"
    new_layer_rate: float = 1.0  # Multiplies the rate of everything outside the backbone.
    # Multiplies it again for DART's residual block. A fast block undoes, for the source, what the
    # entropy term does to the logits, and then nothing stops the target's from collapsing.
    residual_rate: float = 0.01


def learning_rate(settings: Optimization, steps: int) -> optax.Schedule:
    rate = settings.learning_rate
    if settings.schedule == "cosine":
        warmup = steps // 50
        return optax.warmup_cosine_decay_schedule(rate / 10, rate, warmup, steps)
    if settings.schedule == "stepwise":
        # DART multiplies by 0.92 every 3,000 of 30,000 steps; other budgets keep the ten stairs.
        return optax.exponential_decay(rate, max(steps // 10, 1), 0.92, staircase=True)
    return optax.constant_schedule(rate)


def make_optimizer(settings: Optimization, steps: int) -> optax.GradientTransformation:
    decay = optax.identity()
    if settings.weight_decay:
        decay = optax.add_decayed_weights(settings.weight_decay, _kernels)
    if settings.name == "adam":
        parts = [optax.scale_by_adam(b1=settings.momentum), decay]
    else:
        parts = [decay, optax.trace(settings.momentum)]
    return optax.chain(
        *parts,
        optax.masked(optax.scale(settings.new_layer_rate), _new_layers),
        optax.masked(optax.scale(settings.residual_rate), _residual_block),
        optax.scale_by_learning_rate(learning_rate(settings, steps)),
    )


def _kernels(params: Any) -> Any:
    return jax.tree.map_with_path(lambda path, _: path[-1].key == "kernel", params)


def _residual_block(params: Any) -> Any:
    return jax.tree.map_with_path(lambda path, _: path[0].key == "residual", params)


def _new_layers(params: Any) -> Any:
    def is_new(path: Any, _: Any) -> bool:
        part, stage = path[0].key, path[1].key
        in_extractor = part in ("extractor", "tower", "source_extractor")
        return not in_extractor or stage.startswith(("dense_", "scale_"))

    return jax.tree.map_with_path(is_new, params)
