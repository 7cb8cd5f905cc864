"""Coupled GANs (Liu and Tuzel 2016).

One generator draws an image for each domain from the same noise z. The domains share all but its
layer next to the pixels, so the two images show the same thing. The critic is shared likewise.
A network f first learns the source, and is then fixed. It names what each pair shows.

    g descends  L_realism(g_s(z)) + L_realism(g_t(z))
    G descends  L_class + consistency * CE(C(G(g_t(z))), f(g_s(z))),  where f is sure

G starts as a copy of f's extractor.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.methods import adda
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2 import common
from artn_jax.methods.translators.format2.blocks import Decoder

_NOISE = 32


def method(keys: Objective) -> Method:
    terms = (
        Term("class", bind(_cross_entropy, smoothing=keys.smoothing)),
        Term("twins", bind(_twins, threshold=keys.threshold), keys.consistency),
    )
    draw = Update((common.realism(keys, _made),), trains=("generator",))
    learn = Update(terms, trains=("extractor",))
    # The first drawings show nothing, so the classifier waits for later ones.
    half = (1 - keys.pretrain) / 2
    phases = common.game(half, _made, draw), common.game(half, _made, draw, learn)
    parts = common.CRITIC, common.part("generator", Decoder)
    base = Method("cogan", phases, "source", parts, translations=_shown)
    return adda.after_learning_the_source(base, keys)


@once
def _made(context: Context) -> dict[str, Array]:
    code = jax.random.normal(context.key, (len(context.inputs.source), _NOISE))
    real = {"source": context.inputs.source, "target": context.inputs.target}
    generator = context.network.generator
    return {domain: generator(code, like, domain, context.mode) for domain, like in real.items()}


@once
def _logits(context: Context) -> list[Array]:
    """Of the source, and of the drawn target. One pass gives batch norm the statistics of both."""
    images = jnp.concatenate([context.inputs.source, _made(context)["target"]])
    return jnp.split(context.network(images, context.mode)[1], 2)


def _cross_entropy(context: Context, smoothing: float) -> Array:
    inputs = context.inputs
    return classification_loss(_logits(context)[0], inputs.labels, smoothing, inputs.weights)


def _twins(context: Context, threshold: float) -> Array:
    named = jax.nn.softmax(common.source_logits(context, _made(context)["source"]))
    is_sure = named.max(1) >= threshold
    return classification_loss(_logits(context)[1], named.argmax(1), weights=1.0 * is_sure)


def _shown(context: Context) -> tuple[Array, Array]:
    made = _made(context)
    return made["source"], made["target"]
