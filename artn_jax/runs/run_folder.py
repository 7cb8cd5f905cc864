"""Claims a run folder, and refuses one that another process or another config is using."""

import contextlib
import importlib.metadata
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
from etils import epath

from artn_jax import files
from artn_jax.errors import ArtnError, raise_unless_damage, some_of
from artn_jax.runs.fingerprint import Fingerprint
from artn_jax.runs.settings import (
    EXECUTION_KEYS,
    Keys,
    Settings,
    flatten,
    given_keys,
    origin_of,
    to_flat,
    to_tree,
    update,
    with_defaults,
)
from artn_jax.training import hosts

BASELINE = "source_only"  # The subfolder of the run that a method is compared with.

_PACKAGES = ("artn_jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
_OUTPUTS = (
    *("checkpoints", "tensorboard", "metrics.jsonl", "results.json", "analysis.json"),
    *("model", "adapted_model", BASELINE, "rounds"),
    *("predictions.csv", "to_label.csv", "to_check.csv", "report.html"),
    *("checks.json", "reading.json", "probabilities.npy"),
)
# These say which run is meant, so another value is never just a retuned default.
_IDENTITY_KEYS = frozenset(
    {"method", "seed", "data.benchmark", "data.source", "data.target", "data.evaluate_on"}
)

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def claimed(folder: epath.Path, settings: Settings) -> Iterator[Settings]:
    """Has the leader hold a folder that is new, or that the same command started.

    It yields the settings to go on with. Where a default has changed since, the stored one stands.
    """
    with contextlib.ExitStack() as stack:

        def claim() -> Settings:
            if hosts.is_leader():
                if not (folder / "config.json").exists():
                    check_settings(folder, settings)  # A refused folder should get no lock file.
                stack.enter_context(_locked(folder))
            continued = _continued(folder, settings)
            if hosts.is_leader():
                check_settings(folder, continued)
            return continued

        yield hosts.leader_first(claim)


def stored_defaults(folder: epath.Path) -> Keys:
    """The keys that a started run took from defaults. Format 1 does not say, so it gives all."""
    if not (folder / "config.json").exists():
        return {}
    given = _read_config(folder).given
    flat = to_flat(read_settings(folder))
    return {key: flat[key] for key in flat if key not in {*given, *EXECUTION_KEYS, "seed"}}


def _continued(folder: epath.Path, settings: Settings) -> Settings:
    if not (folder / "config.json").exists():
        return settings
    if _read_config(folder).preset not in (None, origin_of(settings).preset):
        return settings
    given, new = given_keys(settings) | _IDENTITY_KEYS, to_flat(settings)
    old = {
        key: value
        for key, value in stored_defaults(folder).items()
        if key not in given and value != new[key]
    }
    same_run = to_flat(read_settings(folder)) | {key: new[key] for key in EXECUTION_KEYS}
    if not old or new | old != same_run:
        return settings
    if hosts.is_leader():
        kept = some_of([f"{key}={value}" for key, value in old.items()], 4)
        logger.info(f"Going on with the settings that {folder} was started with: {kept}.")
    return with_defaults(settings, old)


@contextlib.contextmanager
def _locked(folder: epath.Path) -> Iterator[None]:
    """Holds a local folder. The system frees the lock however the process ends."""
    if files.is_remote(folder):
        yield  # Buckets have no locks.
        return
    if Path(folder).is_file():
        raise ArtnError(f"{folder} is a file. Give a folder as --workdir.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(Path(folder, ".lock"), timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ArtnError(
            f"Another process is using {folder}. Wait for it, or choose another --workdir."
        ) from None
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class _Config:
    """The content of `config.json`. Format 1 has only the first two."""

    keys: Keys
    data_digest: str
    preset: str | None
    given: list[str]
    own_parts: list[str]
    own_code: Fingerprint | None  # Of a run with own parts. Earlier releases stored none.


def _read_config(folder: epath.Path) -> _Config:
    path = folder / "config.json"
    stored = files.read_json(path)
    try:
        return _Config(
            flatten(stored["config"]),
            stored["data_digest"],
            stored.get("preset"),
            list(stored.get("given", [])),
            list(stored.get("own_parts", [])),
            Fingerprint(**stored["own_code"]) if stored.get("own_code") else None,
        )
    except (KeyError, AttributeError, TypeError) as error:
        raise ArtnError(f"{path} is damaged. Restore it, or use another folder.") from error


def read_settings(folder: epath.Path) -> Settings:
    """A run's settings. Keys added since it was written take their defaults."""
    keys = _read_config(folder).keys
    try:
        return update(Settings(), keys)
    except ArtnError as error:
        raise ArtnError(f"{folder / 'config.json'}: {error}") from error


def is_finished(folder: epath.Path) -> bool:
    return (folder / "results.json").exists()


def check_settings(folder: epath.Path, settings: Settings) -> None:
    """Refuses a folder that holds another run, or files that a run would overwrite."""
    if not (folder / "config.json").exists():
        if taken := [name for name in _OUTPUTS if (folder / name).exists()]:
            raise ArtnError(
                f"{folder} holds {some_of(taken)} but no config.json. Choose another --workdir."
            )
        return
    old, new = to_flat(read_settings(folder)), to_flat(settings)
    changed = [
        f"{key} was {old[key]!r}, now {value!r}"
        for key, value in new.items()
        if value != old[key] and key not in EXECUTION_KEYS
    ]
    if changed:
        raise ArtnError(
            f"{folder} holds a run with a different config ({some_of(changed, 3)}). "
            "Repeat the old command to resume it, or choose another --workdir."
        )


def record(
    folder: epath.Path,
    settings: Settings,
    data_digest: str,
    own_parts: Sequence[str] = (),
    own_code: Fingerprint | None = None,
) -> None:
    """Writes `config.json`, or checks that the one there describes this run."""
    if (folder / "config.json").exists():
        check_settings(folder, settings)
        check_contents(folder, data_digest, own_parts, own_code)
        return
    content = {
        "config": to_tree(settings),
        "preset": origin_of(settings).preset,
        "given": sorted(given_keys(settings)),
        "own_parts": list(own_parts),
        "own_code": own_code._asdict() if own_code else None,
        "data_digest": data_digest,
        "versions": {name: _version(name) for name in _PACKAGES},
    }
    files.write_json(folder / "config.json", content)


def check_contents(
    folder: epath.Path, data_digest: str, own_parts: Sequence[str], own_code: Fingerprint | None
) -> None:
    """Refuses other data than the run was started with, or other code of the user's."""
    stored = _read_config(folder)
    if stored.own_parts != list(own_parts):
        then, now = (some_of(parts) or "none" for parts in (stored.own_parts, own_parts))
        raise ArtnError(
            f"{folder} was started with other parts of your own (then: {then}; now: {now}). "
            "Give the same method= and extractor= in Python, or choose another folder."
        )
    if stored.data_digest != data_digest:
        cause = f"The data has changed since {folder} was started"
        if files.format_version(folder / "config.json") < 3:
            cause += ", or the earlier version that started it ran on another kind of processor"
        raise ArtnError(f"{cause}. Choose another --workdir.")
    if stored.own_code and own_code and stored.own_code.step != own_code.step:
        if stored.own_code.libraries == own_code.libraries:
            raise ArtnError(
                f"Your own code computes something else than when {folder} was started "
                f"({some_of(own_parts)}). Undo that change, or choose another folder."
            )
        logger.warning(
            f"{folder} was started with another version of artn_jax or JAX, so a change to your "
            "own code would go unnoticed. If you have changed it, choose another folder."
        )


def read_metrics(folder: epath.Path) -> list[dict[str, float]]:
    path = folder / "metrics.jsonl"
    if not path.exists():
        return []
    try:
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        return [{**row, "step": int(row["step"])} for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        raise_unless_damage(error)
        raise ArtnError(
            f"{path} is cut off or damaged. Delete it, which loses only the training curves."
        ) from error


def _version(package: str) -> str | None:
    found = next(iter(importlib.metadata.distributions(name=package)), None)
    return found.version if found else None
