"""The votes of trained networks. They have seen the whole source, and the others only a sample."""

import numpy as np

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.records import Problem
from artn_jax.adapt.committee.sample import Sample
from artn_jax.adapt.committee.spaces import Space
from artn_jax.shallow.moments import moments


def network_votes(problem: Problem, sample: Sample, space: Space, shares: np.ndarray) -> list[Vote]:
    def padded(answer: np.ndarray) -> np.ndarray:
        missing = sample.class_count - answer.shape[1]
        return np.pad(np.asarray(answer, np.float32), ((0, 0), (0, missing)))

    votes = [Vote("source only", "network", padded(problem.baseline[sample.rows]), blind=True)]
    votes += [Vote(name, "network", padded(x[sample.rows])) for name, x in problem.votes.items()]
    if problem.classify is None or sample.kind != "measurements":
        return votes
    target = np.asarray(sample.target)
    wanted_mean, wanted = moments(np.asarray(sample.source), sample.weights_for(shares))
    mean, deviation = moments(target)
    moved = (target - mean) * wanted / np.where(deviation > 0, deviation, np.inf) + wanted_mean

    def ask(name: str, columns: np.ndarray, bold: bool) -> Vote:
        assert problem.classify is not None
        answer = problem.classify(np.where(columns, moved, target).astype(np.float32))
        return Vote(name, "network", padded(answer), bold)

    # A very wide table's space has fewer columns than the table, and none of them is broken.
    if (broken := views.broken_columns(space, sample)).any():
        votes.append(ask("network, repaired", broken, bold=False))
    return [*votes, ask("network, standardized", sample.numeric, bold=True)]
