"""CyCADA (Hoffman, Tzeng, Park, Zhu, Isola, Saenko, Efros and Darrell 2018).

A network f first learns the source, and is then fixed. Generators g and g' translate to the target
and back. An image must survive the round trip, and f must see the same class after translation.

    g, g' descend  L_realism + |g'(g(x_s)) - x_s| + |g(g'(x_t)) - x_t| + CE(f(g(x_s)), y_s)
    G descends     CE(C(G(g(x_s))), y_s), and DANN's loss between g(x_s) and x_t

G starts as a copy of f's extractor. `objective.reversal=0` gives the paper's "pixel only".
"""

import jax.numpy as jnp
from jax import Array

from artn_jax.losses.generative import pixel_loss
from artn_jax.losses.papers import classification_loss
from artn_jax.losses.reversal import reverse_gradient
from artn_jax.methods import adda, dann
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Ramp, Term, Update, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2 import common
from artn_jax.methods.translators.format2.blocks import Translator

_CYCLE = 10.0  # The weight of the round trips.


def method(keys: Objective) -> Method:
    generating = (
        common.realism(keys, _made),
        Term("cycle", _cycle, _CYCLE),
        Term("keep_class", _keep_class, keys.consistency),
    )
    align = Term("domain", bind(_align, strength=keys.reversal, ramp=keys.schedule))
    learning = common.learning(keys, _to_target, both=False), align
    phase = common.game(
        1 - keys.pretrain,
        _made,
        Update(generating, trains=("to_target", "to_source")),
        Update(learning, trains=("extractor", "discriminator")),
    )
    parts = common.CRITIC, *(common.part(name, Translator) for name in ("to_target", "to_source"))
    base = Method("cycada", (phase,), "source", parts, translations=_shown)
    return adda.after_learning_the_source(base, keys)


@once
def _to_target(context: Context) -> Array:
    return context.network.to_target(context.inputs.source, context.inputs.target, context.mode)


@once
def _made(context: Context) -> dict[str, Array]:
    back = context.network.to_source(context.inputs.target, context.inputs.source, context.mode)
    return {"target": _to_target(context), "source": back}


def _cycle(context: Context) -> Array:
    inputs, made = context.inputs, _made(context)
    source = context.network.to_source(made["target"], inputs.source, context.mode)
    target = context.network.to_target(made["source"], inputs.target, context.mode)
    return pixel_loss(source, inputs.source) + pixel_loss(target, inputs.target)


def _keep_class(context: Context) -> Array:
    logits = common.source_logits(context, _to_target(context))
    return classification_loss(logits, context.inputs.labels)


def _align(context: Context, strength: float, ramp: Ramp) -> Array:
    """A pass of its own, as batch norm must see both domains here, and one for the class loss."""
    both = jnp.concatenate([_to_target(context), context.inputs.target])
    features = context.network.features(both, context.mode)
    features = reverse_gradient(features, strength * ramp(context.progress))
    return dann.discriminator_loss(context, *jnp.split(features, 2))


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _to_target(context)
