"""From a problem to the committee's advice."""

from dataclasses import replace
from functools import partial

import numpy as np

from artn_jax.adapt.committee import views
from artn_jax.adapt.committee.asking import most_useful
from artn_jax.adapt.committee.classes import class_shares, one_hot
from artn_jax.adapt.committee.deliberation import Deliberation, deliberate, shares_differ
from artn_jax.adapt.committee.estimate import believe
from artn_jax.adapt.committee.moving import fit_move
from artn_jax.adapt.committee.records import Advice, Member, Problem
from artn_jax.adapt.committee.sources import usefulness
from artn_jax.adapt.committee.verdict import Findings, decide


def advise(problem: Problem) -> Advice:
    """Soft labels for the target, and whether a model trained on them should be kept."""
    return conclude(problem, deliberate(problem))


def judge(problem: Problem, adapted: np.ndarray) -> Advice:
    """Advice about a model that was adapted some other way, from its target probabilities.

    For a network trained end to end, the problem holds the source-only network's features.
    """
    problem = replace(problem, votes={**problem.votes, "adapted network": adapted})
    return conclude(problem, deliberate(problem), adapted.argmax(1))


def conclude(problem: Problem, held: Deliberation, adapted: np.ndarray | None = None) -> Advice:
    """`adapted` holds the predictions to judge. By default they are the committee's own."""
    sample, panel = held.sample, held.panel
    soft, belief = believe(panel, sample, held.evidence, held.unseen)
    labels, baseline = soft.argmax(1), problem.baseline.argmax(1)
    if adapted is None:
        adapted = baseline.copy()
        adapted[sample.rows] = labels
    before, after = baseline[sample.rows], adapted[sample.rows]
    changed = before != after
    leads = (one.backing(after) - one.backing(before) for one in (panel, panel.levelled()))
    given = np.full(len(baseline), -1) if problem.given is None else problem.given
    found = Findings(
        shifted=held.evidence.shifted,
        changed=float(changed.mean()),
        support=float(min(lead[changed].mean() for lead in leads)) if changed.any() else 0.0,
        ambiguous=held.readings_differ or (held.unsettled and shares_differ(before, after)),
        self_trained=panel.weight_of("clusters", "words") >= 0.25,
        damaged=held.evidence.damaged,
        label_count=int(np.sum(given >= 0)),
        adapted=belief.estimate_for(adapted),
        source_only=belief.estimate_for(baseline),
    )
    decision = decide(found)

    # The sample has a bounded number of the given labels, and the model should learn them all.
    others = np.setdiff1d(np.flatnonzero(given >= 0), sample.rows)
    rows, order = np.unique(np.r_[sample.rows, others], return_index=True)
    shares = class_shares(labels, sample.class_count)
    sources = 1 if problem.domains is None else int(problem.domains.max()) + 1
    view = partial(views.standardized, held.spaces.plain, sample, shares)
    return Advice(
        rows=rows,
        soft_labels=np.vstack([soft, one_hot(given[others], sample.class_count)])[order],
        verdict=decision.verdict,
        keep_adapted=decision.keep_adapted,
        reason=decision.reason,
        adapted=found.adapted,
        source_only=found.source_only,
        members=tuple(
            Member(vote.name, weight, float(np.mean(vote.answer.argmax(1) == labels)))
            for vote, weight in zip(panel.votes, panel.weights.tolist(), strict=True)
        ),
        shares=shares,
        usefulness=usefulness(sample, *view(), labels, sources) if sources > 1 else np.ones(1),
        estimate_for=belief.estimate_for,
        rows_to_label=partial(_rows_to_label, held, shares, given, problem.strangers),
        move_source=fit_move(sample, labels, sources),
    )


def _rows_to_label(
    held: Deliberation,
    shares: np.ndarray,
    given: np.ndarray,
    strangers: np.ndarray | None,
    count: int,
) -> np.ndarray:
    sample, answer = held.sample, held.panel.answer
    points = views.for_labels(sample)[1](held.spaces.logarithmic, sample, shares)[1]
    unsampled = np.setdiff1d(np.flatnonzero(given < 0), sample.rows)
    unsampled = np.random.default_rng(sample.seed).permutation(unsampled)
    # Strangers get their share of the questions, since only the user can say what they are.
    strange = 0
    if strangers is not None:
        unsampled = unsampled[np.argsort(~strangers[unsampled], kind="stable")]
        strange = int(count * min(strangers.mean(), 0.5))
    asked = most_useful(points, answer, sample.given >= 0, count - strange, sample.seed)
    return np.r_[sample.rows[asked], unsampled][:count]
