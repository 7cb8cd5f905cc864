"""Margin disparity discrepancy (Zhang, Liu, Long and Jordan 2019).

A rival classifier C' learns to agree with C on the source, and to disagree with it on the target:

    L = L_class - gamma log p'(x_s)[y(x_s)] - log(1 - p'(x_t)[y(x_t)])

p' is the rival's softmax, and y is the class that C predicts. G feels the last two terms through
gradient reversal, and so learns features on which the rival cannot do both.
"""

from jax import Array

from artn_jax.losses.papers import classification_loss
from artn_jax.losses.predictions import disagreement_loss
from artn_jax.losses.reversal import reverse_gradient
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Ramp, Term, bind, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification
from artn_jax.models.heads import Head
from artn_jax.models.network import Architecture, Part

_MARGIN = 4.0  # Gamma.
_REVERSAL = 0.1  # The paper's final strength, which `objective.reversal` multiplies.


def method(keys: Objective) -> Method:
    disparity = bind(_disparity, strength=_REVERSAL * keys.reversal, ramp=keys.schedule)
    phases = one_phase(classification(keys), Term("domain", disparity, keys.domain))
    return Method("mdd", phases, keys.statistics, (Part("rival", _rival),))


def _rival(architecture: Architecture, classes: int) -> Head:
    return Head(architecture.discriminator, classes, architecture.dropout)


def _disparity(context: Context, strength: float, ramp: Ramp) -> Array:
    def rival(features: Array) -> Array:
        features = reverse_gradient(features, strength * ramp(context.progress))
        return context.network.rival(features, context.mode)

    source, target = context.source, context.target
    agreement = classification_loss(rival(source.features), source.logits.argmax(1))
    return _MARGIN * agreement + disagreement_loss(rival(target.features), target.logits.argmax(1))
