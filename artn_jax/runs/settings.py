"""Every config key with its type and default, and the checks on their values."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from artn_jax.data.augment import Augmentation
from artn_jax.data.benchmarks.tasks import BENCHMARKS, WEIGHTINGS, DataSettings
from artn_jax.data.normalize import NORMALIZATIONS
from artn_jax.errors import ArtnError, check_choice
from artn_jax.methods import objective as methods
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.network import Architecture
from artn_jax.training.devices import PARALLEL
from artn_jax.training.optimizer import OPTIMIZERS, SCHEDULES, Optimization


@dataclass(frozen=True)
class Settings:
    method: str = "source_only"
    seed: int = 0
    steps: int = 1000
    batch_size: int = 64  # For each domain, over all devices.
    checkpoint_every: int = 1000
    log_every: int = 50
    evaluations: int = 5  # How often accuracy is logged on the way. It decides nothing.
    steps_per_call: int = 0  # 0 means 1 on a CPU or for streamed data, and otherwise `log_every`.
    parallel: str = "jit"
    compare: bool = False  # Also train a source-only model, and show both accuracies.
    data: DataSettings = DataSettings()
    model: Architecture = Architecture()
    objective: methods.Objective = methods.METHODS["source_only"]
    optimizer: Optimization = Optimization()
    augment: Augmentation = Augmentation()


# These change where or how a run executes, not what it computes, so a resumed run may alter them.
EXECUTION_KEYS = frozenset(
    {"checkpoint_every", "log_every", "evaluations", "steps_per_call", "parallel", "compare"}
    | {"data.dir"}
)

_CHOICES = {
    "method": methods.METHODS,
    "parallel": PARALLEL,
    "data.benchmark": BENCHMARKS,
    "data.evaluate_on": ("test", "train"),
    "data.normalize": NORMALIZATIONS,
    "data.weighting": WEIGHTINGS,
    "model.backbone": BACKBONES,
    "model.dtype": ("auto", "float32", "bfloat16"),
    "objective.statistics": methods.STATISTICS,
    "objective.source_path": methods.SOURCE_PATHS,
    "objective.product": methods.PRODUCTS,
    "objective.discrepancy": ("none", *methods.DISCREPANCIES),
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
    "objective.smoothing",
    "optimizer.momentum",
)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested keys as dotted ones. Lists, which JSON makes of tuples, become tuples again."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = tuple(value) if isinstance(value, list) else value
    return flat


def to_flat(settings: Settings) -> dict[str, Any]:
    return flatten(dataclasses.asdict(settings))


def update(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Settings with dotted keys changed and checked. Text is parsed as the key's type."""
    flat = to_flat(settings)
    defaults = to_flat(Settings())
    for key, value in changes.items():
        check_choice("config key", key, flat)
        flat[key] = _convert(key, value, type(defaults[key]))
    _check(flat)
    values = {key: value for key, value in flat.items() if "." not in key}
    for name, group in vars(settings).items():
        if dataclasses.is_dataclass(group) and not isinstance(group, type):
            values[name] = type(group)(**{key: flat[f"{name}.{key}"] for key in vars(group)})
    return Settings(**values)


def checked_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted keys with values of their own types. An unknown key or choice is refused."""
    defaults = to_flat(Settings())
    checked = {}
    for key, value in keys.items():
        check_choice("config key", key, defaults)
        checked[key] = _convert(key, value, type(defaults[key]))
        if key in _CHOICES:
            check_choice(key, checked[key], _CHOICES[key])
    return checked


def baseline_of(settings: Settings) -> Settings:
    """Source only, with the same network, augmentation and budget."""
    objective = dataclasses.replace(
        methods.METHODS["source_only"], smoothing=settings.objective.smoothing
    )
    return dataclasses.replace(settings, method="source_only", objective=objective)


def _convert(key: str, value: Any, kind: type) -> Any:
    text = str(value).strip()
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        if kind is tuple:
            return tuple(int(part) for part in text.strip("()[]").split(",") if part.strip())
        return str(value) if kind is str else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", tuple: "widths such as 256,128", int: "a whole number"}
        raise ArtnError(f"{key} needs {wanted.get(kind, 'a number')}, not '{value}'.") from None


def _check(flat: dict[str, Any]) -> None:
    for key, choices in _CHOICES.items():
        check_choice(key, flat[key], choices)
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
    linear = not flat["model.hidden"] and (
        flat["model.backbone"] == "mlp" or flat["model.frozen_stages"] < 0
    )
    aligns = flat["objective.domain"] or flat["objective.discrepancy"] != "none"
    if linear and (aligns or flat["objective.source_path"] != "shared"):
        raise ArtnError(f"{flat['method']} needs a layer to adapt. Give model.hidden a width.")
