"""Shape checks for the public losses. Broadcasting would turn a wrong shape into a wrong loss."""

import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError


def check_shapes(**arguments: tuple[Array, str]) -> None:
    """Each argument is an array and its axes, such as "n classes". Equal names need equal sizes."""
    sizes: dict[str, int] = {}
    for name, (array, axes) in arguments.items():
        shape, names = jnp.shape(array), axes.split()
        known = ", ".join(f"{axis}={sizes[axis]}" if axis in sizes else axis for axis in names)
        fits = len(shape) == len(names) and all(
            sizes.setdefault(axis, size) == size for axis, size in zip(names, shape, strict=True)
        )
        if not fits:
            raise ArtnError(f"{name} has the shape {list(shape)}. It must be [{known}].")
