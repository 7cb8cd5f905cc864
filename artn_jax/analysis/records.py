"""The contents of `analysis.json`: all that a report shows besides the logs."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from artn_jax.drift.moves import Move
from artn_jax.inference.number_scores import NumberScore
from artn_jax.inference.scoring import Cell, Score

SOURCE_ONLY, ADAPTED = "source_only", "adapted"  # The two models of a run.
LIKELY_HELPED, UNSURE, NOT_ADAPTED = "likely_helped", "unsure", "not_adapted"  # The verdicts.


@dataclass(frozen=True)
class Estimate:
    """An estimate of accuracy on the target, in fractions."""

    low: float
    value: float
    high: float


@dataclass(frozen=True)
class Measurement:
    """Accuracy on a random sample of the target, with its 95% interval, in fractions."""

    low: float
    value: float
    high: float
    examples: int
    more_to_halve: int  # The further labels that would make the interval half as wide.
    skipped: int  # Examples of the sample that were passed over.
    low_with_skipped: float  # If the model is wrong on all of those.


@dataclass(frozen=True)
class Choice:
    """Which model is kept, and what is known of whether adapting helped."""

    kept: str  # SOURCE_ONLY or ADAPTED.
    verdict: str | None  # Format 1 recorded none.
    reason: str


@dataclass(frozen=True)
class Facts:
    """What can be measured of a model without target labels."""

    method: str
    source: Score | None  # On held-out examples.
    shares: tuple[float, ...]  # Of the classes that it predicts for the target.
    atc: float | None
    infomax: float
    bnm: float
    a_distance: float | None


@dataclass(frozen=True)
class FeatureMap:
    """A t-SNE map of a model's features. The source's points come first."""

    points: tuple[tuple[float, ...], ...]
    source_count: int
    labels: tuple[int, ...]


@dataclass(frozen=True)
class ModelSummary:
    facts: Facts
    map: FeatureMap
    target: Score | None  # From the labels that came with the target, if any did.
    estimate: Estimate | None = None
    measured: Measurement | None = None


@dataclass(frozen=True)
class Member:
    """One of the committee's candidates."""

    name: str
    agreement: float | None  # The share of the target on which it gives their combined class.
    weight: float | None = None  # In that answer. Format 2 recorded none.


@dataclass(frozen=True)
class SourceUse:
    """How useful one of several sources was."""

    name: str
    examples: int
    usefulness: float


@dataclass(frozen=True)
class Operating:
    """The class that matters most, and how each model finds it."""

    positive: int
    recall: float | None  # That was asked for.
    thresholds: tuple[float | None, ...]  # By model, as are the curves.
    curves: tuple[tuple[tuple[float, ...], ...], ...]  # The recalls, and the precisions at them.
    is_on_target: bool  # Or else the curves are of held-out source examples.


@dataclass(frozen=True)
class Example:
    """A target example, as the report shows it."""

    input: str  # As in predictions.csv.
    label: int  # The kept model's answer.
    confidence: float
    thumbnail: str | None = None  # A PNG in base64.
    values: tuple[str, ...] = ()  # In the columns `Summary.value_names`.
    row: int | None = None  # Its place in the task's target. Format 1 recorded none.
    fingerprint: str | None = None  # Of one that is to be labelled, as in to_label.csv.


@dataclass(frozen=True)
class LeftOut:
    """How many target examples no score counts, by cause."""

    unlabelled: int = 0
    other_class: int = 0
    given: int = 0  # Their labels were given for training.
    checked: int = 0  # Their labels helped to choose the model.

    @classmethod
    def count(cls, labels: np.ndarray, has_label: np.ndarray, is_given: np.ndarray) -> Self:
        """`labels` has -1 for an example without a label, and for one of another class."""
        return cls(
            unlabelled=int(np.sum(~has_label & ~is_given)),
            other_class=int(np.sum(has_label & (labels < 0) & ~is_given)),
            given=int(is_given.sum()),
        )

    @property
    def total(self) -> int:
        return self.unlabelled + self.other_class + self.given + self.checked


@dataclass(frozen=True)
class Adaptation:
    """What `artn adapt` knows beyond what `artn train` does."""

    advised: Choice  # By the evidence.
    choice: Choice  # The same, unless --keep overrode it.
    round: int = 0
    given_labels: int = 0
    shares_given: bool = False
    strangers: int = 0  # Novel examples that were set aside. Stored files fix this name.
    labels_unknown: bool = False
    opinions: tuple[Member, ...] = ()
    sources: tuple[SourceUse, ...] = ()
    moved: tuple[Move, ...] = ()
    to_label: tuple[Example, ...] = ()
    to_check: tuple[Example, ...] = ()  # Those of the random sample that have no label yet.
    unsampled: int = 0  # Target examples that could still join that sample.
    could_use_names: bool = False  # These are photographs, and the backbone knows no words.
    operating: Operating | None = None
    rival: float | None = None  # Gradient boosting's accuracy on held-out source rows.


@dataclass(frozen=True)
class Summary:
    classes: tuple[str, ...]
    before: ModelSummary
    after: ModelSummary
    compared: bool  # Whether `before` is a source-only model, and not an untrained one.
    agreement: float  # Of the two, on the target.
    source_shares: tuple[float, ...]
    confusion: tuple[Cell, ...]  # The kept model's.
    uncertain: tuple[Example, ...]
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    left_out: LeftOut = LeftOut()
    value_names: tuple[str, ...] = ()
    adaptation: Adaptation | None = None
    translations: str | None = None  # A PNG in base64, from a method that translates images.

    @property
    def kept(self) -> ModelSummary:
        if self.adaptation and self.adaptation.choice.kept == SOURCE_ONLY:
            return self.before
        return self.after

    @property
    def models(self) -> list[ModelSummary]:
        """Those that are worth showing side by side."""
        if self.compared and self.before.facts.method != self.after.facts.method:
            return [self.before, self.after]
        return [self.after]


@dataclass(frozen=True)
class NumberModel:
    method: str
    source: NumberScore | None  # On held-out examples.
    target: NumberScore | None  # From the labels that came with the target, if any did.
    measured: NumberScore | None  # On the checks.
    interval_is_from_target: bool


@dataclass(frozen=True)
class NumberSummary:
    """`Summary`, for a model that predicts a number."""

    name: str  # Of that number.
    models: tuple[NumberModel, ...]  # The source-only one, and any adapted one.
    adaptation: Adaptation
    plotted: str  # Which examples `points` are of.
    points: tuple[tuple[float, ...], ...]  # A true and a predicted value.
    skipped: int = 0  # Examples of the random sample that were passed over.
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    left_out: LeftOut = LeftOut()
    value_names: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # It has none, so its labels are typed.

    @property
    def kept(self) -> NumberModel:
        return self.models[0 if self.adaptation.choice.kept == SOURCE_ONLY else -1]


AnySummary: TypeAlias = Summary | NumberSummary
