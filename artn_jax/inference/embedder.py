"""The fast path for a wholly frozen backbone: embed each example once, and cache the features."""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from artn_jax import files
from artn_jax.data.batches import each_batch
from artn_jax.data.images import ImageStream
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.rows import Inputs, take
from artn_jax.inference.feature_cache import FeatureCache
from artn_jax.models.layers import Mode, Variables
from artn_jax.models.network import Architecture, Network
from artn_jax.models.pretrained import load_pretrained, weights_file

_CACHE_VERSION = "1"  # Raise it when the same weights and example give other features.


@dataclass(frozen=True, eq=False)
class Embedder:
    """A frozen backbone with its weights."""

    architecture: Architecture
    normalization: str
    shape: tuple[int, ...]
    saved: Variables | None = None  # A saved model's weights, in place of the architecture's.

    @functools.cached_property
    def variables(self) -> Variables:
        if self.saved is not None:
            return self.saved
        x = np.zeros((1, *self.shape), np.float32)
        init = functools.partial(Network(self.architecture, 1).init, mode=Mode(), method="embed")
        path = weights_file(self.architecture)
        if path is None:
            return dict(jax.jit(init)(jax.random.key(0), x))
        shapes = jax.eval_shape(init, jax.random.key(0), x)
        return load_pretrained(shapes, self.architecture.backbone, path)

    def embed(self, inputs: Inputs) -> np.ndarray:
        """`[n, width]` features. An example that this backbone has seen costs one look-up."""
        keys = [_cache_key(inputs, row) for row in range(len(inputs))]
        backbone = self.architecture.backbone
        with FeatureCache(f"{backbone}-{self._digest}") as cache:
            found = cache.get(keys)
            new = {key: row for row, key in enumerate(keys) if key not in found}
            size = 4 if jax.default_backend() == "cpu" else 128
            batches = each_batch(self.compute, inputs, np.array(list(new.values()), int), size)
            label, pace = f"Embedding with {backbone}", 0.2 if sys.stderr.isatty() else 10
            with tqdm(desc=label, total=len(new), mininterval=pace, disable=not new) as bar:
                for rows, values in batches:
                    computed = {keys[row]: value for row, value in zip(rows, values, strict=True)}
                    cache.put(computed)
                    found |= computed
                    bar.update(len(rows))
        return np.stack([found[key] for key in keys])

    def compute(self, batch: np.ndarray) -> np.ndarray:
        """One batch's features, without the cache."""
        return np.asarray(self._compiled(batch))

    @functools.cached_property
    def _compiled(self) -> Any:
        # Always float32, so that cached features do not depend on which machine made them.
        mode = Mode(cpu_ops=jax.default_backend() == "cpu")

        def embed(variables: Variables, x: jax.Array) -> Any:
            x = normalize(to_float(x), self.normalization)
            y: Any = Network(self.architecture, 1).apply(variables, x, mode, method="embed")
            return y.reshape(len(x), -1)

        return functools.partial(jax.jit(embed), jax.device_put(self.variables))

    @functools.cached_property
    def _digest(self) -> str:
        weights = map(np.ascontiguousarray, jax.tree.leaves(self.variables))
        return files.digest([_CACHE_VERSION, self.normalization, *weights])


def _cache_key(inputs: Inputs, row: int) -> str:
    if isinstance(inputs, ImageStream):  # Reading a file is far quicker than decoding it.
        return files.digest([str(inputs.form), inputs.encoded(row)])
    return files.digest([np.ascontiguousarray(take(inputs, np.array([row]))[0])])
