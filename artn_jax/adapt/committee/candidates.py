"""The candidates and their votes. Most pair a view with a classifier, in one line of a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from artn_jax.adapt.committee import classifiers, views
from artn_jax.adapt.committee.classes import with_classes
from artn_jax.adapt.committee.problem import Baseline, Problem
from artn_jax.adapt.committee.views import Space, Spaces
from artn_jax.adapt.shift import match_moments
from artn_jax.shallow.moments import moments, unit_length

_MOST_WORD_MEANS = 20_000_000  # Classes times words.
_NAME_SHARPNESS = 100.0  # About what a model of images and words multiplies its cosines by.


@dataclass(frozen=True)
class Vote:
    """A candidate's answer, and what its weight depends on."""

    name: str
    answer: np.ndarray  # Probabilities, [sampled target rows, classes].
    family: str = ""  # Whose accuracy on held-out source rows stands for its own, if any does.
    weight: float = 1.0  # Before any evidence.
    is_self_trained: bool = False
    needs_clusters: bool = False  # It is right only where the classes lie apart.
    assumes_prior: bool = False  # It is right only if the target has the supposed class prior.
    is_uncorrected: bool = False  # It takes the target's columns as they are, even in another unit.


# From the sample, both domains in a view, and any earlier answer, to a vote.
Learner = Callable[[Problem, np.ndarray, np.ndarray, np.ndarray | None], Vote]


def linear(sample: Problem, x: np.ndarray, z: np.ndarray, start: np.ndarray | None) -> Vote:
    return Vote("linear", classifiers.logistic(sample, x, z), "linear")


def trees(sample: Problem, x: np.ndarray, z: np.ndarray, start: np.ndarray | None) -> Vote:
    return Vote("trees", classifiers.trees(sample, x, z), "trees")


def clusters(name: str, shrinkage: float, neighbours: int) -> Learner:
    def learner(sample: Problem, x: np.ndarray, z: np.ndarray, start: np.ndarray | None) -> Vote:
        if start is None and sample.kind != "measurements":
            start = classifiers.logistic(sample, x, z)
        answer = classifiers.clusters(sample, x, z, start, shrinkage, neighbours)
        family = "clusters" if sample.kind == "measurements" else "linear"
        return Vote(name, answer, family, is_self_trained=True, needs_clusters=True)

    return learner


class Candidate(NamedTuple):
    learner: Learner
    view: views.View
    logarithmic: bool = False

    def vote(
        self, sample: Problem, spaces: Spaces, prior: np.ndarray, start: np.ndarray | None
    ) -> Vote:
        space = spaces.logarithmic if self.logarithmic else spaces.plain
        vote = self.learner(sample, *self.view(space, sample, prior), start)
        name = f"{vote.name}, {self.view.__name__}" + (" logs" if self.logarithmic else "")
        # Clusters that start from an earlier answer find the prior for themselves.
        finds_prior = start is not None and vote.needs_clusters
        return replace(
            vote,
            name=name if start is None else f"{name}, second round",
            assumes_prior=self.view in views.ASSUME_THE_PRIOR and not finds_prior,
            is_uncorrected=self.view in views.UNCORRECTED,
        )


CLUSTERS = clusters("clusters", shrinkage=0.3, neighbours=8)
# In an embedding plain distance means much, so the clusters' covariance is shrunk further.
_OVAL = clusters("clusters", shrinkage=0.5, neighbours=8)
_ROUND = clusters("round clusters", shrinkage=0.9, neighbours=4)
# Neighbours mislead where they share a topic more than a class, as reviews do.
_UNSMOOTHED = clusters("unsmoothed clusters", shrinkage=0.7, neighbours=0)

_FIRST_FOR_EMBEDDINGS = (
    Candidate(linear, views.unchanged),
    Candidate(_ROUND, views.normalized),
    Candidate(linear, views.centred),
    Candidate(_ROUND, views.centred),
    Candidate(_OVAL, views.reduced),
)

