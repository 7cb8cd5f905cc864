"""Coupled GANs (Liu and Tuzel 2016).

One generator draws an image for each domain from the same noise z. The domains share all but its
last layer, so the two images show the same thing. `coupled.py` has the critic and the losses,
to which the generator adds the MMD between drawn and real pixels.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.discrepancies import gaussian_mmd
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common, coupled
from artn_jax.models.layers import flatten

_NOISE = 32
_VARIETY = 50.0  # The weight of the MMD between drawn and real pixels.


def method(keys: Objective) -> Method:
    return coupled.method("cogan", keys, _pairs, (Term("variety", _variety, _VARIETY),))


@once
def _pairs(context: Context) -> dict[str, Array]:
    noise = jax.random.normal(context.key, (len(context.inputs.source), _NOISE))
    drawn = coupled.draw(context, noise)
    return coupled.as_pairs(context, drawn["source"], common.warped(context, drawn["target"]))


def _variety(context: Context) -> Array:
    """The MMD of the pixels. A critic sees one image at a time, and lets them all become alike."""
    gaps = [
        gaussian_mmd(flatten(drawn), flatten(common.real(context, domain)))
        for domain, drawn in _pairs(context).items()
    ]
    return jnp.stack(gaps).mean()
