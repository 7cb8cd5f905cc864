"""The domain transfer network (Taigman, Polyak and Wolf 2017).

An extractor f first learns the source, and is then fixed. A generator g draws an image of the
target's look from f's features. It must keep those features, and leave target images as they are.
The critic has three classes: drawn from the source, drawn from the target, and real.

    g descends  L_realism(g(f(x))) + alpha |f(g(f(x_s))) - f(x_s)|^2 + beta |g(f(x_t)) - x_t|^2

Last, G starts as a copy of f, and learns from the images that are drawn from the source.
"""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.methods import adda
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common
from artn_jax.models.translation import Critic, Drawer

_WEIGHT = 15.0  # Alpha and beta.
_DRAWING = 0.6  # Its share of the steps after f has learned the source.
_CRITIC_NOISE = 0.3
_CRITIC_RATE = 1 / 6  # The recipe updates the generator six times as often.
_REAL = 2  # The critic's last class.


def method(keys: Objective) -> Method:
    generating = (
        Term("realism", _pass_for_real, keys.domain),
        Term("constancy", _constancy, _WEIGHT * keys.consistency),
        Term("identity", _identity, _WEIGHT),
    )
    learning = Term("class", bind(_learn_the_drawings, smoothing=keys.smoothing))
    rest = 1 - keys.pretrain
    phases = (
        common.phase(
            rest * _DRAWING,
            Update((Term("critic", _tell_the_three_apart),), ("critic",), _CRITIC_RATE),
            Update(generating, ("generator",)),
        ),
        common.phase(rest * (1 - _DRAWING), Update((learning,), ("extractor",))),
    )
    parts = (
        common.part("critic", Critic, width=keys.generator_width, outputs=3),
        common.part("generator", Drawer, width=keys.generator_width, domains=("target",)),
    )
    base = Method("dtn", phases, keys.statistics, parts, translations=_shown)
    return adda.after_learning_the_source(base, keys)


def _code(context: Context, images: Array) -> Array:
    return context.network.separate_features(images, replace(context.mode, train=False))


@once
def _codes(context: Context) -> Array:
    """Of the source's batch, and then of the target's."""
    return _code(context, jnp.concatenate([context.inputs.source, context.inputs.target]))


@once
def _pixels(context: Context) -> Array:
    shape = context.inputs.target.shape[1:]
    return context.network.generator(_codes(context), shape, context.mode)["target"]


def _drawn(context: Context) -> list[Array]:
    return jnp.split(common.as_inputs(context, _pixels(context), "target"), 2)


def _scores(context: Context, batches: list[Array]) -> Array:
    images = common.noisy(context, jnp.concatenate(batches), "target", _CRITIC_NOISE)
    return context.network.critic(images, context.mode)


def _tell_the_three_apart(context: Context) -> Array:
    logits = _scores(context, [*_drawn(context), context.inputs.target])
    return classification_loss(logits, jnp.repeat(jnp.arange(3), len(logits) // 3))


def _pass_for_real(context: Context) -> Array:
    logits = _scores(context, _drawn(context))
    return 2 * classification_loss(logits, jnp.full(len(logits), _REAL))


def _constancy(context: Context) -> Array:
    before = jnp.split(_codes(context), 2)[0]
    return jnp.square(_code(context, _drawn(context)[0]) - before).mean()


def _identity(context: Context) -> Array:
    gap = jnp.split(_pixels(context), 2)[1] - common.as_pixels(context, context.inputs.target)
    return jnp.square(2 * gap).mean()  # The recipe's pixels run from -1 to 1.


def _learn_the_drawings(context: Context, smoothing: float) -> Array:
    features = context.network.features(_drawn(context)[0], common.mode_of(context, "target"))
    return common.class_loss(context, features, smoothing)


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _drawn(context)[0]
