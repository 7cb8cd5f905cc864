"""A fixed projection of vectors, which the closed-form methods put before the trained stages."""

from typing import Any, NotRequired, TypedDict


class Projection(TypedDict):
    """`(x - mean) @ matrix`. With landmarks, `x` is first replaced by its nearness to each."""

    mean: Any
    matrix: Any
    landmarks: NotRequired[Any]  # `[count, width]`.
    sharpness: NotRequired[Any]  # Of the Gaussian kernel: 1 / (2 sigma^2).


def project(projection: Projection, x: Any) -> Any:
    """`x` is a NumPy or a JAX array of `[n, width]`."""
    if "landmarks" in projection:
        distances = squared_distances(x, projection["landmarks"])
        x = x.__array_namespace__().exp(-projection["sharpness"] * distances)
    return (x - projection["mean"]) @ projection["matrix"]


def squared_distances(x: Any, others: Any) -> Any:
    return (x * x).sum(1, keepdims=True) + (others * others).sum(1) - 2 * x @ others.T
