"""The estimator of a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import flax.linen as nn
import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from artn_jax.adapt.plan import AUTO
from artn_jax.adapt.regression import pipeline
from artn_jax.adapt.request import USUAL_QUESTIONS
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY
from artn_jax.errors import ArtnError
from artn_jax.estimator import inputs
from artn_jax.estimator.base import Estimator
from artn_jax.methods.method import Method
from artn_jax.runs.settings import baseline_of


class DomainAdaptationRegressor(RegressorMixin, Estimator):
    """Learns a number from labelled `X` and unlabelled `X_target`, for the target domain.

    It is `artn adapt --regression`. The arguments are those of `DomainAdaptationClassifier`.

    Attributes:
        adapted_: Whether the adapted model was kept.
        verdict_: Why, in words.
        verdict_name_: "likely_helped", "unsure" or "not_adapted".
        to_label_: Row numbers of `X_target` that are worth labelling.
        warnings_: The warnings that `fit` gave.
        notes_: What `fit` read, and which network it chose.
        model_: The kept `Model`.
        source_only_model_: The `Model` that was trained on the source alone.
    """

    def __init__(
        self,
        method: str | Method = AUTO,
        steps: int | None = None,
        random_state: int | None = 0,
        config: Mapping[str, Any] | None = None,
        *,
        extractor: nn.Module | None = None,
        keep: str = "auto",
        kind: str | None = None,
        numeric: Sequence[str] | None = None,
    ) -> None:
        self.method = method
        self.steps = steps
        self.random_state = random_state
        self.config = config
        self.extractor = extractor
        self.keep = keep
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

        `y_target` holds target labels that training may use, with NaN or None for the other rows.
        `groups` names rows of `X` that belong together, and so are held out together.
        """
        self._check_parameters(X_target is not None, y_target is not None)
        X = inputs.checked("X", X)
        source = inputs.make_source(X, y, sample_weight, None, X_target is None, is_number=True)
        target = None if X_target is None else inputs.like(X, inputs.checked("X_target", X_target))
        labels = list(map(repr, source.classes[source.numbers].tolist()))
        plan, order = self._make_plan(source, labels, target, groups)
        if target is None:
            own = replace(plan.own, method=None)
            plan = replace(plan, settings=baseline_of(plan.settings), own=own)
        given = None if y_target is None else _given(y_target, len(order))[order]
        outcome = pipeline.adapt(plan, given, self.keep)
        self.model_, self.source_only_model_ = outcome.kept.model, outcome.models[SOURCE_ONLY]
        self.adapted_ = outcome.choice.kept == ADAPTED
        self.verdict_, self.verdict_name_ = outcome.choice.reason, outcome.choice.verdict
        self.to_label_ = order[outcome.questions(0 if target is None else USUAL_QUESTIONS)]
        return self._fitted(X)

    def predict(self, X: Any) -> np.ndarray:
        return self._run(X).probabilities[:, 0].astype(float)

    def predict_interval(self, X: Any) -> np.ndarray:
        """The low and the high end of each example's 90% interval, as `[n, 2]`.

        Without nine or more labels in `y_target`, it rests on the source's errors, and may hold far
        less often.
        """
        return self._run(X).probabilities[:, 1:].astype(float)


def _given(y_target: Any, rows: int) -> np.ndarray:
    cells = np.asarray(y_target, object).ravel()
    try:
        values = np.where(pd.isna(cells), np.nan, cells).astype(float)
    except (TypeError, ValueError):
        values = np.array([np.inf])
    if len(values) != rows or np.isinf(values).any():
        raise ArtnError(
            f"y_target needs a number, or NaN, for each of the {rows} rows of X_target."
        )
    return values
