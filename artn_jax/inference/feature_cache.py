"""Keeps a frozen backbone's features on disk, so that each example is embedded once.

A cache that is damaged, read-only or on a full disk costs only time.
"""

import contextlib
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from artn_jax import files
from artn_jax.errors import first_line

logger = logging.getLogger(__name__)


class FeatureCache:
    """One backbone's features, by a digest of each example."""

    def __init__(self, name: str) -> None:
        self._path = files.cache_dir() / "features" / f"{name}.sqlite"
        self._database: sqlite3.Connection | None = None
        self._has_warned = False
        with self._forgiving():
            self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """The features of those keys that are known."""
        found = {}
        if database := self._database:
            with self._forgiving():
                for key in keys:
                    query = database.execute("SELECT value FROM features WHERE key = ?", [key])
                    if (row := query.fetchone()) and isinstance(row[0], bytes):
                        found[key] = np.frombuffer(row[0], np.float32, len(row[0]) // 4)
                return _intact(found)
        return {}

    def put(self, features: dict[str, np.ndarray]) -> None:
        """Commits at once, so that an interrupted run loses nothing."""
        entries = [(key, value.tobytes()) for key, value in features.items()]
        if database := self._database:
            with self._forgiving(), database:
                database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", entries)

    def _connect(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(self._path, timeout=60)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)"
        )

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        """Starts a damaged file afresh, and goes on without one that cannot be used."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._close()
            outcome = "Features are computed without it."
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTA")):
                with contextlib.suppress(sqlite3.Error, OSError):
                    self._path.unlink()
                    self._connect()
                    outcome = "It is being rebuilt."
            if not self._has_warned:
                cause = first_line(error)
                logger.warning("The cache %s cannot be used (%s). %s", self._path, cause, outcome)
            self._has_warned = True


def _intact(found: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """SQLite checks its own pages, but not the values in them."""
    sizes = Counter(map(len, found.values()))
    size = max(sizes, key=lambda size: (sizes[size], size), default=0)
    return {
        key: value
        for key, value in found.items()
        if len(value) == size and value.any() and np.isfinite(value).all()
    }
