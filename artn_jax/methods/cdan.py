"""CDAN+E (Long, Cao, Wang and Jordan 2018): D sees features and predictions together.

    L = L_class - w_s log D(G(x_s) ⊗ p_s) - w_t log(1 - D(G(x_t) ⊗ p_t))

p is the softmax of the logits. The weight w = 1 + exp(-H(p)) favours the examples that are sure.
G feels the last two terms through gradient reversal. Unlike DART, D never sees a true label.

The two domains' losses are summed, as for DANN, and no gradient passes through w. The authors' code
averages them, which `objective.domain=0.5` gives, and sends a reversed gradient through w.
"""

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses.papers import kronecker_product
from artn_jax.losses.predictions import certainty_weights
from artn_jax.losses.reversal import reverse_gradient
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Ramp, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    conditional = bind(_conditional_loss, strength=keys.reversal, ramp=keys.schedule)
    phases = one_phase(classification(keys), Term("domain", conditional, keys.domain))
    return Method("cdan", phases, keys.statistics)


def _conditional_loss(context: Context, strength: float, ramp: Ramp) -> Array:
    def loss(features: Array, logits: Array, sign: int) -> Array:
        joint = kronecker_product(features, jax.lax.stop_gradient(jax.nn.softmax(logits)))
        joint = reverse_gradient(joint, strength * ramp(context.progress))
        scores = context.network.discriminate(joint, context.mode)
        return jnp.mean(certainty_weights(logits) * jax.nn.softplus(sign * scores))

    source, target = context.source, context.target
    return loss(source.features, source.logits, -1) + loss(target.features, target.logits, 1)
