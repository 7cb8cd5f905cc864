"""The fast path for a backbone's frozen stages: embed each example once, and cache the features."""

import functools
import logging
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from tqdm import tqdm

from artn_jax import files
from artn_jax.data.batches import batch_size_for, each_batch, in_batches
from artn_jax.data.images import ImageStream
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.rows import Inputs, take
from artn_jax.inference.feature_cache import FeatureCache
from artn_jax.models import bert
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.layers import Mode, Variables
from artn_jax.models.network import Architecture, Network
from artn_jax.models.pretrained import load_pretrained, weights_file

logger = logging.getLogger(__name__)

Batches = Iterator[tuple[np.ndarray, np.ndarray]]  # Rows, and their features.

_FORECAST_AFTER = 3  # Seconds.
_CACHE_VERSION = "1"  # Raise it when the same weights and example give other features.
_LENGTH_STEP = 32  # Texts are padded to a multiple of this, so that few lengths are compiled.


def compile_exactly(function: Callable[..., Any], variables: Variables) -> Callable[[Any], Any]:
    """`function(variables, x)` as a compiled function of `x`, whose products are in full float32.

    GPUs and TPUs round a product's inputs by default. Cached features and predictions would then
    depend on the machine that made them. A batch that divides among this host's devices is shared.
    """

    def exact(variables: Variables, x: jax.Array) -> Any:
        with jax.default_matmul_precision("highest"):
            return function(variables, x)

    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), ("batch",))
    whole, split = (jax.NamedSharding(mesh, jax.P(*axes)) for axes in ((), ("batch",)))
    compiled, variables = jax.jit(exact), jax.device_put(variables, whole)

    def run(x: Any) -> Any:
        return compiled(variables, jax.device_put(x, whole if len(x) % mesh.size else split))

    return run


def images_a_batch() -> int:
    """A CPU is fastest while a batch fits in its caches."""
    return (4 if jax.default_backend() == "cpu" else 128) * jax.local_device_count()


def texts_a_batch(tokens: int) -> int:
    return (768 if jax.default_backend() == "cpu" else 32_768) // tokens * jax.local_device_count()


