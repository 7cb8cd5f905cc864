"""Methods that add a distance d between the domains' features: L = L_class + weight * d.

They are DDC, DAN, JAN, Deep CORAL and CMD, and RTN builds on them. `losses.discrepancies` has the
formulas.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses import discrepancies
from artn_jax.losses.papers import kronecker_product
from artn_jax.methods.context import Context
from artn_jax.methods.method import Method, Term, one_phase
from artn_jax.methods.objective import Objective
from artn_jax.methods.supervised import classification


def method(keys: Objective) -> Method:
    phases = one_phase(classification(keys), distance(keys))
    return Method(keys.discrepancy, phases, keys.statistics)


def distance(keys: Objective) -> Term:
    """The term that `objective.discrepancy` names. For "none", its weight is 0."""
    if keys.discrepancy == "none":
        return Term("discrepancy", ddc, 0)
    function = DISCREPANCIES[keys.discrepancy]
    return Term("discrepancy", function, keys.discrepancy_weight, keys.schedule)


def ddc(context: Context) -> Array:
    """Tzeng, Hoffman, Zhang, Saenko and Darrell 2014."""
    return discrepancies.linear_mmd(context.source.features, context.target.features)


def dan(context: Context) -> Array:
    """Long, Cao, Wang and Jordan 2015."""
    return discrepancies.gaussian_mmd(context.source.features, context.target.features)


def jan(context: Context) -> Array:
    """Long, Zhu, Wang and Jordan 2017: the features and the predictions, jointly.

    No gradient passes through the predictions. The kernel's width follows their spread, so making
    them all alike would look like a gain at every step, and would undo the classes.
    """

    def predictions(logits: Array) -> Array:
        return logits if context.is_regression else jax.nn.softmax(logits)

    source, target = (
        [outputs.features, jax.lax.stop_gradient(predictions(outputs.logits))]
        for outputs in (context.source, context.target)
    )
    return discrepancies.joint_mmd(source, target)


def rtn(context: Context) -> Array:
    """Long, Zhu, Wang and Jordan 2016: the product of features and predictions."""

    def fused(features: Array, logits: Array) -> Array:
        return kronecker_product(features, jax.lax.stop_gradient(jax.nn.softmax(logits)))

    source, target = context.source, context.target
    return discrepancies.gaussian_mmd(
        fused(source.features, source.logits), fused(target.features, target.logits)
    )


def coral(context: Context) -> Array:
    """Sun and Saenko 2016."""
    return discrepancies.coral(context.source.features, context.target.features)


def cmd(context: Context) -> Array:
    """Zellinger et al. 2017. It needs bounded values, and tanh maps ReLU features into [0, 1)."""
    return discrepancies.central_moment_discrepancy(
        jnp.tanh(context.source.features), jnp.tanh(context.target.features)
    )


DISCREPANCIES: dict[str, Callable[[Context], Array]] = {
    "linear_mmd": ddc,
    "gaussian_mmd": dan,
    "joint_mmd": jan,
    "tensor_mmd": rtn,
    "coral": coral,
    "cmd": cmd,
}
