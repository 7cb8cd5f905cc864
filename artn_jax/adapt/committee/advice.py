"""The committee's rounds of voting, and what can be asked of their result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from artn_jax.adapt.committee import candidates, classifiers, few_labels, views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.classes import one_hot, with_prior
from artn_jax.adapt.committee.estimate import Posterior, calibrate
from artn_jax.adapt.committee.problem import Baseline, Matrix, Problem, sampled
from artn_jax.adapt.committee.views import Spaces
from artn_jax.adapt.committee.weights import (
    Ensemble,
    Evidence,
    gather,
    prior_is_unidentifiable,
    weigh,
)
from artn_jax.adapt.shift import Affine, match_moments
from artn_jax.analysis.records import Estimate, Member
from artn_jax.analysis.scores import class_shares
from artn_jax.shallow.moments import moments


def advise(
    problem: Problem, baseline: Baseline, others: Mapping[str, np.ndarray] | None = None
) -> "Advice":
    """Fits the candidates, and weighs their votes.

    Args:
        problem: The two domains. For a network trained end to end, they are the source-only
            network's features.
        baseline: The source-only network.
        others: Further models that vote, by name, as probabilities of every target row.
    """
    sample = sampled(problem)
    unlabelled = replace(sample, given=np.full_like(sample.given, -1))
    spaces = views.make_spaces(sample)
    held_out = int(np.clip(len(problem.labels) / 10, 1, 2000))
    score = None if baseline.accuracy is None else (baseline.accuracy, held_out)
    evidence = gather(sample, spaces, score)

    def held_to_the_prior(votes: list[Vote]) -> list[Vote]:
        if sample.target_prior is None:
            return votes
        return [replace(one, answer=with_prior(one.answer, sample.target_prior)) for one in votes]

    prior = sample.source_prior if sample.target_prior is None else sample.target_prior
    first = candidates.network_votes(sample, spaces.plain, prior, baseline, others or {})
    first += [c.vote(unlabelled, spaces, prior, None) for c in candidates.FIRST_ROUND[sample.kind]]
    first = held_to_the_prior(first)
    start = weigh(first, evidence, sample).answer

    if sample.target_prior is None:
        prior = class_shares(start.argmax(1), sample.class_count)
    second = [
        c.vote(unlabelled, spaces, prior, start) for c in candidates.SECOND_ROUND[sample.kind]
    ]
    second += candidates.word_votes(sample, start)
    ensemble = weigh(first + held_to_the_prior(second), evidence, sample)

    if sample.names is not None:
        vote = candidates.name_vote(sample, sample.names, evidence.source_accuracy)
        if vote.weight:
            weights = np.append((1 - vote.weight) * ensemble.weights, vote.weight)
            ensemble = Ensemble([*ensemble.votes, *held_to_the_prior([vote])], weights)
    left_out = np.zeros((0, sample.class_count))
    if (sample.given >= 0).any():
        ensemble, left_out = few_labels.use_labels(ensemble, sample, spaces.logarithmic, evidence)
    posterior = calibrate(ensemble, sample, evidence.source_accuracy, left_out)
    aligned = [vote.answer for vote in first if vote.assumes_prior and not vote.needs_clusters]
    at_source_prior = np.mean(aligned, axis=0).argmax(1)
    return Advice(
        problem, baseline, sample, spaces, evidence, ensemble, posterior, left_out, at_source_prior
    )


@dataclass(frozen=True)
class Advice:
    """The committee's answer. Its methods take and give rows of the whole target."""

    problem: Problem
    baseline: Baseline
    sample: Problem
    spaces: Spaces
    evidence: Evidence
    ensemble: Ensemble
    posterior: Posterior
    left_out: np.ndarray  # The leave-one-out answers for the sample's labelled rows.
    at_source_prior: np.ndarray  # The sample's classes, if the class prior has not changed.

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows that have a pseudo-label: the sample, and all that have a given label."""
        return np.union1d(self.sample.rows, np.flatnonzero(self.problem.given >= 0))

    @cached_property
    def pseudo_labels(self) -> np.ndarray:
        """Class probabilities of `rows`."""
        result = one_hot(self.problem.given[self.rows], self.sample.class_count)
        result[np.searchsorted(self.rows, self.sample.rows)] = self.posterior.probabilities
        return result

    @cached_property
    def labels(self) -> np.ndarray:
        """The likeliest class of each sampled row."""
        return np.asarray(self.posterior.probabilities.argmax(1))

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(
            Member(vote.name, float(np.mean(vote.answer.argmax(1) == self.labels)), weight)
            for vote, weight in zip(
                self.ensemble.votes, self.ensemble.weights.tolist(), strict=True
            )
        )

    @property
    def self_trained_weight(self) -> float:
        """How much of the answer follows the groups that the target itself forms."""
        return float(self.ensemble.weights @ [vote.is_self_trained for vote in self.ensemble.votes])

    @property
    def is_uninformed(self) -> bool:
        """Whether the target's rows are all the same, so that no agreement means anything."""
        target = self.spaces.plain.target
        return len(target) >= 10 and not np.ptp(target, axis=0).any()

    def estimate(self, predicted: np.ndarray) -> Estimate:
        """The accuracy of a model that predicts these classes, on the rows without a label."""
        if self.is_uninformed:
            return Estimate(0.0, 1 / self.sample.class_count, 1.0)
        return self.posterior.estimate(predicted[self.sample.rows])

    def support(self, before: np.ndarray, after: np.ndarray) -> float:
        """Where two models differ, the votes for the second minus those for the first.

        It is the lower of the weighted and the unweighted count, from -1 to 1.
        """
        before, after = before[self.sample.rows], after[self.sample.rows]
        changed = before != after
        both = self.ensemble, self.ensemble.unweighted()
        leads = [(one.agreement(after) - one.agreement(before))[changed] for one in both]
        return float(min(lead.mean() for lead in leads)) if changed.any() else 0.0

    def prior_ambiguity(self, before: np.ndarray, after: np.ndarray) -> float:
        """With two classes, how far their shares depend on which model or view is believed."""
        if not prior_is_unidentifiable(self.sample):
            return 0.0
        rows, count = self.sample.rows, self.sample.class_count
        pairs = (self.at_source_prior, self.labels), (before[rows], after[rows])
        gaps = [class_shares(a, count) - class_shares(b, count) for a, b in pairs]
        return float(np.abs(gaps).max())

    def without_own_label(self, predicted: np.ndarray) -> np.ndarray:
        """A model of the pseudo-labels knows the given ones. This puts honest answers there."""
        honest = predicted.copy()
        honest[self.sample.rows[self.sample.given >= 0]] = self.left_out.argmax(1)
        return honest

    def questions(self, count: int, reserved: Sequence[int] = ()) -> np.ndarray:
        """This many rows that are neither labelled nor `reserved`, the most useful first."""
        problem, sample = self.problem, self.sample
        free = np.setdiff1d(np.flatnonzero(problem.given < 0), np.array(reserved, int))
        others = np.setdiff1d(free, sample.rows)
        others = np.random.default_rng(sample.seed).permutation(others)
        # Novel rows get their share of the questions, since only the user can say what they are.
        others = others[np.argsort(~problem.is_novel[others], kind="stable")]
        usual = count - int(count * min(problem.is_novel.mean(), 0.5))
        places, space = np.flatnonzero(np.isin(sample.rows, free)), self.spaces.logarithmic
        asked = few_labels.most_useful(sample, space, self.ensemble.answer, places, usual)
        return np.r_[sample.rows[asked], others][:count].astype(int)

    def move_source(self, x: Matrix, domains: np.ndarray) -> Matrix:
        """Raw source rows as they would look in the target. Sparse ones stay as they are."""
        if not isinstance(x, np.ndarray) or self.sample.kind == "counts":
            return x
        moved = x.astype(np.float32)
        for domain, move in self._moves.items():
            moved[domains == domain] = move(x[domains == domain])
        return moved

    def usefulness(self, count: int) -> np.ndarray:
        """How often a model of each of `count` sources agrees with the answer, as shares of 1."""
        sample, scores = self.sample, np.zeros(count)
        prior = class_shares(self.labels, sample.class_count)
        source, target = views.standardized(self.spaces.plain, sample, prior)
        for domain in np.unique(sample.domains):
            own = sample.domains == domain
            alone = replace(sample, labels=sample.labels[own], weights=sample.weights[own])
            answer = classifiers.logistic(alone, source[own], target)
            scores[domain] = np.mean(answer.argmax(1) == self.labels) + 1e-6
        return scores / scores.sum()

    @cached_property
    def _moves(self) -> dict[int, Affine]:
        """What gives each source the target's moments, at the class prior of the answer."""
        sample, moves = self.sample, {}
        for domain in np.unique(sample.domains).tolist():
            own = sample.domains == domain
            sizes = np.bincount(sample.labels[own], minlength=sample.class_count)
            shared = sizes[self.labels] > 0  # Target rows of a class that this source has.
            if shared.sum() >= 10:
                prior = class_shares(self.labels[shared], sample.class_count)
                weights = (prior / np.maximum(sizes, 1))[sample.labels[own]]
                have = moments(np.asarray(sample.source)[own], weights)
                want = moments(np.asarray(sample.target)[shared])
                columns = sample.numeric & (have[1] > 0) & (want[1] > 0)
                moves[domain] = match_moments(have, want, columns, sample.kind == "measurements")
        return moves
