"""From `--config` and its overrides to checked settings. Only this module reads a ConfigDict."""

import inspect
import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from artn_jax.errors import ArtnError, check_choice, first_line
from artn_jax.runs.settings import Settings, as_preset, flatten, to_flat, to_tree, update

PUBLISHED = "published"  # Stands in for a method: the paper's own, with its settings as printed.
_PRESET_DIR = Path(__file__).parent / "configs"
PRESETS = tuple(sorted(path.stem for path in _PRESET_DIR.glob("[!_]*.py")))


def make_config(method: str, *changes: Mapping[str, Any]) -> ConfigDict:
    """For presets: the defaults, the method's objective, then dotted keys from left to right."""
    merged = {key: value for change in changes for key, value in change.items()}
    settings = update(Settings(method=method), merged)
    return ConfigDict(to_tree(settings))


def from_config(config: ConfigDict) -> Settings:
    return update(Settings(), flatten(config.to_dict()))


def load_settings(config: str, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Reads `PRESET[:METHOD]` or `FILE.py[:METHOD]`, and applies dotted keys on top."""
    name, _, method = config.partition(":")
    overrides = dict(overrides or {})
    # A method brings its own settings, so it cannot be changed after the preset has been read.
    method = overrides.pop("method", method)
    path = Path(name)
    if not path.is_file():
        if path.parent not in (Path(), Path("configs")):
            raise ArtnError(f"There is no config file {name}. Presets: {', '.join(PRESETS)}.")
        check_choice("preset", path.stem, PRESETS)
        path = _PRESET_DIR / f"{path.stem}.py"
    try:
        get_config = runpy.run_path(str(path))["get_config"]
        if method and not inspect.signature(get_config).parameters:
            raise ArtnError(f"get_config() in {name} takes no method. Remove ':{method}'.")
        settings = from_config(get_config(method) if method else get_config())
    except ArtnError:
        raise
    except Exception as error:
        raise ArtnError(
            f"{name} needs a get_config() that returns a ConfigDict, and it failed with "
            f"{type(error).__name__}: {first_line(error)}"
        ) from error
    # Only a preset holds defaults. A user's file and a paper's printed settings are choices.
    if path.resolve().parent == _PRESET_DIR.resolve():
        settings = as_preset(settings, path.stem)
    settings = settings.with_keys(overrides)
    return settings.with_keys(to_flat(settings)) if method.startswith(PUBLISHED) else settings


def parse_overrides(arguments: Sequence[str]) -> dict[str, str]:
    """Reads `--config.KEY=VALUE` and `--config.KEY VALUE`, and refuses anything else."""
    overrides = {}
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("--config."):
            raise ArtnError(f"Unexpected argument '{argument}'. Set keys as --config.KEY=VALUE.")
        key, equals, value = argument.removeprefix("--config.").partition("=")
        if not equals and (value := next(remaining, "--")).startswith("--"):
            raise ArtnError(f"{argument} has no value. Write {argument}=VALUE.")
        overrides[key] = value
    return overrides
