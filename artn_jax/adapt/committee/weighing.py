"""How much each candidate's vote counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr, softmax

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.candidates import Family, Vote
from artn_jax.adapt.committee.classes import class_means, class_shares
from artn_jax.adapt.committee.evidence import Evidence
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Space
from artn_jax.shallow.moments import centre
from artn_jax.shallow.subspace import shared_subspace

_WIDTH = 40
_DEFICIT_SCALE = 0.02  # This much less accuracy on the source divides a weight by e.


@dataclass(frozen=True)
class Fit:
    """Scores a labelling of the target by how well it explains the rows, in one fixed space."""

    target: np.ndarray
    source_means: np.ndarray
    ridge: float
    drift: float  # The part of a class's own move, squared, that counts as its spread.
    scale: float = 0.5  # A log likelihood lower by this much for each row divides a weight by e.

    @classmethod
    def prepare(cls, sample: Sample, space: Space) -> "Fit":
        source, target = views.repaired(space, sample, sample.source_shares)
        source, target = shared_subspace(centre(source), centre(target), _WIDTH)
        means = class_means(source, sample.labels, sample.class_count)
        ridge = 0.1 * float(np.var(source - means[sample.labels])) + 1e-6
        # Drifting instruments move all classes much alike. In an embedding each goes its own way.
        return cls(target, means, ridge, drift=0.25 if sample.kind == "measurements" else 0.0)

    def __call__(self, labels: np.ndarray) -> float:
        """The mean log likelihood of Gaussian classes that are tight, few, and moved together."""
        count, width = self.source_means.shape
        shares, means = class_shares(labels, count), class_means(self.target, labels, count)
        within = (self.target - means[labels]).astype(float)
        spread = within.T @ within / max(len(labels) - np.count_nonzero(shares), 1)
        moves = centre(means - self.source_means, shares)
        covariance = spread + self.drift * (moves.T * shares) @ moves + self.ridge * np.eye(width)
        return float(-np.linalg.slogdet(covariance)[1] / 2 - entr(shares).sum()) / self.scale


@dataclass(frozen=True)
class Panel:
    """Votes, with weights that add up to 1."""

    votes: Sequence[Vote]
    weights: np.ndarray

    @cached_property
    def answer(self) -> np.ndarray:
        total = np.zeros_like(self.votes[0].answer)
        for vote, weight in zip(self.votes, self.weights.tolist(), strict=True):
            total += weight * vote.answer
        return total

    def backing(self, labels: np.ndarray) -> np.ndarray:
        """For each row, the weight of the votes that predict its label."""
        return self.weights @ np.array([vote.answer.argmax(1) == labels for vote in self.votes])

    def weight_of(self, *families: Family) -> float:
        return float(self.weights[[vote.family in families for vote in self.votes]].sum())

    def joined_by(self, vote: Vote, weight: float) -> "Panel":
        """The others share the rest of the weight. A vote without any is left out."""
        if not weight:
            return self
        return Panel([*self.votes, vote], np.append((1 - weight) * self.weights, weight))

    def levelled(self) -> "Panel":
        """The same votes with equal weights, which shows what the weights hide."""
        return Panel(self.votes, np.full(len(self.votes), 1 / len(self.votes)))


def weigh(
    votes: Sequence[Vote], evidence: Evidence, fit: Callable[[np.ndarray], float], allow_bold: bool
) -> Panel:
    """The fit to the target counts only as far as the source's classes form clusters."""
    scores = [
        np.log(trust(vote, evidence)) + evidence.clustered * fit(vote.answer.argmax(1))
        if allow_bold or not vote.bold
        else -np.inf
        for vote in votes
    ]
    return Panel(votes, softmax(scores))


def trust(vote: Vote, evidence: Evidence) -> float:
    """How well the vote's family suits the source, where 1 is usual."""
    weight = float(np.exp(-evidence.deficits[vote.family] / _DEFICIT_SCALE))
    if vote.family == "clusters":
        weight *= evidence.clustered + 1e-6
    if vote.family == "words":
        weight *= 2  # Only they know the target's new words, and there are just two of them.
    if vote.blind and evidence.damaged:  # Where there are clusters, the fit can judge it instead.
        weight *= max(evidence.clustered, 0.2)
    return weight