# The first round supposes that the class prior is the source's, or the one that the user gave.
FIRST_ROUND = {
    "measurements": (
        Candidate(linear, views.repaired),
        Candidate(trees, views.repaired),
        Candidate(CLUSTERS, views.unchanged, logarithmic=True),
        Candidate(linear, views.standardized, logarithmic=True),
        Candidate(CLUSTERS, views.whitened),
        Candidate(CLUSTERS, views.whitened, logarithmic=True),
    ),
    "embeddings": _FIRST_FOR_EMBEDDINGS,
    "counts": _FIRST_FOR_EMBEDDINGS[:3],
}

# The second round starts from the first round's answer, and supposes its class prior.
SECOND_ROUND = {
    "measurements": (
        Candidate(linear, views.standardized, logarithmic=True),
        Candidate(CLUSTERS, views.whitened),
    ),
    "embeddings": (
        Candidate(linear, views.centred),
        Candidate(_ROUND, views.centred),
        Candidate(_OVAL, views.reduced),
        Candidate(_UNSMOOTHED, views.centred),
    ),
    "counts": (),  # They have `word_votes`.
}


def network_votes(
    sample: Problem,
    space: Space,
    prior: np.ndarray,
    baseline: Baseline,
    others: Mapping[str, np.ndarray],
) -> list[Vote]:
    """The trained networks' answers, and the source-only one's for corrected rows."""

    def vote(name: str, answer: np.ndarray) -> Vote:
        return Vote(name, with_classes(answer, sample.class_count), "network")

    plain = vote("source only", baseline.probabilities[sample.rows])
    votes = [replace(plain, is_uncorrected=True)]
    votes += [vote(name, answer[sample.rows]) for name, answer in others.items()]
    if baseline.classify is None or sample.kind != "measurements":
        return votes
    target = np.asarray(sample.target)
    have, want = moments(target), moments(np.asarray(sample.source), sample.weights_for(prior))
    # A very wide table's space has fewer columns than the table, and none of them is broken.
    if space.broken.any():
        answer = baseline.classify(match_moments(have, want, space.broken)(target))
        votes.append(vote("network, repaired", answer))
    answer = baseline.classify(match_moments(have, want, sample.numeric)(target))
    return [*votes, replace(vote("network, standardized", answer), assumes_prior=True)]


def word_votes(sample: Problem, start: np.ndarray) -> list[Vote]:
    if sample.kind != "counts":
        return []
    source, target = views.tf_idf(sample)
    if sample.class_count * source.shape[1] > _MOST_WORD_MEANS:
        return []
    # A model that leans on words which the target seldom uses finds them missing.
    ours, theirs = ((x > 0).mean(axis=0) + 1e-3 for x in (source, target))
    discount = np.minimum(theirs / ours, 1)
    shared = [sparse.csr_array(normalize(x.multiply(discount))) for x in (source, target)]
    return [
        Vote(name, classifiers.naive_bayes(sample, x, z, start), is_self_trained=True)
        for name, (x, z) in {"words, all": (source, target), "words, shared": shared}.items()
    ]


def name_vote(sample: Problem, names: np.ndarray, source_accuracy: float) -> Vote:
    """The class names' vote. Its weight is its share of the whole committee.

    The names have never seen the source, so their accuracy on it is an honest test of them.
    """
    on_source, on_target = (
        softmax(_NAME_SHARPNESS * unit_length(np.asarray(x)) @ names.T, axis=1)
        for x in (sample.source, sample.target)
    )
    # Each class counts alike, or one good name for the commonest class would carry the others.
    counts, right = np.bincount(sample.labels), on_source.argmax(1) == sample.labels
    accuracy, chance = np.average(right, weights=1 / counts[sample.labels]), 1 / np.sum(counts > 0)
    # Where the source is hard for every model, beating those models would prove little.
    skill = (accuracy - chance) / max(source_accuracy - chance, 0.4)
    weight = np.interp(skill, sample.rules.names_skills, (0, sample.rules.names_weight))
    return Vote("class names", on_target, weight=float(weight))
