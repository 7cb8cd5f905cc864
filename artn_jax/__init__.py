"""Unsupervised domain adaptation in JAX and Flax. The names below are the public interface."""

import importlib
from typing import Any

# Imported on first use, so that the command line starts at once and the step needs only JAX.
_HOMES = {
    "ArtnError": "errors",
    "DomainAdaptationClassifier": "estimator",
    "load_settings": "config",
    "make_config": "config",
    "load_task": "training.run",
    "train": "training.run",
    "command": "cli",
    "Model": "inference.model",
    "Architecture": "models.network",
    "Network": "models.network",
    "Mode": "models.layers",
    "reverse_gradient": "objectives.reversal",
    "reversal_schedule": "objectives.reversal",
    "classification_loss": "objectives.losses",
    "cosine_loss": "objectives.losses",
    "domain_loss": "objectives.losses",
    "entropy_loss": "objectives.losses",
    "kronecker_product": "objectives.losses",
    "central_moment_discrepancy": "objectives.discrepancies",
    "coral": "objectives.discrepancies",
    "gaussian_mmd": "objectives.discrepancies",
    "joint_mmd": "objectives.discrepancies",
    "linear_mmd": "objectives.discrepancies",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'artn_jax' has no attribute '{name}'")
    return getattr(importlib.import_module(f"artn_jax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
