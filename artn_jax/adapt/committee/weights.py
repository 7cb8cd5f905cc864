"""How much each vote counts, from what can be measured without target labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.special import entr, softmax

from artn_jax.adapt.committee import classifiers, views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import class_means, place_in_class
from artn_jax.adapt.committee.classifiers import neighbour_graph
from artn_jax.adapt.committee.problem import Problem
from artn_jax.adapt.committee.views import Space, Spaces
from artn_jax.analysis.scores import class_shares
from artn_jax.shallow.moments import centre
from artn_jax.shallow.subspace import shared_subspace

_MOST_COMPARED = 1000  # Rows of each domain.
_LIKELIHOOD_WIDTH = 40

Score = tuple[float, int]  # An accuracy, and the number of held-out rows behind it.


@dataclass(frozen=True)
class Ensemble:
    """Votes, with weights that add up to 1."""

    votes: Sequence[Vote]
    weights: np.ndarray

    @cached_property
    def answer(self) -> np.ndarray:
        total = np.zeros_like(self.votes[0].answer)
        for vote, weight in zip(self.votes, self.weights.tolist(), strict=True):
            total += weight * vote.answer
        return total

    def agreement(self, labels: np.ndarray) -> np.ndarray:
        """For each row, the weight of the votes that predict its label."""
        return self.weights @ np.array([vote.answer.argmax(1) == labels for vote in self.votes])

    def unweighted(self) -> "Ensemble":
        """The same votes with equal weights, which shows what the weights hide."""
        return Ensemble(self.votes, np.full(len(self.votes), 1 / len(self.votes)))


@dataclass(frozen=True)
class Likelihood:
    """Scores a labelling of the target by how well it explains the rows, in one fixed space."""

    target: np.ndarray
    source_means: np.ndarray
    ridge: float
    own_drift: float  # The part of a class's own move, squared, that counts as its spread.

    @classmethod
    def prepare(cls, sample: Problem, space: Space) -> "Likelihood":
        source, target = views.repaired(space, sample, sample.source_prior)
        source, target = shared_subspace(centre(source), centre(target), _LIKELIHOOD_WIDTH)
        means = class_means(source, sample.labels, sample.class_count)
        ridge = 0.1 * float(np.var(source - means[sample.labels])) + 1e-6
        return cls(target, means, ridge, sample.rules.own_drift * (sample.kind == "measurements"))

    def __call__(self, labels: np.ndarray) -> float:
        """The mean log likelihood of Gaussian classes that are tight, few, and moved together."""
        count, width = self.source_means.shape
        prior, means = class_shares(labels, count), class_means(self.target, labels, count)
        within = (self.target - means[labels]).astype(float)
        spread = within.T @ within / max(len(labels) - np.count_nonzero(prior), 1)
        moves = centre(means - self.source_means, prior)
        spread += self.own_drift * (moves.T * prior) @ moves + self.ridge * np.eye(width)
        return float(-np.linalg.slogdet(spread)[1] / 2 - entr(prior).sum())


@dataclass(frozen=True)
class Evidence:
    is_shifted: bool  # The target can be told from the source.
    is_broken: bool  # Some column of the target is plainly in another unit, or missing.
    kappa: float  # As `neighbour_kappa` gives it.
    clustered: float  # From 0, where the source's classes overlap, to 1, where they lie apart.
    source_accuracy: float  # What a good model scores on held-out source rows.
    deficits: dict[str, float]  # How far each family falls short of the best, beyond chance.
    likelihood: Likelihood


def gather(sample: Problem, spaces: Spaces, network: Score | None) -> Evidence:
    """`network` is the source-only network's score on held-out source rows."""
    source, target = views.unchanged(spaces.plain, sample, sample.source_prior)
    rules, scores = sample.rules, {"network": network} if network else {}
    # Synthetic rows are easier than real ones, and flatter linear models.
    if not (network and sample.is_synthetic):
        scores |= _held_out_scores(source, sample)
    deficits = {family: _deficit(score, [*scores.values()]) for family, score in scores.items()}
    good = [score for family, score in scores.items() if deficits[family] == 0]
    accuracies, sizes = np.transpose(good or [(1 / sample.class_count, 1)])
    kappa, is_broken = neighbour_kappa(sample, spaces), spaces.plain.broken.any()
    if sample.kind == "measurements":
        is_broken |= views.lost_columns(np.asarray(sample.source), np.asarray(sample.target)).any()
    return Evidence(
        is_shifted=_differ(source, target, sample),
        is_broken=bool(is_broken),
        kappa=kappa,
        clustered=float(np.interp(kappa, rules.cluster_kappas, (0, 1))),
        source_accuracy=float(np.average(accuracies, weights=sizes)),
        deficits=deficits,
        likelihood=Likelihood.prepare(sample, spaces.logarithmic),
    )


