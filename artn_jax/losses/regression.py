"""The loss of a head that predicts one number."""

import optax
from jax import Array

from artn_jax.losses.shapes import check_shapes

_SQUARED_UP_TO = 2.0  # Deviations of the labels. Only a wild label errs by more for long.


def regression_loss(predicted: Array, labels: Array, weights: Array | None = None) -> Array:
    """Huber's loss: half the squared error up to an error of 2, and a straight line beyond it.

    Args:
        predicted: `[n]`.
        labels: `[n]` standardized values.
        weights: `[n]` factors of the examples' losses.

    Example:
        >>> float(regression_loss(jnp.zeros(2), jnp.array([1.0, 5.0])))
        4.25
    """
    check_shapes(predicted=(predicted, "n"), labels=(labels, "n"))
    losses = optax.huber_loss(predicted, labels, delta=_SQUARED_UP_TO)
    if weights is not None:
        check_shapes(labels=(labels, "n"), weights=(weights, "n"))
        losses *= weights
    return losses.mean()
