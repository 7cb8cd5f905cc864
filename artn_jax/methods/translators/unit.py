"""UNIT (Liu, Breuel and Kautz 2017): CoGAN, whose codes come from a variational encoder.

The encoder e shares all but its first layer between the domains. Each image's code is drawn in both
looks: one rebuilds the image, and the other translates it. The critic of `coupled.py` judges both.

    e and g also descend  the sum over domains of  |g(z) - x|^2 + KL(e(x) || N(0, I))
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.generative import gaussian_divergence
from artn_jax.methods.context import Context, once
from artn_jax.methods.method import Method, Term
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import common, coupled
from artn_jax.methods.translators.common import DOMAINS
from artn_jax.models.translation import Encoder

_CODE = 32
_REBUILD, _PRIOR = 80.0, 0.02  # The weights of the rebuilding error and of the KL term.


def method(keys: Objective) -> Method:
    terms = Term("rebuild", _rebuild, _REBUILD), Term("prior", _prior, _PRIOR)
    encoder = common.part("encoder", Encoder, width=keys.generator_width, size=_CODE)
    return coupled.method("unit", keys, _pairs, terms, (encoder,))


@once
def _encoded(context: Context) -> list[Array]:
    """Half of each batch, so that the critic sees as many drawn images as real ones."""
    half = -(-len(context.inputs.source) // 2)
    source, target = (common.as_pixels(context, common.real(context, d)[:half]) for d in DOMAINS)
    # The critic alone moves the warp. Rebuilding would hold its zoom at 1, where it blurs least.
    return [source, jax.lax.stop_gradient(common.warped(context, target, slants=False, back=True))]


@once
def _codes(context: Context) -> tuple[Array, Array]:
    return context.network.encoder(_encoded(context), context.mode)


@once
def _pixels(context: Context) -> dict[str, Array]:
    mean, deviation = _codes(context)
    return coupled.draw(context, mean + deviation * jax.random.normal(context.key, mean.shape))


def _pairs(context: Context) -> dict[str, Array]:
    """A rebuilt image of the target has its slant already, so it is only zoomed."""
    translated, rebuilt = jnp.split(_pixels(context)["target"], 2)
    target = [common.warped(context, translated), common.warped(context, rebuilt, slants=False)]
    return coupled.as_pairs(context, _pixels(context)["source"], jnp.concatenate(target))


def _rebuild(context: Context) -> Array:
    total = jnp.zeros(())
    for index, domain in enumerate(DOMAINS):
        rebuilt = jnp.split(_pixels(context)[domain], 2)[index]
        total += jnp.square(rebuilt - _encoded(context)[index]).mean()
    return total


def _prior(context: Context) -> Array:
    mean, deviation = _codes(context)
    return gaussian_divergence(mean, 2 * jnp.log(deviation + 1e-6)).mean()