def weigh(votes: Sequence[Vote], evidence: Evidence, sample: Problem) -> Ensemble:
    """The likelihood of the target counts only as far as the source's classes form clusters."""
    scale = evidence.clustered / sample.rules.likelihood_scale
    scores = [
        -np.inf
        if vote.assumes_prior and prior_is_unidentifiable(sample)
        else np.log(trust(vote, evidence, sample))
        + scale * evidence.likelihood(vote.answer.argmax(1))
        for vote in votes
    ]
    return Ensemble(votes, softmax(scores))


def prior_is_unidentifiable(sample: Problem) -> bool:
    """With two classes, every move across the boundary can also be read as a change of prior.

    With more, the two seldom look alike.
    """
    return int(np.count_nonzero(sample.source_prior)) <= 2 and sample.target_prior is None


def trust(vote: Vote, evidence: Evidence, sample: Problem) -> float:
    """How well a vote suits the source, where 1 is usual."""
    rules = sample.rules
    weight = vote.weight * np.exp(-evidence.deficits.get(vote.family, 0) / rules.deficit_scale)
    if vote.family == "network" and sample.kind == "measurements":
        weight *= rules.table_network_weight ** (1 - evidence.clustered)
    if vote.needs_clusters:
        weight *= evidence.clustered + 1e-6
    if vote.is_uncorrected and evidence.is_broken:  # Among clusters, the likelihood judges it.
        weight *= max(evidence.clustered, rules.uncorrected_weight)
    return float(weight)


def _deficit(score: Score, scores: Sequence[Score]) -> float:
    (accuracy, rows), (others, sizes) = score, np.transpose(scores)
    mean = (accuracy + others) / 2
    chance = 2 * np.sqrt(mean * (1 - mean) * (1 / rows + 1 / sizes))
    return float(max(np.max(others - accuracy - chance), 0))


def _held_out_scores(source: np.ndarray, sample: Problem) -> dict[str, Score]:
    """Each family's accuracy on a third of each class: every third row, unless `sides` says."""
    sides = place_in_class(sample.labels) % 3 == 1 if sample.sides is None else sample.sides
    held, fitted = sides == 1, sides == 0
    if not held.any() or not fitted.any():
        return {}
    rest = replace(
        sample,
        labels=sample.labels[fitted],
        weights=sample.weights[fitted],
        given=np.full(held.sum(), -1),
    )
    natural = sample.weights_for(sample.source_prior)[held]

    def score(answer: np.ndarray) -> Score:
        right = answer.argmax(1) == sample.labels[held]
        return float(np.average(right, weights=natural)), len(right)

    x, z = source[fitted], source[held]
    scores = {
        "linear": score(classifiers.logistic(rest, x, z)),
        "trees": score(classifiers.trees(rest, x, z)),
    }
    if sample.kind == "measurements":
        # Self-training that errs where nothing has moved cannot be trusted where something has.
        # So few rows are too far apart to share their answers.
        scores["clusters"] = score(classifiers.clusters(rest, x, z, neighbours=0))
    return scores


def neighbour_kappa(sample: Problem, spaces: Spaces) -> float:
    """How often neighbours in the source share a class, beyond chance (Cohen's kappa)."""
    source, _ = views.unchanged(spaces.plain, sample, sample.source_prior)
    graph = neighbour_graph(source, sides=sample.sides).tocoo()
    others = graph.row != graph.col
    if not others.any():
        return 0.0
    same = np.mean((sample.labels[graph.row] == sample.labels[graph.col])[others])
    chance = np.sum(class_shares(sample.labels, sample.class_count) ** 2)
    return min(float((same - chance) / (1 - chance + 1e-9)), sample.most_kappa)


def _differ(source: np.ndarray, target: np.ndarray, sample: Problem) -> bool:
    """Whether some column's mean moved, or rows have too many neighbours from their own domain."""
    # The sample has extra rows of rare classes, which would look like a shift.
    chances = sample.weights_for(sample.source_prior, floor=0)
    kept = np.random.default_rng(sample.seed).random(len(source)) < chances / chances.max()
    source, false_alarms = source[kept], sample.rules.false_alarms
    error = np.vstack([source, target]).std(0) * np.sqrt(1 / len(source) + 1 / len(target)) + 1e-6
    moves = np.abs(source.mean(0) - target.mean(0)) / error
    limit = stats.norm.isf(false_alarms / 2 / len(moves))
    if sample.is_synthetic:  # Such rows add noise, and neighbours can always tell them apart.
        return bool(moves.max() / np.sqrt(2) > limit)
    if moves.max() > limit:
        return True
    count = min(len(source), len(target), _MOST_COMPARED)
    rng = np.random.default_rng(sample.seed)
    both = np.vstack([rng.permutation(source)[:count], rng.permutation(target)[:count]])
    both = rng.permutation(np.c_[both, np.repeat([-1, 1], count)])  # Ties must favour neither.
    graph, sides = neighbour_graph(both[:, :-1].astype(np.float32)), both[:, -1]
    shuffled = [rng.permutation(sides) for _ in range(50)]
    by_chance = np.array([side @ (graph @ side) for side in shuffled])
    excess = sides @ (graph @ sides) - by_chance.mean()
    return bool(excess > stats.norm.isf(false_alarms) * by_chance.std() + 1e-6)
