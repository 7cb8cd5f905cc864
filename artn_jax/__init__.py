"""Unsupervised domain adaptation in JAX and Flax. The names below are the public interface."""

import importlib
from typing import Any

# Imported on first use, so that the command line starts at once and the step needs only JAX.
_HOMES = {
    "ArtnError": "errors",
    "DomainAdaptationClassifier": "estimator",
    "load_settings": "config",
    "make_config": "config",
    "load_task": "runs.run",
    "train": "runs.run",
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
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'artn_jax' has no attribute '{name}'")
    return getattr(importlib.import_module(f"artn_jax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
