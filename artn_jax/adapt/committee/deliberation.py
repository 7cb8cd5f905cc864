"""The committee's rounds of voting."""

from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt.committee.candidates import Vote, first_round, second_round
from artn_jax.adapt.committee.classes import class_shares, with_shares
from artn_jax.adapt.committee.evidence import Evidence, gather
from artn_jax.adapt.committee.labels import use_labels
from artn_jax.adapt.committee.names import name_vote, name_weight
from artn_jax.adapt.committee.networks import network_votes
from artn_jax.adapt.committee.records import Problem
from artn_jax.adapt.committee.sample import Sample, draw
from artn_jax.adapt.committee.spaces import Spaces, make_spaces
from artn_jax.adapt.committee.weighing import Fit, Panel, weigh
from artn_jax.adapt.committee.words import word_votes

_AMBIGUOUS = 0.1  # The difference in a class's share between the two readings of the target.


@dataclass(frozen=True)
class Deliberation:
    sample: Sample
    spaces: Spaces
    evidence: Evidence
    panel: Panel
    unsettled: bool  # There are two classes, and neither labels nor shares were given.
    readings_differ: bool  # Supposing the source's shares would give the classes other sizes.
    unseen: np.ndarray | None  # The answers for the labelled rows, as if each had no label.


def deliberate(problem: Problem) -> Deliberation:
    sample = draw(problem)
    spaces = make_spaces(sample)
    evidence = gather(problem, sample, spaces.plain)
    fit = Fit.prepare(sample, spaces.logarithmic)
    shares = None if problem.shares is None else problem.shares / np.sum(problem.shares)

    # With two classes, every move across the boundary can also be read as a change of shares.
    # With more, the two seldom look alike.
    allow_bold = int(np.count_nonzero(sample.source_shares)) > 2 or shares is not None

    def held_to_shares(votes: list[Vote]) -> list[Vote]:
        if shares is None:
            return votes
        return [replace(vote, answer=with_shares(vote.answer, shares)) for vote in votes]

    supposed = sample.source_shares if shares is None else shares
    votes = network_votes(problem, sample, spaces.plain, supposed)
    votes = held_to_shares(votes + first_round(sample, spaces, supposed))
    first = weigh(votes, evidence, fit, allow_bold)
    second = second_round(sample, spaces, first.answer, shares)
    if sample.kind == "counts":
        second += word_votes(sample, first.answer)
    panel = weigh(votes + held_to_shares(second), evidence, fit, allow_bold)
    if problem.names is not None:
        weight = name_weight(problem.names, sample, evidence.source_accuracy)
        panel = panel.joined_by(held_to_shares([name_vote(problem.names, sample)])[0], weight)
    if (sample.given >= 0).any():
        panel, unseen = use_labels(panel, sample, spaces.logarithmic, evidence)
        return Deliberation(sample, spaces, evidence, panel, False, False, unseen)
    differ = not allow_bold and _readings_differ(votes, panel)
    return Deliberation(sample, spaces, evidence, panel, not allow_bold, differ, None)


def shares_differ(labels: np.ndarray, others: np.ndarray) -> bool:
    """Whether two labellings give some class clearly different shares."""
    count = max(labels.max(), others.max()) + 1
    return bool(
        np.abs(class_shares(labels, count) - class_shares(others, count)).max() > _AMBIGUOUS
    )


def _readings_differ(first_votes: list[Vote], panel: Panel) -> bool:
    bold = np.mean([v.answer for v in first_votes if v.bold and v.family != "clusters"], axis=0)
    return shares_differ(bold.argmax(1), panel.answer.argmax(1))
