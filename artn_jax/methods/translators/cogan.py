"""Coupled GANs (Liu and Tuzel 2016).

One generator draws an image for each domain from the same noise z. The domains share all but its
layer next to the pixels, so the two images show the same thing. The critic is shared likewise.

    g descends        L_realism(g_s(z)) + L_realism(g_t(z))
    G and C descend   L_class + consistency * CE(p(g_t(z)), p(g_s(z)))

So the classifier learns the source, and carries its answer from each drawn image to its twin.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.losses.self_training import consistency_loss, sharpen
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common
from artn_jax.models.translation import Decoder

_NOISE = 32


def method(keys: Objective) -> Method:
    terms = (
        Term("class", bind(_cross_entropy, smoothing=keys.smoothing)),
        Term("twins", bind(_twins, temperature=keys.temperature), keys.consistency, keys.schedule),
    )
    draw = Update((common.realism(keys, _made),), trains=("generator",))
    learn = Update(terms, trains=("extractor", "classifier"))
    # The first drawings show nothing, so the classifier waits for later ones.
    phases = (
        common.game(keys.pretrain, _made, draw),
        common.game(1 - keys.pretrain, _made, draw, learn),
    )
    parts = common.CRITIC, common.part("generator", Decoder)
    return Method("cogan", phases, "source", parts, translations=_shown)


def _made(context: Context) -> dict[str, Array]:
    code = jax.random.normal(context.key, (len(context.inputs.source), _NOISE))
    real = {"source": context.inputs.source, "target": context.inputs.target}
    generator = context.network.generator
    return {domain: generator(code, like, domain, context.mode) for domain, like in real.items()}


def _logits(context: Context) -> list[Array]:
    """Of the source, and of both twins. One pass gives batch norm the statistics of all three."""
    images = jnp.concatenate([context.inputs.source, *_shown(context)])
    return jnp.split(context.network(images, context.mode)[1], 3)


def _cross_entropy(context: Context, smoothing: float) -> Array:
    inputs = context.inputs
    return classification_loss(context.once(_logits)[0], inputs.labels, smoothing, inputs.weights)


def _twins(context: Context, temperature: float) -> Array:
    _, as_source, as_target = context.once(_logits)
    return consistency_loss(as_target, sharpen(as_source, temperature))


def _shown(context: Context) -> tuple[Array, Array]:
    made = _made(context)
    return made["source"], made["target"]
