"""What the committee is given, and the bounded sample of it that the candidates see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from artn_jax.adapt.committee.classes import place_in_class
from artn_jax.adapt.rules import RULES, Rules
from artn_jax.analysis.scores import class_shares
from artn_jax.data.rows import most_rows, sample_rows

Matrix: TypeAlias = np.ndarray | sparse.csr_array | sparse.csr_matrix
Kind = Literal["measurements", "counts", "embeddings"]

_MOST_ROWS = 3000
_MOST_GIVEN = 1000
_LEAST_OF_A_CLASS = 20  # Source rows, where there are that many and the classes are few.


@dataclass(frozen=True)
class Problem:
    """Two domains as raw vectors, with NaN for gaps. It has no field for labels that score."""

    source: Matrix
    labels: np.ndarray  # A class number for each source row.
    weights: np.ndarray  # Of the source rows.
    domains: np.ndarray  # Which source each source row is from, counted from 0.
    # Where source rows are near copies of each other: 1 for those that score a family of models,
    # 0 for those that it is fitted to, and -1 for neither.
    sides: np.ndarray | None
    source_prior: np.ndarray  # The classes' shares of the whole source, without its weights.
    target: Matrix
    rows: np.ndarray  # Where the target's rows are in the whole target.
    given: np.ndarray  # Target labels that training may use; -1 for none.
    is_novel: np.ndarray  # True for the target rows that are likely of no source class.
    target_prior: np.ndarray | None  # If the user knows it.
    kind: Kind
    numeric: np.ndarray  # False for the columns that mark a category.
    names: np.ndarray | None  # For each class, its name as a vector among the rows.
    is_synthetic: bool  # The source rows were drawn from a saved model's summaries.
    most_kappa: float  # The real source's, since made-up classes lie further apart than real ones.
    seed: int
    rules: Rules

    @property
    def class_count(self) -> int:
        return len(self.source_prior)

    def weights_for(self, prior: np.ndarray, floor: float = 0.02) -> np.ndarray:
        """Weights that give the source this class prior. `floor` keeps every class in sight."""
        counts = np.bincount(self.labels, minlength=self.class_count)
        weights = (prior + floor / self.class_count)[self.labels] / counts[self.labels]
        return weights / weights.mean()

    def some_source_rows(self) -> np.ndarray:
        """As many as are worth making dense, with every class among them."""
        return some_of_each_class(self.labels, self.weights, most_rows(self.source))

    def some_target(self) -> np.ndarray:
        return dense(self.target, sample_rows(len(self.rows), most_rows(self.target)))


@dataclass(frozen=True)
class Baseline:
    """The source-only network. It has seen the whole source, and the candidates only a sample."""

    probabilities: np.ndarray  # [target rows, classes]
    accuracy: float | None = None  # On held-out source rows.
    classify: Callable[[np.ndarray], np.ndarray] | None = None  # From raw rows to probabilities.


def make_problem(
    source: Matrix,
    labels: np.ndarray,
    target: Matrix,
    class_count: int,
    kind: Kind,
    *,
    weights: np.ndarray | None = None,
    domains: np.ndarray | None = None,
    sides: np.ndarray | None = None,
    given: np.ndarray | None = None,
    target_prior: np.ndarray | None = None,
    numeric: np.ndarray | None = None,
    names: np.ndarray | None = None,
    is_synthetic: bool = False,
    most_kappa: float = 1.0,
    seed: int = 0,
    rules: Rules = RULES,
) -> Problem:
    """A problem with the defaults filled in. `class_count` includes classes that `given` adds."""
    count, width = target.shape
    weights = np.ones(len(labels)) if weights is None else weights
    return Problem(
        source=source,
        labels=labels,
        weights=weights,
        domains=np.zeros(len(labels), int) if domains is None else domains,
        sides=sides,
        source_prior=class_shares(labels[weights > 0], class_count),
        target=target,
        rows=np.arange(count),
        given=np.full(count, -1) if given is None else given,
        is_novel=np.zeros(count, bool),
        target_prior=None if target_prior is None else target_prior / np.sum(target_prior),
        kind=kind,
        numeric=np.ones(width, bool) if numeric is None else numeric,
        names=names,
        is_synthetic=is_synthetic,
        most_kappa=most_kappa,
        seed=seed,
        rules=rules,
    )


def most_answered(given: np.ndarray) -> int:
    """How many target rows get a pseudo-label, if none is novel."""
    return min(int(np.sum(given < 0)), _MOST_ROWS) + int(np.sum(given >= 0))


def sampled(problem: Problem) -> Problem:
    """A bounded part of a problem, without its novel rows. Only word counts stay sparse."""
    rng = np.random.default_rng(problem.seed)
    given, labels = problem.given, problem.labels
    is_usable = ~problem.is_novel | problem.is_novel.all()
    known = rng.permutation(np.flatnonzero(given >= 0))[:_MOST_GIVEN]
    rows = np.union1d(rng.permutation(np.flatnonzero(is_usable & (given < 0)))[:_MOST_ROWS], known)
    chosen = some_of_each_class(labels, problem.weights, _MOST_ROWS, rng)
    # Rare classes were drawn more often than their share, which the weights undo.
    drawn = class_shares(labels[chosen], problem.class_count)[labels[chosen]]
    weights = problem.weights[chosen] * problem.source_prior[labels[chosen]] / drawn

    def take(x: Matrix, rows: np.ndarray) -> Matrix:
        if problem.kind == "counts":
            return sparse.csr_array(x[rows], dtype=np.float32)
        return dense(x, rows)

    return replace(
        problem,
        source=take(problem.source, chosen),
        labels=labels[chosen],
        weights=weights / weights.mean(),
        domains=problem.domains[chosen],
        sides=None if problem.sides is None else problem.sides[chosen],
        target=take(problem.target, rows),
        rows=rows,
        given=given[rows],
        is_novel=problem.is_novel[rows],
    )


def some_of_each_class(
    labels: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator | None = None
) -> np.ndarray:
    """`most` random rows that have a weight, and a few more of each class that is rare in those."""
    shuffled = (rng or np.random.default_rng(0)).permutation(np.flatnonzero(weights > 0))
    least = np.clip(most // (labels.max() + 1), 3, _LEAST_OF_A_CLASS)
    return shuffled[(np.arange(len(shuffled)) < most) | (place_in_class(labels[shuffled]) < least)]


def dense(x: Matrix, rows: np.ndarray) -> np.ndarray:
    """Some rows, with NaN for whatever is not a finite number."""
    part = x[rows]
    values = np.asarray(part if isinstance(part, np.ndarray) else part.toarray(), np.float32)
    return np.where(np.isfinite(values), values, np.nan)
