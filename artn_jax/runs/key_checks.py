"""The values that each config key may take."""

import math
from collections.abc import Mapping
from typing import Any

from artn_jax.data.benchmarks.tasks import BENCHMARKS, WEIGHTINGS
from artn_jax.data.normalize import NORMALIZATIONS
from artn_jax.errors import ArtnError, check_choice
from artn_jax.methods import objective
from artn_jax.methods.discrepancy import DISCREPANCIES
from artn_jax.methods.table import METHODS
from artn_jax.models.backbones import BACKBONES
from artn_jax.training.devices import PARALLEL
from artn_jax.training.optimizer import OPTIMIZERS, SCHEDULES

CHOICES = {
    "method": METHODS,
    "parallel": PARALLEL,
    "data.benchmark": BENCHMARKS,
    "data.evaluate_on": ("test", "train"),
    "data.normalize": NORMALIZATIONS,
    "data.weighting": WEIGHTINGS,
    "model.backbone": BACKBONES,
    "model.dtype": ("auto", "float32", "bfloat16"),
    "objective.statistics": objective.STATISTICS,
    "objective.source_path": objective.SOURCE_PATHS,
    "objective.product": objective.PRODUCTS,
    "objective.discrepancy": ("none", *DISCREPANCIES),
    "optimizer.name": OPTIMIZERS,
    "optimizer.schedule": SCHEDULES,
}
_LEAST = {"model.frozen_stages": -1} | dict.fromkeys(
    ("steps", "batch_size", "checkpoint_every", "log_every", "data.size"), 1
)
_BELOW_ONE = (
    "model.dropout",
    "augment.dropout",
    "objective.pretrain",
    "objective.release",
    "objective.refine",
    "objective.average",
    "objective.threshold",
    "objective.smoothing",
    "optimizer.momentum",
)


def convert(key: str, value: Any, kind: type) -> Any:
    """A value as its key's type. It may be text from a command line."""
    if kind is str:
        if key in CHOICES:
            check_choice(key, str(value), CHOICES[key])
        return str(value)
    text = str(value).strip()
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if kind is tuple:
            return tuple(int(part) for part in text.strip("()[]").split(",") if part.strip())
        return kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", tuple: "widths such as 256,128", int: "a whole number"}
        raise ArtnError(f"{key} needs {wanted.get(kind, 'a number')}, not '{value}'.") from None


def check_ranges(flat: Mapping[str, Any]) -> None:
    """`flat` holds every key."""
    for key, value in flat.items():
        least = _LEAST.get(key, 0)
        if type(value) in (int, float) and not least <= value < math.inf:
            raise ArtnError(f"{key} must be a finite number of at least {least}, not {value}.")
        if type(value) is int and value >= 2**31:
            raise ArtnError(f"{key} must be below {2**31:,}, not {value}.")
        if isinstance(value, tuple) and min(value, default=1) < 1:
            raise ArtnError(f"{key} must hold widths of at least 1, not {value}.")
    for key in _BELOW_ONE:
        if flat[key] >= 1:
            raise ArtnError(f"{key} must be below 1, not {flat[key]}.")
    if flat["data.channels"] not in (1, 3):
        raise ArtnError(f"data.channels must be 1 or 3, not {flat['data.channels']}.")
    if flat["objective.statistics"] == "pooled" and flat["objective.source_path"] != "shared":
        raise ArtnError("objective.statistics=pooled needs objective.source_path=shared.")
    if flat["data.crop"] and not 0.25 <= flat["data.crop"] <= 1:
        raise ArtnError(f"data.crop must be from 0.25 to 1, not {flat['data.crop']}.")
    if not flat["objective.temperature"]:
        raise ArtnError("objective.temperature must be above 0.")
