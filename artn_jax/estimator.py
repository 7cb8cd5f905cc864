"""The scikit-learn interface: `artn adapt` for arrays and data frames."""

import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from artn_jax import files
from artn_jax.adapt import pipeline
from artn_jax.adapt.plan import make_plan
from artn_jax.data.readers import own
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.runs import run_folder

_FITTED = ("adapted_", "verdict_", "n_features_in_")


class DomainAdaptationClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns from labelled `X` and unlabelled `X_target`, and predicts for the target domain.

    Like `artn adapt`, it keeps a source-only model if the evidence is against the adapted one.

    Args:
        method: One of the library's methods.
        steps: The training budget, or None to choose it from the data.
        random_state: The seed.
        config: Other dotted config keys, such as `{"model.hidden": (256,)}`.

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        adapted_: Whether the adapted model was kept.
        verdict_: Why, in a sentence.
    """

    # So that a Pipeline with `transform_input=["X_target"]` passes it on, transformed.
    __metadata_request__fit = {"X_target": True}

    def __init__(
        self,
        method: str = "joint_plus",
        steps: int | None = None,
        random_state: int | None = 0,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.steps = steps
        self.random_state = random_state
        self.config = config

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Without `X_target`, there is nothing to adapt to, and the model is source-only."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        source = _collection("X", X)
        if len(y) != len(source.labels):
            raise ArtnError(f"X has {len(source.labels)} rows and y {len(y)}. Make them match.")
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ArtnError(f"y has only one class, '{classes[0]}'. It needs at least two.")
        target = source if X_target is None else _collection("X_target", X_target)
        source = replace(source, labels=list(map(str, numbers)), labels_given=True)
        keys = {"method": self.method, "seed": self.random_state or 0, **(self.config or {})}
        keys |= {} if self.steps is None else {"steps": self.steps}
        keys |= {"method": "source_only"} if X_target is None else {}
        plan = make_plan(source, target, None, keys)
        with tempfile.TemporaryDirectory() as scratch:
            folder = files.resolve(scratch)
            with run_folder.claimed(folder, plan.settings):
                outcome = pipeline.adapt(plan, folder, quiet=True)
        for text in outcome.verdict.warnings if X_target is not None else ():
            warnings.warn(text, stacklevel=2)
        self.adapted_, self.verdict_ = outcome.verdict.keep_adapted, outcome.verdict.reason
        self.n_features_in_ = np.shape(X)[1]
        preprocessing = outcome.kept.model.preprocessing | {"label": None}
        self.classes_ = classes
        self.model_ = replace(
            outcome.kept.model, classes=tuple(classes.tolist()), preprocessing=preprocessing
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        numbers = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[numbers])

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._run(X)[1]

    def transform(self, X: Any) -> np.ndarray:
        """The features that the classifier sees."""
        return self._run(X)[0]

    def save(self, folder: files.PathLike) -> None:
        """Writes a `model/` folder that `load`, `artn predict` and `artn export` open."""
        check_is_fitted(self)
        self.model_.save(files.resolve(folder) / "model")
        fitted = {name: getattr(self, name) for name in _FITTED if hasattr(self, name)}
        content = {"parameters": self.get_params(), "fitted": fitted}
        files.write_json(files.resolve(folder) / "estimator.json", content)

    @classmethod
    def load(cls, folder: files.PathLike) -> Self:
        """Opens what `save` wrote, or a run of `artn adapt` on tables."""
        model, path = Model.load(folder), files.resolve(folder) / "estimator.json"
        saved = files.read_json(path) if path.exists() else {"parameters": {}, "fitted": {}}
        estimator = cls(**saved["parameters"])
        estimator.model_, estimator.classes_ = model, np.array(model.classes)
        for name in set(_FITTED) & set(saved["fitted"]):
            setattr(estimator, name, saved["fitted"][name])
        return estimator

    def _run(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        preprocessing = self.model_.preprocessing
        if preprocessing["kind"] == "vectors" and isinstance(X, pd.DataFrame):
            X = X.to_numpy()
        return self.model_.run(self.model_.preprocessor.inputs(_collection("X", X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _collection(name: str, X: Any) -> own.Collection:
    if isinstance(X, pd.DataFrame):
        if all(isinstance(column, str) for column in X.columns):
            return own.from_memory(name, X)
        X = X.to_numpy()
    X = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan", input_name=name)
    return own.from_memory(name, X)
