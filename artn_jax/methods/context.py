"""What a term is given. Each forward pass is computed once, when a term first asks for it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.methods.averaging import averaged_logits
from artn_jax.methods.passes import MethodPasses, PhasePasses
from artn_jax.models.layers import SOURCE_STATS, TARGET_STATS, Mode
from artn_jax.models.network import Network

T = TypeVar("T")


class Views(NamedTuple):
    """One device's batch, as the network takes it. There is no field for target labels."""

    source: Array
    labels: Array
    target: Array | None = None
    plain_target: Array | None = None  # Not augmented, for a teacher.
    weights: Array | None = None
    soft_labels: Array | None = None
    key: Array | None = None  # The step's random key, which is the same on every device.


class Batch(NamedTuple):
    """Both domains' inputs, after augmentation and normalization, and the source's labels."""

    source: Array
    target: Array
    labels: Array
    weights: Array | None


@dataclass(frozen=True)
class SourceOutputs:
    features: Array  # `[n, width]`, as the classifier sees them.
    logits: Array  # `[n, classes]`, or `[n, 1]` standardized values.
    labels: Array  # `[n]` class numbers, or standardized values.
    plain: Array  # The extractor's features, from before ARTN's tower.
    weights: Array | None  # `[n]`, if some examples count more than others.


@dataclass(frozen=True)
class TargetOutputs:
    features: Array
    logits: Array
    soft_labels: Array | None  # The task's guesses, if it has any.


def target_mode(method: MethodPasses, mode: Mode) -> Mode:
    separate = method.statistics == "separate"
    return replace(mode, statistics=TARGET_STATS if separate else SOURCE_STATS)


class Context:
    """One training batch, as a term sees it. It is always the whole batch, on any devices.

    Attributes:
        source: Its `features` and `logits`, and its `labels`.
        target: Its `features` and `logits`.
        inputs: What the network was given, as `inputs.source` and `inputs.target`.
        key: A random key for this step.
        progress: How far training has come, from 0 to 1.
        network: The network, bound to its weights. `network.NAME` is a method's own part.
        mode: How this pass runs, for calling those parts.
        normalization: The `data.normalize` that the inputs have been through.
    """

    def __init__(
        self,
        network: Network,
        method: MethodPasses,
        phase: PhasePasses,
        views: Views,
        progress: Array,
        memory: dict[str, Array],
        mode: Mode,
        normalization: str = "none",
    ) -> None:
        self.normalization = normalization
        self.network, self.method, self.progress = network, method, progress
        self.mode = replace(mode, train=True)
        self.memory = dict(memory)
        self.metrics: dict[str, Array] = {}
        self._views, self._has_source = views, phase.has_source
        self._teacher = None
        self._results: dict[Callable[[Context], Any], Any] = {}
        # These two come first, because a training pass moves the running statistics.
        if views.plain_target is not None:
            self._teacher = self._teach(views.plain_target, target_mode(method, mode))
        if phase.second_batch and phase.has_second:
            self.target  # noqa: B018  Its statistics count, even if no term reads it.

    @functools.cached_property
    def source(self) -> SourceOutputs:
        views = self._views
        if self._is_pooled:
            features, logits = (x[:, 0] for x in self._pooled)
            plain = features
        else:
            plain, features = self.method.source_path(self.network, views.source, self.mode)
            logits = self.network.classify(features, self.mode)
        return SourceOutputs(*self._whole((features, logits, views.labels, plain, views.weights)))

    @functools.cached_property
    def target(self) -> TargetOutputs:
        if self._is_pooled:
            features, logits = (x[:, 1] for x in self._pooled)
        else:
            if self._has_source:
                self.source  # noqa: B018  The target may be normalized by what this pass leaves.
            train = self.method.statistics != "source"
            mode = replace(target_mode(self.method, self.mode), train=train)
            features, logits = self.network(self._target_inputs, mode)
        return TargetOutputs(*self._whole((features, logits, self._views.soft_labels)))

    @functools.cached_property
    def inputs(self) -> Batch:
        views = self._views
        return self._whole(Batch(views.source, self._target_inputs, views.labels, views.weights))

    @property
    def is_regression(self) -> bool:
        """Whether the head has one output, which is a number to predict."""
        return self.network.classes == 1

    @property
    def key(self) -> Array:
        return jax.random.PRNGKey(0) if self._views.key is None else self._views.key

    @property
    def teacher(self) -> Array:
        """The logits of the target without augmentation. No gradient passes through them."""
        if self._teacher is None:
            raise ArtnError(f"A term reads the teacher, and {self.method.name} has none.")
        return self._whole(jax.lax.stop_gradient(self._teacher))

    def once(self, function: Callable[["Context"], T]) -> T:
        """`function(context)`, computed once however many terms ask for it."""
        if function not in self._results:
            self._results[function] = function(self)
        return cast(T, self._results[function])

    def log(self, name: str, value: Array) -> None:
        """Adds a scalar to this step's line of the logs."""
        self.metrics[name] = value

    def recall(self, name: str, initial: Array) -> Array:
        """A value that lasts from step to step, and is kept in checkpoints."""
        return self.memory.setdefault(name, initial)

    def remember(self, name: str, value: Array) -> None:
        if not self.network.is_initializing():
            self.memory[name] = jax.lax.stop_gradient(value)

    def _teach(self, x: Array, mode: Mode) -> Array:
        decay = self.method.teacher.average if self.method.teacher else 0.0
        if not decay:
            return self.network(x, mode)[1]
        logits, self.memory = averaged_logits(self.network, x, mode, decay, self.memory)
        return logits

    @property
    def _target_inputs(self) -> Array:
        if self._views.target is None:
            raise ArtnError(f"A term of {self.method.name} reads the target in a phase without it.")
        return self._views.target

    @property
    def _is_pooled(self) -> bool:
        has_both = self._has_source and self._views.target is not None
        return self.method.statistics == "pooled" and has_both

    @functools.cached_property
    def _pooled(self) -> list[Array]:
        """Features and logits of both domains from one pass, as `[n, domain, width]`."""
        # Interleaved, so that each device keeps its own examples when the batch is sharded.
        pair: Any = [self._views.source, self._views.target]
        both = jnp.stack(pair, axis=1)
        outputs = self.network(both.reshape(-1, *both.shape[2:]), self.mode)
        return [x.reshape(len(both), 2, -1) for x in outputs]

    def _whole(self, tree: T) -> T:
        """Under pmap, a device has computed only its share of the batch."""
        if self.mode.axis_name is None:
            return tree
        return jax.lax.all_gather(tree, self.mode.axis_name, tiled=True)


def once(function: Callable[[Context], T]) -> Callable[[Context], T]:
    """Makes a function of the context share its result among the terms of an update."""

    @functools.wraps(function)
    def shared(context: Context) -> T:
        return context.once(function)

    return shared
