"""The estimator of classes."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import flax.linen as nn
import numpy as np
from sklearn.base import ClassifierMixin

from artn_jax.adapt import pipeline
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.request import USUAL_QUESTIONS
from artn_jax.analysis.records import ADAPTED, NOT_ADAPTED
from artn_jax.errors import ArtnError, check_choice
from artn_jax.estimator import inputs
from artn_jax.estimator.base import Estimator
from artn_jax.estimator.labels import LabelNames, given_labels
from artn_jax.estimator.messages import in_python_terms
from artn_jax.inference.model import Model
from artn_jax.inference.outputs import decide
from artn_jax.methods.method import Method


class DomainAdaptationClassifier(ClassifierMixin, Estimator):
    """Learns from labelled `X` and unlabelled `X_target`, and predicts for the target domain.

    Like `artn adapt`, it keeps a source-only model unless the evidence is for the adapted one.

    Args:
        method: The name of one of the library's methods, or a `Method`.
        steps: The training budget, or None to choose it from the data.
        random_state: The seed.
        config: Other dotted config keys, such as `{"model.hidden": (256,)}`.
        extractor: A Flax module, called as `module(x, train)`, in place of the hidden layers.
        keep: "adapted" or "source_only" overrides the choice of model.
        class_weight: "balanced", or a weight for each class.
        target_shares: "same", or the target's share of some or all classes, if it is known.
        unknown: True gives examples of no class the label "unknown", or -1 if the classes are
            numbers. Any other label but False is used as it is.
        kind: "images", "table", "text" or "signal". None takes it from the data.
        numeric: Columns of a data frame to read as numbers, though they look like ids.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        adapted_: Whether the adapted model was kept.
        verdict_: Why, in words.
        verdict_name_: "likely_helped", "unsure" or "not_adapted".
        estimated_accuracy_: "low", "value" and "high" on the target, or None without one.
        candidates_: How far each of the committee's models agreed with their combined answer.
        to_label_: Row numbers of `X_target`, the one most worth labelling first.
        warnings_: The warnings that `fit` gave.
        notes_: What `fit` read, and which network it chose.
        model_: The kept `Model`.
        source_only_model_: The `Model` that was trained on the source alone.
    """

    def __init__(
        self,
        method: str | Method = "auto",
        steps: int | None = None,
        random_state: int | None = 0,
        config: Mapping[str, Any] | None = None,
        *,
        extractor: nn.Module | None = None,
        keep: str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        target_shares: str | Mapping[Any, float] | None = None,
        unknown: Any = False,
        kind: str | None = None,
        numeric: Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.steps = steps
        self.random_state = random_state
        self.config = config
        self.extractor = extractor
        self.keep = keep
        self.class_weight = class_weight
        self.target_shares = target_shares
        self.unknown = unknown
        self.kind = kind
        self.numeric = numeric

    def fit(
        self,
        X: Any,
        y: Any,
        X_target: Any = None,
        y_target: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Without `X_target`, there is nothing to adapt to, and the model is source-only.

        `y_target` holds target labels that training may use, with None or -1 for the other rows.
        `groups` names rows of `X` that belong together, and so are held out together.
        """
        self._check_parameters(X_target is not None, y_target is not None)
        X = inputs.checked("X", X)
        source = inputs.make_source(X, y, sample_weight, self.class_weight, X_target is None)
        target, given = None, {}
        if X_target is not None:
            target = inputs.like(X, inputs.checked("X_target", X_target))
        if y_target is not None:
            given = given_labels(y_target, inputs.count_rows(target), source.classes)
        labels = LabelNames(source.classes, given.values(), self.unknown)
        plan, order = self._plan(source, target, labels, groups)
        if target is None:
            self._fit_source_only(plan, labels)
        else:
            self._fit_both(plan, order, given, labels)
        self.classes_ = np.sort(
            np.array(self.model_.classes, object if source.classes.dtype == object else None)
        )
        return self._fitted(X)

    def predict(self, X: Any) -> np.ndarray:
        numbers = decide(self._run(X).probabilities, self.model_.point)
        return np.array(self.model_.classes, self.classes_.dtype)[numbers]

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._run(X).probabilities
        places = {label: place for place, label in enumerate(self.model_.classes)}
        return probabilities[:, [places[label] for label in self.classes_.tolist()]]

    def novelty(self, X: Any) -> np.ndarray:
        """How unlike every class each example is, from 0 to 1. Above 0.5, it is likely of none."""
        scores = self._run(X).novelty
        if scores is None:
            raise ArtnError("This model was saved without a novelty score. Fit it again.")
        return scores

    def _check_parameters(self, has_target: bool, has_target_labels: bool) -> None:
        super()._check_parameters(has_target, has_target_labels)
        if self.class_weight is not None and not isinstance(self.class_weight, dict):
            check_choice("class_weight", str(self.class_weight), ("balanced",))

    def _plan(
        self, source: inputs.Source, target: Any, labels: LabelNames, groups: Any
    ) -> tuple[Plan, np.ndarray]:
        """The plan, and the place in `X_target` of each of its target rows."""
        names = [labels.names[number] for number in source.numbers]
        balanced = "balanced" if self.class_weight == "balanced" else None
        return self._make_plan(source, names, target, groups, labels.names, balanced)

    def _fit_source_only(self, plan: Plan, labels: LabelNames) -> None:
        model = pipeline.without_target(plan, plan.hints(unknown=labels.has_unknown))
        self.model_ = self.source_only_model_ = _relabelled(model, labels)
        self.adapted_, self.verdict_ = False, "There was no target to adapt to."
        self.verdict_name_: str | None = NOT_ADAPTED
        self.estimated_accuracy_: dict[str, float] | None = None
        self.candidates_: dict[str, float] = {}
        self.to_label_ = np.zeros(0, int)

    def _fit_both(
        self, plan: Plan, order: np.ndarray, given: dict[int, Any], labels: LabelNames
    ) -> None:
        places = np.argsort(order)
        by_place = {int(places[row]): labels.name_of(label) for row, label in given.items()}
        shares = self.target_shares
        if isinstance(shares, Mapping):
            shares = {labels.name_of(label): share for label, share in shares.items()}
        hints = plan.hints(by_place, shares, labels.has_unknown)
        outcome = pipeline.adapt(plan, hints, self.keep)
        choice = outcome.choice
        self.model_ = _relabelled(outcome.kept.trained.model, labels)
        self.source_only_model_ = _relabelled(outcome.source_only.trained.model, labels)
        self.adapted_ = choice.kept == ADAPTED
        self.verdict_, self.verdict_name_ = choice.reason, choice.verdict
        self.estimated_accuracy_ = dataclasses.asdict(outcome.kept.estimate)
        self.candidates_ = {
            member.name: member.agreement or 0.0 for member in outcome.advice.members
        }
        self.to_label_ = order[outcome.advice.questions(USUAL_QUESTIONS)]
        self.warnings_ += in_python_terms([*hints.warnings, *outcome.warnings])


def _relabelled(model: Model, labels: LabelNames) -> Model:
    return replace(model, classes=tuple(map(labels.label_of, model.classes)))
