"""The bounded part of a problem that the candidates see."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from artn_jax.adapt.committee.records import Kind, Matrix, Problem

_MOST_ROWS = 3000
_MOST_GIVEN = 1000
_LEAST_OF_A_CLASS = 20  # Source rows, where there are that many and the classes are few.


@dataclass(frozen=True)
class Sample:
    """The fields mean what those of `Problem` do, with the defaults filled in."""

    source: Matrix
    labels: np.ndarray
    weights: np.ndarray
    domains: np.ndarray
    source_shares: np.ndarray  # Of the whole source, without its weights.
    target: Matrix
    rows: np.ndarray  # Where the target's rows are in the problem.
    given: np.ndarray
    kind: Kind
    numeric: np.ndarray
    seed: int

    @property
    def class_count(self) -> int:
        return len(self.source_shares)

    def weights_for(self, shares: np.ndarray, floor: float = 0.02) -> np.ndarray:
        """Weights that give the source these class shares. `floor` keeps every class in sight."""
        counts = np.bincount(self.labels, minlength=self.class_count)
        weights = (shares + floor / self.class_count)[self.labels] / counts[self.labels]
        return weights / weights.mean()


def draw(problem: Problem) -> Sample:
    rng = np.random.default_rng(problem.seed)
    count, width = problem.target.shape
    given = np.full(count, -1) if problem.given is None else problem.given
    usable = np.arange(count)
    if problem.strangers is not None and not problem.strangers.all():
        usable = usable[~problem.strangers]
    known = rng.permutation(np.flatnonzero(given >= 0))[:_MOST_GIVEN]
    rows = np.union1d(rng.permutation(usable[given[usable] < 0])[:_MOST_ROWS], known)

    labels = problem.labels
    weights = np.ones(len(labels)) if problem.weights is None else problem.weights
    weighed = np.flatnonzero(weights > 0)
    chosen = some_of_each_class(rng.permutation(weighed), labels)
    whole, part = (np.bincount(labels[x], minlength=problem.class_count) for x in (weighed, chosen))
    # Rare classes were drawn more often than their share, which the weights undo.
    weights = weights[chosen] * whole[labels[chosen]] / part[labels[chosen]]
    return Sample(
        source=_take(problem.source, chosen, problem.kind),
        labels=labels[chosen],
        weights=weights / weights.mean(),
        domains=np.zeros(len(chosen), int) if problem.domains is None else problem.domains[chosen],
        source_shares=whole / whole.sum(),
        target=_take(problem.target, rows, problem.kind),
        rows=rows,
        given=given[rows],
        kind=problem.kind,
        numeric=np.ones(width, bool) if problem.numeric is None else problem.numeric,
        seed=problem.seed,
    )


def place_in_class(labels: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), int)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def some_of_each_class(
    shuffled: np.ndarray, labels: np.ndarray, most: int = _MOST_ROWS
) -> np.ndarray:
    """The first `most` of these rows, and a few more of each class that is rare among those."""
    least = np.clip(most // (labels.max() + 1), 3, _LEAST_OF_A_CLASS)
    is_early = np.arange(len(shuffled)) < most
    return shuffled[is_early | (place_in_class(labels[shuffled]) < least)]


def _take(x: Matrix, rows: np.ndarray, kind: Kind) -> Matrix:
    part = x[rows]
    if kind == "counts":
        return sparse.csr_array(part, dtype=np.float32)
    dense = np.asarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float32)
    return np.where(np.isfinite(dense), dense, np.nan)
