"""Unsupervised domain adaptation in JAX and Flax. The names below are the public interface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from artn_jax.cli import command as command
    from artn_jax.config import load_settings as load_settings
    from artn_jax.config import make_config as make_config
    from artn_jax.data.task import Task as Task
    from artn_jax.errors import ArtnError as ArtnError
    from artn_jax.estimator import DomainAdaptationClassifier as DomainAdaptationClassifier
    from artn_jax.estimator import DomainAdaptationRegressor as DomainAdaptationRegressor
    from artn_jax.experiment import train as train
    from artn_jax.inference.model import Model as Model
    from artn_jax.losses.discrepancies import (
        central_moment_discrepancy as central_moment_discrepancy,
    )
    from artn_jax.losses.discrepancies import coral as coral
    from artn_jax.losses.discrepancies import gaussian_mmd as gaussian_mmd
    from artn_jax.losses.discrepancies import joint_mmd as joint_mmd
    from artn_jax.losses.discrepancies import linear_mmd as linear_mmd
    from artn_jax.losses.papers import classification_loss as classification_loss
    from artn_jax.losses.papers import cosine_loss as cosine_loss
    from artn_jax.losses.papers import domain_loss as domain_loss
    from artn_jax.losses.papers import entropy_loss as entropy_loss
    from artn_jax.losses.papers import kronecker_product as kronecker_product
    from artn_jax.losses.reversal import reversal_schedule as reversal_schedule
    from artn_jax.losses.reversal import reverse_gradient as reverse_gradient
    from artn_jax.methods.context import Context as Context
    from artn_jax.methods.method import Method as Method
    from artn_jax.methods.method import Phase as Phase
    from artn_jax.methods.method import Term as Term
    from artn_jax.methods.method import Update as Update
    from artn_jax.methods.table import get_method as get_method
    from artn_jax.models.layers import Mode as Mode
    from artn_jax.models.network import Architecture as Architecture
    from artn_jax.models.network import Network as Network
    from artn_jax.runs.preparation import load_task as load_task
    from artn_jax.runs.settings import Settings as Settings
    from artn_jax.studies.pairs.comparison import suite as suite

# Imported on first use, so that the command line starts at once and the step needs only JAX.
_HOMES = {
    "ArtnError": "errors",
    "DomainAdaptationClassifier": "estimator",
    "DomainAdaptationRegressor": "estimator",
    "load_settings": "config",
    "make_config": "config",
    "load_task": "runs.preparation",
    "train": "experiment",
    "suite": "studies.pairs.comparison",
    "Settings": "runs.settings",
    "Task": "data.task",
    "get_method": "methods.table",
    "Method": "methods.method",
    "Term": "methods.method",
    "Update": "methods.method",
    "Phase": "methods.method",
    "Context": "methods.context",
    "command": "cli",
    "Model": "inference.model",
    "Architecture": "models.network",
    "Network": "models.network",
    "Mode": "models.layers",
    "reverse_gradient": "losses.reversal",
    "reversal_schedule": "losses.reversal",
    "classification_loss": "losses.papers",
    "cosine_loss": "losses.papers",
    "domain_loss": "losses.papers",
    "entropy_loss": "losses.papers",
    "kronecker_product": "losses.papers",
    "central_moment_discrepancy": "losses.discrepancies",
    "coral": "losses.discrepancies",
    "gaussian_mmd": "losses.discrepancies",
    "joint_mmd": "losses.discrepancies",
    "linear_mmd": "losses.discrepancies",
}


def __dir__() -> list[str]:
    return list(_HOMES)


if not TYPE_CHECKING:  # A type checker goes by the imports above, and so notices a wrong name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'artn_jax' has no attribute '{name}'")
        return getattr(importlib.import_module(f"artn_jax.{_HOMES[name]}"), name)