def trunk_of(variables: Variables) -> Variables:
    """A model's frozen stages alone."""
    return {
        name: {"trunk": parts["trunk"]} for name, parts in variables.items() if "trunk" in parts
    }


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
        x, key = np.zeros((1, *self.shape), np.float32), jax.random.key(0)
        path = weights_file(self.architecture)
        if path is None:
            return dict(jax.jit(_starter(self.architecture))(key, x))
        # Every stage is read, because only then does a file for another network show.
        shapes = jax.eval_shape(_starter(replace(self.architecture, frozen_stages=-1)), key, x)
        whole = flatten_dict(load_pretrained(shapes, self.architecture.backbone, path))
        frozen = flatten_dict(jax.eval_shape(_starter(self.architecture), key, x))
        return dict(unflatten_dict({name: whole[name] for name in frozen}))

    @property
    def output_shape(self) -> tuple[int, ...]:
        """Of one example, before `embed` flattens it."""
        x = jax.ShapeDtypeStruct((1, *self.shape), np.float32)
        run = functools.partial(Network(self.architecture, 1).apply, mode=Mode(), method="embed")
        return tuple(jax.eval_shape(run, self.variables, x).shape[1:])

    def embed(self, inputs: Inputs) -> np.ndarray:
        """`[n, width]` features. An example that this backbone has seen costs one look-up."""
        takes = BACKBONES[self.architecture.backbone].takes
        if takes == "signals":  # Computing a window's features is quicker than looking them up.
            size = min(batch_size_for(self.shape), len(inputs))
            return np.asarray(in_batches(self._compiled, inputs, np.arange(len(inputs)), size))
        if takes == "text":  # A table's other columns pass through, and stay out of the key.
            ids, others = np.hsplit(np.asarray(inputs), [bert.MAX_TOKENS])
            return np.hstack([self._cached(ids.astype(np.int32)), others.astype(np.float32)])
        return self._cached(inputs)

    def compute(self, batch: np.ndarray) -> np.ndarray:
        """One batch's features, without the cache."""
        return np.asarray(self._compiled(batch))

    def _cached(self, inputs: Inputs) -> np.ndarray:
        keys = [_cache_key(inputs, row) for row in range(len(inputs))]
        backbone = self.architecture.backbone
        with FeatureCache(f"{backbone}-{self._digest}") as cache:
            found = cache.get(keys)
            new = {key: row for row, key in enumerate(keys) if key not in found}
            unknown = np.array(list(new.values()), int)
            batches = _with_forecast(self._batches(inputs, unknown), self._costs(inputs, unknown))
            label, pace = f"Embedding with {backbone}", 0.2 if sys.stderr.isatty() else 10
            with tqdm(desc=label, total=len(new), mininterval=pace, disable=not new) as bar:
                for rows, values in batches:
                    computed = {keys[row]: value for row, value in zip(rows, values, strict=True)}
                    cache.put(computed)
                    found |= computed
                    bar.update(len(rows))
        return np.stack([found[key] for key in keys])

    def _costs(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        """For those `rows`, a text's padded length or else 1. For all others, 0."""
        costs = np.zeros(len(inputs), int)
        costs[rows] = 1
        if BACKBONES[self.architecture.backbone].takes == "text":
            ids = np.asarray(inputs)[rows]
            ends = np.max((ids != bert.PADDING) * np.arange(1, ids.shape[1] + 1), axis=1)
            costs[rows] = np.ceil(np.maximum(ends, 1) / _LENGTH_STEP) * _LENGTH_STEP
        return costs

    def _batches(self, inputs: Inputs, rows: np.ndarray) -> Batches:
        if BACKBONES[self.architecture.backbone].takes != "text":
            yield from each_batch(self._compiled, inputs, rows, images_a_batch())
            return
        ids = np.asarray(inputs)
        lengths = self._costs(ids, rows)[rows]
        # The longest go first, so that the time shown as left errs on the long side.
        for length in np.unique(lengths)[::-1]:
            size = texts_a_batch(length)
            yield from each_batch(self._compiled, ids[:, :length], rows[lengths == length], size)

    @functools.cached_property
    def _compiled(self) -> Any:
        mode = Mode(cpu_ops=jax.default_backend() == "cpu")

        def embed(variables: Variables, x: jax.Array) -> Any:
            x = normalize(to_float(x), self.normalization)
            y: Any = Network(self.architecture, 1).apply(variables, x, mode, method="embed")
            return y.reshape(len(x), -1)

        return compile_exactly(embed, self.variables)

    @functools.cached_property
    def _digest(self) -> str:
        weights = map(np.ascontiguousarray, jax.tree.leaves(self.variables))
        rounding = ["rounded"] if self.architecture.rounded else []
        return files.digest([_CACHE_VERSION, self.normalization, *rounding, *weights])


def _with_forecast(batches: Batches, costs: np.ndarray) -> Batches:
    """The same batches. After a few seconds, it says once how long a large job will take."""
    began, done = 0.0, 0
    for rows, values in batches:
        yield rows, values
        done += int(costs[rows].sum()) if began else 0  # The first batch's time is compilation.
        began = began or time.monotonic()
        if done and (seconds := time.monotonic() - began) > _FORECAST_AFTER:
            if (minutes := seconds * costs.sum() / done / 60) >= 1:
                logger.info(
                    f"Embedding {np.count_nonzero(costs):,} examples will take about "
                    f"{minutes:,.0f} minute(s). Each is embedded only once, even if you stop now."
                )
            break
    yield from batches


def _starter(architecture: Architecture) -> Callable[..., Any]:
    return functools.partial(Network(architecture, 1).init, mode=Mode(), method="embed")


def _cache_key(inputs: Inputs, row: int) -> str:
    if isinstance(inputs, ImageStream):  # Reading a file is far quicker than decoding it.
        return files.digest([str(inputs.form), inputs.encoded(row)])
    return files.digest([np.ascontiguousarray(take(inputs, np.array([row]))[0])])
