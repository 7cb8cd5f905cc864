"""How unlike every source class an example is, as a part of the saved model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN = "unknown"  # The label of an example of no source class.
LIKELY_UNKNOWN = 0.5  # The novelty above which an example gets that label.

_MARGIN = 0.5  # How much it counts that the second class is much farther than the first.
_PULL = 0.9  # How far an example is moved toward the anchors near it.
_STEEPNESS = 4.0


@dataclass(frozen=True)
class Novelty:
    """Every field is an array, and is saved with the weights. `adapt.novelty` fits them.

    The methods take NumPy or JAX arrays.
    """

    # The space: see `place`.
    centre: np.ndarray  # `[width]`.
    gain: np.ndarray  # `[width]`.
    is_direction: np.ndarray  # 1 if only a vector's direction matters, and else 0.
    # Averages of several target examples each, which take the noise out of an example near them.
    anchors: np.ndarray  # `[anchors, width]`.
    reach: np.ndarray  # The squared distance over which an anchor's pull fades.
    prototypes: np.ndarray  # `[classes, width]`, the classes as they look in the target.
    usual: np.ndarray  # The outlier score of a typical example of a source class.
    limit: np.ndarray  # The outlier score that has a novelty of one half.
    # `[model's classes]`, which classes take the probability that novelty draws from the others.
    # It is all zeros if novelty leaves the probabilities alone.
    doubt: np.ndarray

    def score(self, vectors: Any) -> Any:
        """From 0 to 1, for `[n, width]` vectors or, for a network on raw inputs, features."""
        beyond = _STEEPNESS * (self.outlying(vectors) - self.limit) / (self.limit - self.usual)
        # This curve nears 0 and 1 slowly, so that four decimals still rank the examples.
        return 0.5 + 0.5 * beyond / vectors.__array_namespace__().sqrt(1 + beyond * beyond)

    def share_among(self, vectors: np.ndarray) -> float:
        """Of those that are likely unknown."""
        return float(np.mean(self.score(vectors) > LIKELY_UNKNOWN))

    def outlying(self, vectors: Any) -> Any:
        """The outlier score, on the scale of `usual` and `limit`."""
        return outlier_score(self.class_distances(self.smooth(self.place(vectors))))

    def adjust(self, probabilities: Any, scores: Any) -> Any:
        """Moves probability to `doubt`. A single class there wins at scores above 0.5."""
        if not self.doubt.any():
            return probabilities
        xp = probabilities.__array_namespace__()
        scores = scores[:, None]
        odds = scores * xp.max(probabilities, axis=1, keepdims=True)
        moved = odds / (odds + 1 - scores)
        return (1 - moved) * probabilities + moved * self.doubt

    def place(self, vectors: Any) -> Any:
        """Directions get a length of 1. Measurements are standardized, with outliers pulled in."""
        xp = vectors.__array_namespace__()
        x = vectors.astype(xp.float32)
        x = xp.clip(xp.where(x != x, 0, x - self.centre) * self.gain, -1e6, 1e6)
        drawn_in = x / xp.sqrt(xp.sqrt(1 + x * x / 4))
        return self.on_sphere(xp.where(self.is_direction > 0, x, drawn_in))

    def smooth(self, points: Any) -> Any:
        xp = points.__array_namespace__()
        squares = squared_distances(points, self.anchors)
        nearest = xp.min(squares, axis=1, keepdims=True)
        weights = xp.exp((nearest - squares) / self.reach)
        near = weights @ self.anchors / xp.sum(weights, axis=1, keepdims=True)
        # An example that is unlike the whole target must not be drawn into it.
        pull = _PULL * xp.minimum(10 * self.reach / (nearest + 1e-12), 1)
        return self.on_sphere(points + pull * (near - points))

    def class_distances(self, points: Any) -> Any:
        return points.__array_namespace__().sqrt(squared_distances(points, self.prototypes))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    def on_sphere(self, x: Any) -> Any:
        """Directions at a length of 1. Measurements stay as they are."""
        xp = x.__array_namespace__()
        length = xp.sqrt(xp.sum(x * x, axis=1, keepdims=True) + 1e-12)
        return xp.where(self.is_direction > 0, x / length, x)


def outlier_score(distances: Any) -> Any:
    """From `[n, classes]` distances: high if the nearest class is far, and the next no farther."""
    xp = distances.__array_namespace__()
    first = xp.min(distances, axis=1, keepdims=True)
    farthest = xp.max(distances, axis=1, keepdims=True)
    second = xp.min(xp.where(distances > first, distances, farthest), axis=1, keepdims=True)
    return xp.sum(first - _MARGIN * (second - first), axis=1)


def squared_distances(x: Any, others: Any) -> Any:
    xp = x.__array_namespace__()
    lengths = xp.sum(x * x, axis=1, keepdims=True) + xp.sum(others * others, axis=1)
    return xp.maximum(lengths - 2 * x @ others.T, 1e-12)
