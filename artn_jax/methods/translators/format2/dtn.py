"""The domain transfer network (Taigman, Polyak and Wolf 2017).

An extractor f first learns the source, and is then fixed. A decoder g draws an image of the
target's look from f's features. It must keep those features, and leave target images as they are.

    g descends  L_realism(g(f(x))) + alpha |f(g(f(x_s))) - f(x_s)|^2 + beta |g(f(x_t)) - x_t|^2

G starts as a copy of f, and learns from the source and from the drawn images.
"""

import jax.numpy as jnp
from jax import Array

from artn_jax.methods import adda
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, Update
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2 import common
from artn_jax.methods.translators.format2.blocks import Decoder

_IDENTITY = 3.0  # Beta.


def method(keys: Objective) -> Method:
    generating = (
        common.realism(keys, _made),
        Term("constancy", _constancy, keys.consistency),
        Term("identity", _identity, _IDENTITY),
    )
    phase = common.game(
        1 - keys.pretrain,
        _made,
        Update(generating, trains=("generator",)),
        Update((common.learning(keys, _translated, both=True),), trains=("extractor",)),
    )
    parts = common.CRITIC, common.part("generator", Decoder)
    base = Method("dtn", (phase,), "source", parts, translations=_shown)
    return adda.after_learning_the_source(base, keys)


def _drawn(context: Context, features: Array) -> Array:
    return context.network.generator(features, context.inputs.target, "target", context.mode)


@once
def _source_code(context: Context) -> Array:
    return common.source_features(context, context.inputs.source)


@once
def _translated(context: Context) -> Array:
    return _drawn(context, _source_code(context))


@once
def _redrawn(context: Context) -> Array:
    return _drawn(context, common.source_features(context, context.inputs.target))


def _made(context: Context) -> dict[str, Array]:
    return {"target": jnp.concatenate([_translated(context), _redrawn(context)])}


def _constancy(context: Context) -> Array:
    after = common.source_features(context, _translated(context))
    return jnp.square(after - _source_code(context)).mean()


def _identity(context: Context) -> Array:
    return jnp.square(_redrawn(context) - context.inputs.target).mean()


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _translated(context)
