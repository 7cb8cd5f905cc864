"""PixelDA (Bousmalis, Silberman, Dohan, Erhan and Krishnan 2017).

A generator g turns a source image and noise into an image of the target's look. The classifier
learns from both images, each through a first stage of its own, which keeps g from swapping classes.

    D descends        -log D(x_t) - log(1 - D(g(x_s, z)))
    g, G, C descend   -log D(g(x_s, z)) + consistency * (CE(x_s) + CE(g(x_s, z)))
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import domain_loss
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common
from artn_jax.models.translation import Critic, Translator

_NOISE = 10  # Values beside each image.
_CRITIC_NOISE = 0.6
_CRITIC_RATE = 0.15  # At the full rate, it soon rejects everything and so teaches nothing.


def method(keys: Objective) -> Method:
    terms = (
        Term("realism", _pass_for_real, keys.domain),
        Term("class", bind(_class, smoothing=keys.smoothing), keys.consistency),
    )
    phase = common.phase(
        1.0,
        Update((Term("critic", _tell_real_from_made),), ("critic",), _CRITIC_RATE),
        Update(terms, ("generator", "warp", "source_extractor", "extractor", "classifier")),
        on_start=common.start_alike,
    )
    parts = (
        common.part("critic", Critic, width=keys.generator_width),
        common.part("generator", Translator, width=keys.generator_width),
        common.WARP,
    )
    return Method(
        "pixelda", (phase,), keys.statistics, parts, common.coupled_source, translations=_shown
    )


@once
def _translated(context: Context) -> Array:
    network, pixels = context.network, common.as_pixels(context, context.inputs.source)
    noise = jax.random.normal(context.key, (len(pixels), _NOISE))
    pixels = common.warped(context, network.generator(pixels, context.mode, noise))
    return common.as_inputs(context, pixels, "target")


def _scores(context: Context, images: Array) -> Array:
    images = common.noisy(context, images, "target", _CRITIC_NOISE)
    return context.network.critic(images, context.mode)


def _tell_real_from_made(context: Context) -> Array:
    both = jnp.concatenate([context.inputs.target, _translated(context)])
    return domain_loss(*jnp.split(_scores(context, both), 2))


def _pass_for_real(context: Context) -> Array:
    return jax.nn.softplus(-_scores(context, _translated(context))).mean()


def _class(context: Context, smoothing: float) -> Array:
    total = jnp.zeros(())
    for domain, images in zip(common.DOMAINS, _shown(context), strict=True):
        features = common.coupled_features(context, images, domain)
        total += common.class_loss(context, features, smoothing)
    return total


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _translated(context)
