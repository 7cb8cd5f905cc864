"""The candidates. Each is a space, a view and a classifier; a new one is one line in a table."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.classes import class_shares
from artn_jax.adapt.committee.classifiers import Classifier, Lesson, logistic, trees
from artn_jax.adapt.committee.clusters import self_trained
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Spaces

Family = Literal["network", "linear", "trees", "clusters"]
_BOLD_VIEWS = (views.standardized, views.centred, views.whitened)


@dataclass(frozen=True)
class Vote:
    """A candidate's answer."""

    name: str
    family: Family
    answer: np.ndarray  # Probabilities, [sampled target rows, classes].
    bold: bool = False  # It is right only if the target has the class shares that were supposed.


@dataclass(frozen=True)
class Candidate:
    name: str
    view: views.View
    family: Family
    logarithmic: bool = False
    shrinkage: float = 0.3  # Of the clusters' covariance. At 1 they go by plain distance.

    def vote(
        self,
        sample: Sample,
        spaces: Spaces,
        shares: np.ndarray,
        start: np.ndarray | None = None,
    ) -> Vote:
        space = spaces.logarithmic if self.logarithmic else spaces.plain
        source, target = self.view(space, sample, shares)
        classifiers: dict[Family, Classifier] = {
            "linear": logistic,
            "trees": trees,
            "clusters": partial(self_trained, shrinkage=self.shrinkage),
        }
        lesson = Lesson(
            source, sample.labels, sample.weights, target, sample.class_count, sample.seed, start
        )
        # Clusters that start from an earlier answer find the shares for themselves.
        bold = self.view in _BOLD_VIEWS and (start is None or self.family != "clusters")
        return Vote(self.name, self.family, classifiers[self.family](lesson), bold)


# The first round supposes that the class shares are the source's, or those that the user gave.
_FIRST_FOR_MEASUREMENTS = (
    Candidate("linear, units repaired", views.repaired, "linear"),
    Candidate("trees, units repaired", views.repaired, "trees"),
    Candidate("linear, log ratios", views.directions, "linear", logarithmic=True),
    Candidate("clusters, logs", views.unchanged, "clusters", logarithmic=True),
    Candidate("linear, standardized", views.standardized, "linear"),
    Candidate("linear, standardized logs", views.standardized, "linear", logarithmic=True),
    Candidate("clusters, whitened", views.whitened, "clusters"),
    Candidate("clusters, whitened logs", views.whitened, "clusters", logarithmic=True),
)
_FIRST_FOR_DIRECTIONS = (
    Candidate("linear, unchanged", views.unchanged, "linear"),
    Candidate("round clusters, unchanged", views.directions, "clusters", shrinkage=0.9),
    Candidate("linear, centred", views.centred, "linear"),
    Candidate("clusters, centred", views.centred, "clusters", shrinkage=0.5),
    Candidate("round clusters, centred", views.centred, "clusters", shrinkage=0.9),
)

# The second round starts from the first round's answer, and supposes its class shares.
_SECOND_FOR_MEASUREMENTS = (
    Candidate(
        "linear, standardized logs, new shares", views.standardized, "linear", logarithmic=True
    ),
    Candidate("trees, standardized, new shares", views.standardized, "trees"),
    Candidate("clusters, whitened, new shares", views.whitened, "clusters"),
    Candidate("clusters, whitened logs, new shares", views.whitened, "clusters", logarithmic=True),
)
_SECOND_FOR_DIRECTIONS = (
    Candidate("linear, centred, new shares", views.centred, "linear"),
    Candidate("clusters, centred, new shares", views.centred, "clusters", shrinkage=0.5),
)


def first_round(sample: Sample, spaces: Spaces, shares: np.ndarray) -> list[Vote]:
    table = _FIRST_FOR_MEASUREMENTS if sample.kind == "measurements" else _FIRST_FOR_DIRECTIONS
    return [candidate.vote(sample, spaces, shares) for candidate in table]


def second_round(
    sample: Sample, spaces: Spaces, start: np.ndarray, shares: np.ndarray | None
) -> list[Vote]:
    table = _SECOND_FOR_MEASUREMENTS if sample.kind == "measurements" else _SECOND_FOR_DIRECTIONS
    if shares is None:
        shares = class_shares(start.argmax(1), sample.class_count)
    return [candidate.vote(sample, spaces, shares, start) for candidate in table]
