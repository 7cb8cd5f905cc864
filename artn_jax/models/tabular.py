"""An ensemble of small networks for a table's standardized columns, after TabM (Gorishniy 2025).

No one kind of model suits every table, and which one suits a shifted target cannot be seen on the
source. So there are three kinds of member, and the mean of their logits is the answer:

- Ramp members see each column through piecewise-linear ramps (Gorishniy et al. 2022). Like trees,
  they can bend sharply, and they stay level beyond the source's range.
- Smooth members see the columns under heavy noise, so they lean on many, and they extrapolate.
- Linear members have no bend at all.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from artn_jax.models.layers import Mode, flatten

_OF_EACH_KIND = 2
MEMBERS = 3 * _OF_EACH_KIND

_RAMP_INPUTS = 800  # Shared among the columns, each of which gets from 2 to 12 ramps.
_RAMP_REACH = 1.5  # After asinh, this is about two deviations from the mean.
_NOISE = 0.25
_DROPOUT = (
    0.1  # Of the hidden units, and of the ramp members' columns. Smooth ones lose twice that.
)


class TableEnsemble(nn.Module):
    """Its output is every member's features, side by side. Each has the last of `hidden`."""

    hidden: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = flatten(x).astype(jnp.float32)
        x = jnp.broadcast_to(x, (_OF_EACH_KIND, *x.shape))
        for_ramps = smooth = x
        if mode.train:
            # A gap is standardized to 0, so dropping a column teaches a member to do without it.
            draws = jax.random.uniform(self.make_rng("dropout"), (2, *x.shape))
            for_ramps = jnp.where(draws[0] < 1 - _DROPOUT, x, 0)
            noisy = x + _NOISE * 12**0.5 * (draws[1] - 0.5)
            smooth = jnp.where(draws[0] > 2 * _DROPOUT, noisy / (1 - 2 * _DROPOUT), 0)

        width = self.hidden[0]
        first = [
            _Dense(width, name="ramps")(_ramps(for_ramps)),
            _Dense(width, name="smooth")(smooth),
        ]
        y = jnp.concatenate(first)
        for index, width in enumerate(self.hidden[1:], start=1):
            y = _Dense(width, name=f"dense_{index}")(self._activate(y, mode))
        y = jnp.concatenate([self._activate(y, mode), _Dense(width, name="linear")(x)])
        return flatten(y.transpose(1, 0, 2)) / MEMBERS

    def _activate(self, x: Array, mode: Mode) -> Array:
        return nn.Dropout(_DROPOUT)(nn.relu(x), deterministic=not mode.train)


class _Dense(nn.Module):
    """A dense layer for each member, on `[members, n, width]`, as one batched product."""

    width: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        members, _, inputs = x.shape
        start = nn.initializers.normal(0.6 / inputs**0.5)
        kernel = self.param("kernel", start, (members, inputs, self.width))
        return x @ kernel + self.param("bias", nn.initializers.zeros, (members, 1, self.width))


def _ramps(x: Array) -> Array:
    """Each column as several that rise from level to level in turn, and are all 0 at its mean."""
    count = int(np.clip(_RAMP_INPUTS // x.shape[-1], 2, 12))
    step = 2 * _RAMP_REACH / count
    starts = np.arange(count, dtype=np.float32) - count / 2
    ramps = jnp.clip(x[..., None] / step - starts, 0, 1) - np.clip(-starts, 0, 1)
    return ramps.reshape(*x.shape[:2], -1)
