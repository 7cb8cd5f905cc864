"""Keeps a frozen backbone's features on disk, so that each example is embedded once."""

import sqlite3
from collections.abc import Iterable
from typing import Self

import numpy as np

from artn_jax import files


class FeatureCache:
    """One backbone's features, by a digest of each example."""

    def __init__(self, name: str) -> None:
        folder = files.cache_dir() / "features"
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(folder / f"{name}.sqlite", timeout=60)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """The features of those keys that are known."""
        found = {}
        for key in keys:
            query = self._database.execute("SELECT value FROM features WHERE key = ?", [key])
            if row := query.fetchone():
                found[key] = np.frombuffer(row[0], np.float32)
        return found

    def put(self, features: dict[str, np.ndarray]) -> None:
        """Commits at once, so that an interrupted run loses nothing."""
        entries = [(key, value.tobytes()) for key, value in features.items()]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", entries)
