"""The candidates. Each is a space, a view and a classifier; a new one is one line in a table."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.classes import class_shares
from artn_jax.adapt.committee.classifiers import Classifier, Lesson, freedom_for, logistic, trees
from artn_jax.adapt.committee.clusters import self_trained
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Spaces

Family = Literal["network", "linear", "trees", "clusters", "words", "names"]
_BOLD_VIEWS = (views.standardized, views.centred, views.reduced, views.whitened)


@dataclass(frozen=True)
class Vote:
    """A candidate's answer."""

    name: str
    family: Family
    answer: np.ndarray  # Probabilities, [sampled target rows, classes].
    bold: bool = False  # It is right only if the target has the class shares that were supposed.
    blind: bool = False  # It takes the target's columns as they are, even in another unit.


@dataclass(frozen=True)
class Model:
    name: str
    family: Family
    classify: Classifier


@dataclass(frozen=True)
class Candidate:
    model: Model
    view: views.View
    logarithmic: bool = False

    def vote(
        self, sample: Sample, spaces: Spaces, shares: np.ndarray, start: np.ndarray | None = None
    ) -> Vote:
        space = spaces.logarithmic if self.logarithmic else spaces.plain
        source, target = self.view(space, sample, shares)
        lesson = Lesson(
            source,
            sample.labels,
            sample.weights,
            target,
            sample.class_count,
            sample.seed,
            start,
            freedom=freedom_for(sample.kind),
        )
        name = f"{self.model.name}, {self.view.__name__}" + (" logs" if self.logarithmic else "")
        if start is not None:
            name += ", second round"
        # Clusters that start from an earlier answer find the shares for themselves.
        finds_shares = start is not None and self.model.family == "clusters"
        bold = self.view in _BOLD_VIEWS and not finds_shares
        blind = self.view in (views.unchanged, views.normalized)
        return Vote(name, self.model.family, self.model.classify(lesson), bold, blind)


def _from_linear(lesson: Lesson, shrinkage: float, neighbours: int) -> np.ndarray:
    start = logistic(lesson) if lesson.start is None else lesson.start
    return self_trained(replace(lesson, start=start), shrinkage, neighbours)


_LINEAR = Model("linear", "linear", logistic)
_TREES = Model("trees", "trees", trees)
_CLUSTERS = Model("clusters", "clusters", self_trained)
# In an embedding plain distance means much, so the clusters' covariance is shrunk further.
_OVAL = Model("clusters", "clusters", partial(_from_linear, shrinkage=0.5, neighbours=8))
_ROUND = Model("round clusters", "clusters", partial(_from_linear, shrinkage=0.9, neighbours=4))
# Neighbours mislead where they share a topic more than a class, as reviews do.
_UNSMOOTHED = Model(
    "unsmoothed clusters", "clusters", partial(_from_linear, shrinkage=0.7, neighbours=0)
)

# The first round supposes that the class shares are the source's, or those that the user gave.
_FIRST_FOR_MEASUREMENTS = (
    Candidate(_LINEAR, views.repaired),
    Candidate(_TREES, views.repaired),
    Candidate(_LINEAR, views.normalized, logarithmic=True),
    Candidate(_CLUSTERS, views.unchanged, logarithmic=True),
    Candidate(_LINEAR, views.standardized),
    Candidate(_LINEAR, views.standardized, logarithmic=True),
    Candidate(_CLUSTERS, views.whitened),
    Candidate(_CLUSTERS, views.whitened, logarithmic=True),
)
_FIRST_FOR_EMBEDDINGS = (
    Candidate(_LINEAR, views.unchanged),
    Candidate(_ROUND, views.normalized),
    Candidate(_LINEAR, views.centred),
    Candidate(_ROUND, views.centred),
    Candidate(_OVAL, views.reduced),
)

# The second round starts from the first round's answer, and supposes its class shares.
_SECOND_FOR_MEASUREMENTS = (
    Candidate(_LINEAR, views.standardized, logarithmic=True),
    Candidate(_TREES, views.standardized),
    Candidate(_CLUSTERS, views.whitened),
    Candidate(_CLUSTERS, views.whitened, logarithmic=True),
)
_SECOND_FOR_EMBEDDINGS = (
    Candidate(_LINEAR, views.centred),
    Candidate(_ROUND, views.centred),
    Candidate(_OVAL, views.reduced),
    Candidate(_UNSMOOTHED, views.centred),
)

_ROUNDS = {
    "measurements": (_FIRST_FOR_MEASUREMENTS, _SECOND_FOR_MEASUREMENTS),
    "embeddings": (_FIRST_FOR_EMBEDDINGS, _SECOND_FOR_EMBEDDINGS),
    "counts": (_FIRST_FOR_EMBEDDINGS[:3], ()),  # Their second round is in words.py.
}


def first_round(sample: Sample, spaces: Spaces, shares: np.ndarray) -> list[Vote]:
    return [candidate.vote(sample, spaces, shares) for candidate in _ROUNDS[sample.kind][0]]


def second_round(
    sample: Sample, spaces: Spaces, start: np.ndarray, shares: np.ndarray | None
) -> list[Vote]:
    if shares is None:
        shares = class_shares(start.argmax(1), sample.class_count)
    return [candidate.vote(sample, spaces, shares, start) for candidate in _ROUNDS[sample.kind][1]]
