"""Every config key with its type and default, and which of them a user has set."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from artn_jax.data.augment import Augmentation
from artn_jax.data.benchmarks.tasks import DataSettings
from artn_jax.errors import check_choice
from artn_jax.methods.objective import Objective
from artn_jax.methods.table import METHODS
from artn_jax.models.network import Architecture
from artn_jax.runs import key_checks
from artn_jax.training.optimizer import Optimization

Keys = dict[str, Any]  # Values by dotted key, such as "model.hidden".

# These change where or how a run executes, not what it computes, so a resumed run may alter them.
EXECUTION_KEYS = frozenset(
    {"checkpoint_every", "log_every", "evaluations", "steps_per_call", "parallel", "compare"}
    | {"data.dir", "profile_steps"}
)

_OF_THE_METHOD = Objective()  # Stands for the defaults of whichever method is named.


@dataclass(frozen=True)
class Origin:
    """Tells a user's choices from defaults, which may be retuned in a later version."""

    preset: str
    defaults: Mapping[str, Any]  # Every key, as it was before the user set any.
    given: frozenset[str] = frozenset()  # Keys that the user set, even if to their default.


@dataclass(frozen=True)
class Settings:
    """Everything that decides a run, apart from its data.

    Example:
        >>> settings = Settings(method="artn", steps=500).with_keys({"model.hidden": (64,)})
        >>> settings.objective.cosine, settings.model.hidden
        (0.2, (64,))
    """

    method: str = "source_only"  # The method's name. It also chooses the defaults of `objective.*`.
    seed: int = 0  # The seed of the first weights, the batches, the augmentation and dropout.
    steps: int = 1000  # How many steps are trained.
    batch_size: int = 64  # Examples of each domain in a step, over all devices.
    checkpoint_every: int = 1000  # Steps between checkpoints.
    log_every: int = 50  # Steps between lines of the logs.
    evaluations: int = 5  # How often accuracy is logged on the way. It decides nothing.
    # Steps in one call to the device. 0 means 1 on a CPU or for streamed data, else `log_every`.
    steps_per_call: int = 0
    profile_steps: int = 0  # How many steps a profiler trace in `tensorboard/` covers.
    parallel: str = "jit"  # How a batch is shared among devices.
    compare: bool = False  # Also train a source-only model, and show both accuracies.
    data: DataSettings = DataSettings()
    model: Architecture = Architecture()
    objective: Objective = _OF_THE_METHOD
    optimizer: Optimization = Optimization()
    augment: Augmentation = Augmentation()
    origin: Origin | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.objective is _OF_THE_METHOD:
            check_choice("method", self.method, METHODS)
            object.__setattr__(self, "objective", METHODS[self.method].keys)

    def with_keys(self, keys: Mapping[str, Any]) -> "Settings":
        """A copy with some dotted keys changed and checked. A new method brings its objective."""
        settings = with_method(self, keys.get("method", self.method))
        origin = origin_of(settings)
        origin = replace(origin, given=origin.given | set(keys))
        return replace(update(settings, keys), origin=origin)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Keys:
    """Nested keys as dotted ones. Lists, which JSON makes of tuples, become tuples again."""
    flat: Keys = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = tuple(value) if isinstance(value, list) else value
    return flat


def to_tree(settings: Settings) -> dict[str, Any]:
    """The config keys, nested as in `config.json`."""
    tree = dataclasses.asdict(replace(settings, origin=None))
    del tree["origin"]
    return tree


def to_flat(settings: Settings) -> Keys:
    return flatten(to_tree(settings))


def update(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Settings with dotted keys changed and checked. Text is parsed as the key's type."""
    flat = checked_keys(to_flat(settings) | dict(changes))
    key_checks.check_ranges(flat)
    values = {key: value for key, value in flat.items() if "." not in key}
    for name in ("data", "model", "objective", "optimizer", "augment"):
        group = getattr(settings, name)
        values[name] = type(group)(**{key: flat[f"{name}.{key}"] for key in vars(group)})
    return Settings(**values, origin=settings.origin)


def checked_keys(keys: Mapping[str, Any]) -> Keys:
    """Dotted keys with values of their own types. An unknown key or choice is refused."""
    defaults = to_flat(Settings())
    checked = {}
    for key, value in keys.items():
        check_choice("config key", key, defaults)
        checked[key] = key_checks.convert(key, value, type(defaults[key]))
    return checked


def origin_of(settings: Settings) -> Origin:
    """Settings that come from no preset have the library's defaults behind them."""
    return settings.origin or Origin("", to_flat(Settings(method=settings.method)))


def given_keys(settings: Settings) -> set[str]:
    """The keys that the user set, in whichever way."""
    origin = origin_of(settings)
    changed = {key for key, value in to_flat(settings).items() if value != origin.defaults[key]}
    return changed | origin.given


def with_defaults(settings: Settings, keys: Mapping[str, Any]) -> Settings:
    """Changes keys on the library's behalf. Those that the user has set stay as they are."""
    origin, given = origin_of(settings), given_keys(settings)
    keys = checked_keys({key: value for key, value in keys.items() if key not in given})
    origin = replace(origin, defaults={**origin.defaults, **keys})
    return replace(update(settings, keys), origin=origin)


def with_batch_for(settings: Settings, devices: int) -> Settings:
    """Rounds a default batch up, so that it divides among the devices. A user's own stays."""
    return with_defaults(
        settings, {"batch_size": math.ceil(settings.batch_size / devices) * devices}
    )


def as_preset(settings: Settings, name: str) -> Settings:
    """The same settings, all counted as defaults. The user's keys then go to `with_keys`."""
    return replace(settings, origin=Origin(name, to_flat(settings)))


def with_method(settings: Settings, name: str) -> Settings:
    """Another method, with its own objective apart from the keys that the user has set."""
    if name == settings.method:
        return settings
    theirs = to_flat(Settings(method=name))
    objective = {key: value for key, value in theirs.items() if key.startswith("objective.")}
    return replace(with_defaults(settings, objective), method=name)


def baseline_of(settings: Settings) -> Settings:
    """Source only, with the same network, augmentation and budget."""
    objective = replace(METHODS["source_only"].keys, smoothing=settings.objective.smoothing)
    baseline = replace(settings, method="source_only", objective=objective)
    given = {key for key in given_keys(settings) if not key.startswith(("objective.", "method"))}
    origin = Origin(origin_of(settings).preset, to_flat(baseline), frozenset(given))
    return replace(baseline, origin=origin)
