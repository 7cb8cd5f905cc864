"""Which examples make up each batch: a function of the seed and the step, so resuming is exact."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import numpy as np

from artn_jax.data.rows import Inputs, take
from artn_jax.data.task import Examples

# Larger sets stay on the host, and only their batches travel.
RESIDENT_BYTES = 2 * 2**30
_DOMAINS = {"source": 0, "target": 1, "teacher": 1}

T = TypeVar("T")


@functools.lru_cache(maxsize=8)
def _epoch_order(seed: int, domain: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, domain, epoch]).permutation(count).astype(np.int32)


def batch_rows(seed: int, domain: int, count: int, positions: np.ndarray) -> np.ndarray:
    """The rows at some positions of an endless sequence of shuffled epochs."""
    epochs, offsets = np.divmod(positions, count)
    rows = np.empty(len(positions), np.int32)
    for epoch in np.unique(epochs).tolist():
        rows[epochs == epoch] = _epoch_order(seed, domain, epoch, count)[offsets[epochs == epoch]]
    return rows


@dataclass(frozen=True)
class Feed:
    """One process's share of the training batches."""

    source: Examples  # With class numbers, or with encoded values.
    target: Inputs | None  # None for a method that never looks at the target.
    seed: int
    batch_size: int
    slots: range  # The places in the global batch that this process fills.
    teacher: np.ndarray | None = None  # Another form of each target row.
    soft_labels: np.ndarray | None = None  # Guesses for each target row.
    label_type: type = np.int32

    @functools.cached_property
    def _inputs(self) -> dict[str, Inputs]:
        pairs = zip(_DOMAINS, (self.source.inputs, self.target, self.teacher), strict=True)
        return {name: inputs for name, inputs in pairs if inputs is not None}

    @functools.cached_property
    def resident(self) -> dict[str, np.ndarray]:
        """The sets that stay in device memory. For these, a batch holds only row numbers."""
        return {
            name: inputs
            for name, inputs in self._inputs.items()
            if isinstance(inputs, np.ndarray) and inputs.nbytes <= RESIDENT_BYTES
        }

    @property
    def is_resident(self) -> bool:
        return len(self.resident) == len(self._inputs)

    def batch(self, step: int) -> dict[str, np.ndarray]:
        """Inputs by domain, what goes with their rows, and each one's "slot" in the batch."""
        positions = step * self.batch_size + np.array(self.slots)
        batch = {"slot": np.array(self.slots, np.int32)}
        for name, inputs in self._inputs.items():
            domain = _DOMAINS[name]
            rows = batch_rows(self.seed, domain, len(inputs), positions)
            if name == "source":
                batch["labels"] = self.source.labels[rows].astype(self.label_type)
                if self.source.weights is not None:
                    batch["weights"] = self.source.weights[rows].astype(np.float32)
            if name == "target" and self.soft_labels is not None:
                batch["soft_labels"] = self.soft_labels[rows].astype(np.float32)
            if name in self.resident:
                batch[name] = rows
            elif isinstance(inputs, np.ndarray):
                batch[name] = inputs[rows]
            else:
                rngs = [np.random.default_rng([self.seed, domain, 1, p]) for p in positions]
                batch[name] = inputs.take(rows, rngs)
        return batch

    def batches(self, steps: range) -> Iterable[dict[str, np.ndarray]]:
        return map(self.batch, steps) if self.is_resident else prefetch(self.batch, steps)


def prefetch(function: Any, items: Sequence[Any]) -> Iterator[Any]:
    """`map`, run ahead by a grain pipeline whose buffer does not grow with the data."""
    import grain

    threads = min(os.cpu_count() or 1, 16)
    options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=threads)
    iterator = iter(grain.MapDataset.source(items).map(function).to_iter_dataset(options))
    try:
        yield from iterator
    finally:
        iterator.close()


@contextlib.contextmanager
def one_ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """The same items. A thread makes each one while the one before it is in use."""

    def ahead(thread: ThreadPoolExecutor) -> Iterator[T]:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield ahead(thread)


def batch_size_for(shape: tuple[int, ...]) -> int:
    """How many examples of this shape one device predicts at once."""
    values = np.prod(shape)
    size = 256
    if values > 10_000:
        size = 8 if values > 100_000 else 32
    return size if jax.default_backend() == "cpu" else 8 * size


def each_batch(
    function: Callable[[np.ndarray], Any], inputs: Inputs, rows: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, Any]]:
    """The inference loop. It yields each batch's rows, and what the function gives for them.

    Copies of a row fill the last batch, so that the function is compiled for one size only.
    """

    def padded(start: int) -> np.ndarray:
        x = take(inputs, rows[start : start + size])
        return np.concatenate([x, np.repeat(x[:1], size - len(x), 0)])

    def fetched(start: int, sent: Any) -> tuple[np.ndarray, Any]:
        chosen = rows[start : start + size]
        outputs, structure = jax.tree.flatten(jax.device_get(sent))
        return chosen, jax.tree.unflatten(structure, [y[: len(chosen)] for y in outputs])

    starts = range(0, len(rows), size)
    batches = map(padded, starts) if isinstance(inputs, np.ndarray) else prefetch(padded, starts)
    waiting = []
    for start, x in zip(starts, batches, strict=True):
        waiting.append((start, function(x)))
        if len(waiting) > 1:  # The device works on one batch while the one before it is fetched.
            yield fetched(*waiting.pop(0))
    if waiting:
        yield fetched(*waiting.pop())


def in_batches(
    function: Callable[[np.ndarray], Any], inputs: Inputs, rows: np.ndarray, size: int
) -> Any:
    """What the function would give for all of the rows at once."""
    parts = [outputs for _, outputs in each_batch(function, inputs, rows, size)]
    return jax.tree.map(lambda *pieces: np.concatenate(pieces), *parts)
