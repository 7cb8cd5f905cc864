"""What the estimators of a class and of a number share."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import flax.linen as nn
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, is_regressor
from sklearn.utils.validation import check_is_fitted, column_or_1d

from artn_jax import files
from artn_jax.adapt.plan import OwnParts, Plan, make_plan
from artn_jax.adapt.request import KEEP, Options
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY
from artn_jax.data.readers.meaning import columns, opening
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.model_inputs import filled
from artn_jax.data.readers.options import KINDS, Reading
from artn_jax.drift.findings import NO_PROFILE, Finding, Verdict, judge
from artn_jax.drift.profiling import Sampler
from artn_jax.errors import ArtnError, BadCell, check_choice
from artn_jax.estimator import inputs, saving
from artn_jax.estimator.messages import assumptions, in_python_terms
from artn_jax.inference.model import Model, Prediction
from artn_jax.inference.predict import predict_parts
from artn_jax.methods.method import Method
from artn_jax.methods.table import library_name


class Estimator(TransformerMixin, BaseEstimator):
    method: str | Method
    steps: int | None
    random_state: int | None
    config: Mapping[str, Any] | None
    extractor: nn.Module | None
    keep: str
    kind: str | None
    numeric: Sequence[str] | None
    model_: Model

    # So that a Pipeline with `transform_input=["X_target"]` passes it on, transformed.
    __metadata_request__fit = {"X_target": True, "y_target": True}

    def transform(self, X: Any) -> np.ndarray:
        """The features that the classifier sees."""
        return self._run(X).features

    def check(self, X: Any) -> dict[str, Any]:
        """Compares a batch with the data that the model was adapted to, as `artn check` does.

        The result has its "status", which is "ok", "shifted" or "broken", the "columns" that moved,
        the most important first, and the "findings".
        """
        data, sampler = self._read(X), Sampler(self.model_)
        data = filled(data, self.model_.preprocessor.schema())
        if self.model_.profile is None:
            warnings.warn(NO_PROFILE, stacklevel=2)
        try:
            [part] = predict_parts(self.model_, [data])
        except BadCell as error:
            return Verdict((Finding.of(error),)).as_json()
        sampler.add(part.inputs, part.prediction)
        return judge(self.model_, sampler.seen, sorted(data.unshared)).as_json()

    def save(self, folder: files.PathLike, overwrite: bool = False) -> None:
        """Writes a `model/` folder that `load`, `artn predict` and `artn export` open.

        It replaces an estimator that was saved there, but a run's model only with `overwrite`.
        """
        check_is_fitted(self)
        saving.save(self, files.resolve(folder), overwrite)

    @classmethod
    def load(cls, folder: files.PathLike, extractor: nn.Module | None = None) -> Self:
        """Opens what `save` wrote, or a run of `artn adapt`.

        An estimator that was fitted with `extractor=` needs that module again.
        """
        estimator, model = cls(), Model.load(folder, extractor)
        if model.output.is_number != is_regressor(estimator):
            other = "Regressor" if model.output.is_number else "Classifier"
            raise ArtnError(f"{folder} holds the other kind of model. Use DomainAdaptation{other}.")
        return saving.restore(estimator, files.resolve(folder), model, extractor)

    def _check_parameters(self, has_target: bool, has_target_labels: bool) -> None:
        check_choice("keep", self.keep, KEEP)
        if self.kind is not None:
            check_choice("kind", self.kind, KINDS)
        if not has_target and (has_target_labels or self.keep == ADAPTED):
            raise ArtnError("y_target and keep='adapted' need a target. Pass X_target to fit.")

    def _make_plan(
        self,
        source: inputs.Source,
        labels: list[str],
        target: Any,
        groups: Any,
        classes: tuple[str, ...] | None = None,
        class_weight: str | None = None,
    ) -> tuple[Plan, np.ndarray]:
        """The plan, and the place in `X_target` of each of its target rows."""
        method = None if isinstance(self.method, str) else self.method
        name = self.method if method is None else library_name(method) or SOURCE_ONLY
        seed = self.random_state or 0
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        keys = {"method": name, "seed": seed, **(self.config or {})}
        if self.steps is not None:
            keys["steps"] = self.steps
        reading = self._reading()
        source_data = opening.from_memory("X", source.X, labels, reading)
        if groups is not None:
            if len(groups := column_or_1d(groups)) != source.count:
                raise ArtnError(f"groups needs one value for each of the {source.count} rows of X.")
            names = np.where(pd.isna(groups), "", groups.astype(str))
            source_data = replace(source_data, groups=names[source.rows])
        target_data = opening.from_memory(
            "X_target", source.X if target is None else target, None, reading
        )
        parts = OwnParts(method, self.extractor, source.weights, classes)
        options = Options(keys, class_weight=class_weight)
        plan, unlabelled = make_plan([source_data], target_data, options, own=parts)
        self.notes_ = in_python_terms(plan.notes)
        self.warnings_ = in_python_terms([*assumptions(plan.notes), *plan.warnings])
        return plan, unlabelled.order

    def _fitted(self, X: Any) -> Self:
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                delattr(self, name)
        if not isinstance(X, list):
            self.n_features_in_ = X.shape[1]
        if (names := inputs.column_names(X)) is not None:
            self.feature_names_in_ = names
        for text in self.warnings_:
            warnings.warn(text, stacklevel=3)
        return self

    def _reading(self) -> Reading:
        numeric = (self.numeric,) if isinstance(self.numeric, str) else self.numeric
        names = () if numeric is None else tuple(numeric)
        return Reading(kind=self.kind, numeric=names, regression=is_regressor(self))

    def _read(self, X: Any) -> Collection:
        check_is_fitted(self)
        X, preprocessor = inputs.checked("X", X), self.model_.preprocessor
        if not isinstance(X, list) and X.ndim == 2 and preprocessor.kind in ("vectors", "table"):
            X = self._like_the_source(X)
        return opening.from_memory("X", X, None, self._reading())

    def _run(self, X: Any) -> Prediction:
        data, preprocessor = self._read(X), self.model_.preprocessor
        found = self.model_.predict_read(preprocessor.inputs(data))
        if data.kind == "table":
            known = [c for c in getattr(preprocessor, "columns", ()) if isinstance(c, dict)]
            for text in in_python_terms(columns.mismatches(data.content, known)):
                warnings.warn(text, stacklevel=3)
        return found

    def _like_the_source(self, X: Any) -> Any:
        """Columns are matched by name where both have names, and otherwise by position."""
        has_names = self.model_.preprocessor.kind == "table"
        if has_names and isinstance(X, pd.DataFrame):
            return X
        wanted = getattr(self, "n_features_in_", X.shape[1])
        if X.shape[1] != wanted:
            raise ArtnError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {wanted} "
                f"features as input. It has {X.shape[1]} columns: make them match the source's."
            )
        return inputs.by_position(X, getattr(self, "feature_names_in_", None))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
