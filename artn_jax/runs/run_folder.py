"""Claims a run folder, and refuses one that another process or another config is using."""

import contextlib
import dataclasses
import importlib.metadata
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from etils import epath

from artn_jax import files
from artn_jax.errors import ArtnError, some_of
from artn_jax.runs.settings import EXECUTION_KEYS, Settings, flatten, to_flat, update
from artn_jax.training import hosts

BASELINE = "source_only"  # The subfolder of the run that a method is compared with.

_PACKAGES = ("artn_jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")
_OUTPUTS = ("checkpoints", "model", "results.json", "metrics.jsonl", "predictions.csv")


@contextlib.contextmanager
def claimed(folder: epath.Path, settings: Settings) -> Iterator[None]:
    """Has the leader hold a folder that is new, or was started with these settings."""
    with contextlib.ExitStack() as stack:

        def claim() -> None:
            if hosts.is_leader():
                stack.enter_context(_locked(folder))
                check_settings(folder, settings)

        hosts.leader_first(claim)
        yield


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


def read_settings(folder: epath.Path) -> Settings:
    """A run's settings. Keys added since it was written take their defaults."""
    return update(Settings(), flatten(files.read_json(folder / "config.json")["config"]))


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


def record(folder: epath.Path, settings: Settings, data_digest: str) -> None:
    """Writes `config.json`, or checks that the one there describes this run."""
    check_settings(folder, settings)
    path = folder / "config.json"
    if not path.exists():
        versions = {name: _version(name) for name in _PACKAGES}
        content = {"config": dataclasses.asdict(settings), "data_digest": data_digest}
        files.write_json(path, content | {"versions": versions})
    elif files.read_json(path)["data_digest"] != data_digest:
        raise ArtnError(
            f"The data has changed since {folder} was started. Choose another --workdir."
        )


def read_metrics(folder: epath.Path) -> list[dict[str, Any]]:
    path = folder / "metrics.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def _version(package: str) -> str | None:
    found = next(iter(importlib.metadata.distributions(name=package)), None)
    return found.version if found else None
