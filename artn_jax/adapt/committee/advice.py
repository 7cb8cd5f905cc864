"""From a problem to the committee's advice."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from artn_jax.adapt.committee.records import Advice, Estimate, Member, Problem

_MOST_ROWS = 5000


def advise(problem: Problem) -> Advice:
    """Soft labels for the target, and whether a model trained on them should be kept."""
    rng = np.random.default_rng(problem.seed)
    count = problem.target.shape[0]
    given = np.full(count, -1) if problem.given is None else problem.given
    rows = np.union1d(rng.permutation(count)[:_MOST_ROWS], np.flatnonzero(given >= 0))
    chosen = rng.permutation(len(problem.labels))[:_MOST_ROWS]
    source, target = problem.source[chosen], problem.target[rows]
    votes = {"source only": problem.baseline[rows]}
    votes |= {name: vote[rows] for name, vote in problem.votes.items()}
    if not sparse.issparse(source):
        for name, like in (("unchanged", source), ("each domain standardized", target)):
            model = LogisticRegression(max_iter=200)
            model.fit(_standardize(source, source), problem.labels[chosen])
            votes[name] = np.zeros((len(rows), problem.class_count))
            votes[name][:, model.classes_] = model.predict_proba(_standardize(target, like))
    soft = np.mean(list(votes.values()), axis=0)
    known = given[rows] >= 0
    soft[known] = np.eye(problem.class_count)[given[rows][known]]

    def estimate_for(predicted: np.ndarray) -> Estimate:
        value = float(soft[np.arange(len(rows)), predicted[rows]].mean())
        return Estimate(max(value - 0.12, 0), value, min(value + 0.12, 1))

    predicted = problem.baseline.argmax(1)
    source_only = estimate_for(predicted)
    predicted[rows] = soft.argmax(1)
    doubtful = rows[~known][np.argsort(soft[~known].max(1))]
    sources = 1 if problem.domains is None else int(problem.domains.max()) + 1
    return Advice(
        rows=rows,
        soft_labels=soft,
        verdict="unsure",
        keep_adapted=True,
        reason="The candidates' probabilities were averaged.",
        next_step="Label the rows in to_label.csv, and repeat the command with --labels.",
        adapted=estimate_for(predicted),
        source_only=source_only,
        members=tuple(
            Member(name, 1 / len(votes), float(np.mean(vote.argmax(1) == soft.argmax(1))))
            for name, vote in votes.items()
        ),
        shares=soft.mean(0),
        usefulness=np.full(sources, 1 / sources),
        estimate_for=estimate_for,
        rows_to_label=lambda count: doubtful[:count],
        move_source=lambda x, domains: x,
    )


def judge(problem: Problem, adapted: np.ndarray) -> Advice:
    """Advice about a model that was adapted some other way, from its target probabilities.

    For a network trained end to end, the problem holds the source-only network's features.
    """
    advice = advise(replace(problem, votes={**problem.votes, "adapted network": adapted}))
    return replace(advice, adapted=advice.estimate_for(adapted.argmax(1)))


def _standardize(x: np.ndarray, like: np.ndarray) -> np.ndarray:
    known = np.ma.masked_invalid(like)
    mean, deviation = known.mean(0).filled(0), known.std(0).filled(0)
    return np.arcsinh(np.nan_to_num((x - mean) / np.where(deviation > 0, deviation, np.inf)))
