"""`estimator.json`: an estimator's parameters, and what it learned besides its model."""

import json
from typing import Any, TypeVar

import flax.linen as nn
import numpy as np
from etils import epath
from sklearn.base import BaseEstimator

from artn_jax import files
from artn_jax.analysis.records import ADAPTED
from artn_jax.errors import ArtnError, raise_unless_damage
from artn_jax.inference.model import Model

Estimator = TypeVar("Estimator", bound=BaseEstimator)

_NAME = "estimator.json"
_ARRAYS = {"feature_names_in_": object, "to_label_": int}
_PLAIN = (
    *("adapted_", "verdict_", "verdict_name_", "estimated_accuracy_"),
    *("candidates_", "warnings_", "notes_", "n_features_in_"),
)
_BY_CLASS = ("class_weight", "target_shares")  # Saved as pairs, since JSON's keys are only text.


def save(estimator: Any, folder: epath.Path, overwrite: bool) -> None:
    """A user's code is never saved: a `Method` leaves its name, and a module nothing."""
    if (folder / "model.json").exists():  # It would hide the one that is written below it.
        raise ArtnError(f"{folder} is a model's own folder. Save to another one.")
    if (folder / "config.json").exists() and not overwrite:
        raise ArtnError(
            f"{folder} holds a run, whose model this would replace. Save to another folder, or "
            "pass overwrite=True."
        )
    parameters = estimator.get_params(deep=False)
    del parameters["extractor"]
    parameters["method"] = getattr(estimator.method, "name", estimator.method)
    if isinstance(estimator.random_state, np.random.RandomState):
        parameters["random_state"] = None
    for name in _BY_CLASS:
        if isinstance(parameters.get(name), dict):
            parameters[name] = list(parameters[name].items())
    names = [name for name in (*_PLAIN, *_ARRAYS) if hasattr(estimator, name)]
    content = {
        "parameters": parameters,
        "fitted": {name: getattr(estimator, name) for name in names},
    }
    plain = json.loads(json.dumps(content, default=lambda value: value.tolist()))
    estimator.model_.save(folder / "model")
    files.write_json(folder / _NAME, plain)


def restore(
    estimator: Estimator, folder: epath.Path, model: Model, extractor: nn.Module | None
) -> Estimator:
    """Fills a new estimator from a folder that `save` or `artn adapt` wrote."""
    fitted: dict[str, Any] = {"model_": model, "classes_": np.array(model.classes)}
    estimator.set_params(extractor=extractor)
    if (folder / _NAME).exists():
        saved = files.read_json(folder / _NAME)
        try:
            estimator.set_params(**_parameters(saved["parameters"]))
            fitted |= _fitted(saved["fitted"])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise_unless_damage(error)
            raise ArtnError(f"{folder / _NAME} is damaged. Save the estimator again.") from error
        fitted["classes_"] = np.sort(fitted["classes_"])
    elif (folder / "results.json").exists():
        fitted |= _from_results(files.read_json(folder / "results.json"))
    if model.output.is_number:
        del fitted["classes_"]
    vars(estimator).update(fitted)
    return estimator


def _parameters(stored: dict[str, Any]) -> dict[str, Any]:
    by_class = {
        name: dict(stored[name]) for name in _BY_CLASS if isinstance(stored.get(name), list)
    }
    return stored | by_class


def _fitted(stored: dict[str, Any]) -> dict[str, Any]:
    fitted = {name: stored[name] for name in _PLAIN if name in stored}
    return fitted | {
        name: np.array(stored[name], kind) for name, kind in _ARRAYS.items() if name in stored
    }


def _from_results(results: dict[str, Any]) -> dict[str, Any]:
    names = {
        "reason": "verdict_",
        "verdict": "verdict_name_",
        "estimated_accuracy": "estimated_accuracy_",
        "warnings": "warnings_",
    }
    fitted = {attribute: results[key] for key, attribute in names.items() if key in results}
    if "kept" in results:
        fitted["adapted_"] = results["kept"] == ADAPTED
    return fitted
