"""UNIT (Liu, Breuel and Kautz 2017): two variational autoencoders with one space of codes.

The encoders e and the decoders g share all but their layers next to the pixels. An image is
translated by decoding its code z = e(x) + noise as the other domain's.

    e, g descend  L_realism(g_t(z_s), g_s(z_t)) + sum over domains of (|g(z) - x| + |e(x)|^2)

The classifier learns from the source and from its translation.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.generative import pixel_loss
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term, Update
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators.format2 import common
from artn_jax.methods.translators.format2.blocks import Decoder, Encoder, Zoom

_DOMAINS = ("source", "target")
_NOISE = 0.1  # The deviation of a code about its mean.
_REBUILD, _PRIOR = 10.0, 0.1  # The weights of these terms.


def method(keys: Objective) -> Method:
    generating = (
        common.realism(keys, _made),
        Term("rebuild", _rebuild, _REBUILD),
        Term("prior", _prior, _PRIOR),
    )
    phase = common.game(
        1.0,
        _made,
        Update(generating, trains=("zoom", "encoder", "generator")),
        Update((common.learning(keys, _translated, both=True),), ("extractor", "classifier")),
    )
    modules = {"zoom": Zoom, "encoder": Encoder, "generator": Decoder}
    parts = common.CRITIC, *(common.part(name, module) for name, module in modules.items())
    return Method("unit", (phase,), "source", parts, translations=_shown)


@once
def _mean_codes(context: Context) -> dict[str, Array]:
    images = {
        "source": context.inputs.source,
        "target": context.network.zoom(context.inputs.target),
    }
    return {d: context.network.encoder(x, d, context.mode) for d, x in images.items()}


def _redrawn(context: Context, domain: str, drawn_as: str) -> Array:
    mean = _mean_codes(context)[domain]
    key = jax.random.fold_in(context.key, _DOMAINS.index(domain))
    code = mean + _NOISE * jax.random.normal(key, mean.shape)
    like = getattr(context.inputs, drawn_as)
    return context.network.generator(code, like, drawn_as, context.mode)


@once
def _translated(context: Context) -> Array:
    return _redrawn(context, "source", "target")


def _made(context: Context) -> dict[str, Array]:
    return {"target": _translated(context), "source": _redrawn(context, "target", "source")}


def _rebuild(context: Context) -> Array:
    losses = [pixel_loss(_redrawn(context, d, d), getattr(context.inputs, d)) for d in _DOMAINS]
    return jnp.stack(losses).sum()


def _prior(context: Context) -> Array:
    """The codes' variance is fixed, so only their means count in the divergence from N(0, I)."""
    return jnp.stack([jnp.square(x).mean() / 2 for x in _mean_codes(context).values()]).sum()


def _shown(context: Context) -> tuple[Array, Array]:
    return context.inputs.source, _translated(context)
