"""The fast path for a wholly frozen backbone: embed each image once, and cache the features."""

import functools
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from artn_jax import files
from artn_jax.data import vectors
from artn_jax.data.batches import padded_batches
from artn_jax.data.images import ImageStream
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.task import Examples, Inputs, Task
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture, Network
from artn_jax.models.pretrained import load_pretrained, weights_file


@dataclass(frozen=True)
class Embedder:
    """A frozen backbone with its weights."""

    architecture: Architecture
    normalization: str
    shape: tuple[int, ...]

    @functools.cached_property
    def variables(self) -> dict[str, Any]:
        x = np.zeros((1, *self.shape), np.float32)
        init = functools.partial(Network(self.architecture, 1).init, mode=Mode(), method="embed")
        path = weights_file(self.architecture)
        if path is None:
            return dict(jax.jit(init)(jax.random.key(0), x))
        shapes = jax.eval_shape(init, jax.random.key(0), x)
        return load_pretrained(shapes, self.architecture.backbone, path)

    def embed(self, inputs: Inputs) -> np.ndarray:
        """`[n, width]` features. An image that this backbone has seen before costs one look-up."""
        if isinstance(inputs, np.ndarray):
            keys = [files.digest([np.ascontiguousarray(x)]) for x in inputs]
        else:
            keys = [files.digest([str(inputs.form), inputs.encoded(i)]) for i in range(len(inputs))]
        with closing(self._open_cache()) as cache:
            known = "SELECT value FROM features WHERE key = ?"
            new = {k: i for i, k in enumerate(keys) if not cache.execute(known, [k]).fetchone()}
            rows = np.array(list(new.values()), int)
            size = 4 if jax.default_backend() == "cpu" else 128
            label = f"Embedding with {self.architecture.backbone}"
            pace = 0.2 if sys.stderr.isatty() else 10
            with tqdm(desc=label, total=len(rows), mininterval=pace, disable=not new) as bar:
                for index, x in enumerate(padded_batches(inputs, rows, size)):
                    chosen = rows[index * size : (index + 1) * size]
                    values = zip(chosen, self.compute(x), strict=False)
                    with cache:  # Committed as it goes, so an interrupted run loses nothing.
                        entries = [(keys[row], value.tobytes()) for row, value in values]
                        cache.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", entries)
                    bar.update(len(chosen))
            found = (cache.execute(known, [key]).fetchone()[0] for key in keys)
            return np.stack([np.frombuffer(value, np.float32) for value in found])

    def compute(self, images: np.ndarray) -> np.ndarray:
        """One batch's features, without the cache."""
        return np.asarray(self._compiled(images))

    @functools.cached_property
    def _compiled(self) -> Any:
        # Always float32, so that cached features do not depend on which machine made them.
        mode = Mode(cpu_ops=jax.default_backend() == "cpu")

        def embed(variables: Any, x: jax.Array) -> Any:
            x = normalize(to_float(x), self.normalization)
            y: Any = Network(self.architecture, 1).apply(variables, x, mode, method="embed")
            return y.reshape(len(x), -1)

        return functools.partial(jax.jit(embed), jax.device_put(self.variables))

    @functools.cached_property
    def _digest(self) -> str:
        weights = map(np.ascontiguousarray, jax.tree.leaves(self.variables))
        return files.digest([str(files.FORMAT_VERSION), self.normalization, *weights])

    def _open_cache(self) -> sqlite3.Connection:
        folder = files.cache_dir() / "features"
        folder.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(folder / f"{self.architecture.backbone}-{self._digest}.sqlite", 60)
        cache.execute("PRAGMA synchronous = OFF")
        cache.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)")
        return cache


def embed_task(task: Task, embedder: Embedder) -> Task:
    """The same task, with each image replaced by its centred, unit-length features."""
    done: dict[int, np.ndarray] = {}

    def embed(inputs: np.ndarray | ImageStream) -> np.ndarray:
        if id(inputs) not in done:  # A test set may be the training set itself.
            done[id(inputs)] = embedder.embed(inputs)
        return done[id(inputs)]

    arrays = vectors.fit_embeddings(embed(task.source.inputs))

    def convert(examples: Any) -> Any:
        if examples is None:
            return None
        return Examples(vectors.transform(embed(examples.inputs), arrays), examples.labels)

    return replace(
        task,
        source=convert(task.source),
        target=vectors.transform(embed(task.target), arrays),
        source_test=convert(task.source_test),
        target_test=convert(task.target_test),
        arrays=arrays,
    )
