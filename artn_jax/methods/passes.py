"""How each domain passes through the network. A `Method` says so, and a `Context` follows it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from jax import Array

from artn_jax.models.layers import Mode
from artn_jax.models.network import Network


class SourceFeatures(NamedTuple):
    plain: Array  # What the extractor gives.
    features: Array  # What the classifier is trained on.


SourcePath = Callable[[Network, Array, Mode], SourceFeatures]
SourceHead = Callable[[Network, Array], Array]


def shared_extractor(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    features = network.features(x, mode)
    return SourceFeatures(features, features)


def same_logits(network: Network, logits: Array) -> Array:
    return logits


@dataclass(frozen=True)
class Teacher:
    """Asks for `context.teacher`. The target that is trained on is then always augmented."""

    neighbours: int = 0  # For vectors: the teacher sees each one mixed with this many nearest.
    average: float = 0.0  # How much of its weights' running mean lasts a step; 0 for no mean.


class MethodPasses(Protocol):
    """The fields of a `Method` that a context reads."""

    @property
    def name(self) -> str: ...
    @property
    def statistics(self) -> str: ...
    @property
    def source_path(self) -> SourcePath: ...
    @property
    def source_head(self) -> SourceHead: ...
    @property
    def teacher(self) -> Teacher | None: ...


class PhasePasses(Protocol):
    """The fields of a `Phase` that a context reads."""

    @property
    def second_batch(self) -> str | None: ...
    @property
    def has_source(self) -> bool: ...
    @property
    def has_second(self) -> bool: ...
