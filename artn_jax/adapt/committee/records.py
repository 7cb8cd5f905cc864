"""What the committee is given, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array | sparse.csr_matrix
Kind = Literal["measurements", "counts", "embeddings"]
Verdict = Literal["likely_helped", "unsure", "not_adapted"]


@dataclass(frozen=True)
class Problem:
    """Two domains as raw vectors, with NaN for gaps. No label that scores the run belongs here."""

    source: Matrix
    labels: np.ndarray  # A class number for each source row.
    target: Matrix
    class_count: int  # It may include classes that only `given` has.
    kind: Kind
    baseline: np.ndarray  # The source-only network's probabilities, [target rows, classes].
    baseline_accuracy: float | None = None  # Its accuracy on held-out source rows.
    numeric: np.ndarray | None = None  # False for columns that mark a category.
    weights: np.ndarray | None = None  # Of the source rows.
    domains: np.ndarray | None = None  # Which source each source row is from, counted from 0.
    given: np.ndarray | None = None  # Target labels that training may use; -1 for none.
    shares: np.ndarray | None = None  # The target's class shares, if the user knows them.
    strangers: np.ndarray | None = None  # True for target rows that are likely of no source class.
    votes: Mapping[str, np.ndarray] = field(default_factory=dict)  # Other models, as `baseline`.
    names: np.ndarray | None = None  # For each class, its name as a vector among the rows.
    made_up: bool = False  # The source rows were drawn from a saved model's summaries.
    seed: int = 0
    # The source-only network, from raw rows to probabilities. It is asked about corrected rows.
    classify: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class Estimate:
    """A model's accuracy on the target rows without a given label, as fractions."""

    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Member:
    """A candidate's part in the answer. The weights add up to 1."""

    name: str
    weight: float
    agreement: float  # The share of rows on which it predicts what the committee does.


@dataclass(frozen=True)
class Advice:
    """The committee's answer. It looked at the target rows `rows`, which include all given ones."""

    rows: np.ndarray  # Ascending. Likely strangers are left out.
    soft_labels: np.ndarray  # [rows, classes]
    verdict: Verdict
    keep_adapted: bool
    reason: str
    adapted: Estimate
    source_only: Estimate
    members: tuple[Member, ...]
    shares: np.ndarray  # The target's estimated class shares.
    usefulness: np.ndarray  # Of each source; they add up to 1.
    # The accuracy of any model, from the class that it predicts for every target row.
    estimate_for: Callable[[np.ndarray], Estimate]
    # This many target rows without a given label, the one most worth labelling first.
    rows_to_label: Callable[[int], np.ndarray]
    # Raw source rows and their source's numbers -> those rows as they would look in the target.
    move_source: Callable[[Matrix, np.ndarray | None], Matrix]
