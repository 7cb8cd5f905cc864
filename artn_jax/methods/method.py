"""A method is a value: loss terms, in updates, in phases. The train step runs any of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import jax.numpy as jnp
from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.losses.reversal import reversal_schedule
from artn_jax.methods.context import Context
from artn_jax.methods.passes import SourceHead, SourcePath, Teacher, same_logits, shared_extractor
from artn_jax.models.layers import Variables
from artn_jax.models.network import Part
from artn_jax.models.projection import Projection


@dataclass(frozen=True)
class Term:
    """One named part of a loss. It is logged as `loss/NAME`, before its weight.

    Args:
        name: Its name in the logs and the report.
        function: From a `Context` to a scalar. JAX traces and differentiates it.
        weight: Its factor in the total.
        schedule: From the progress of training, 0 to 1, to a further factor.

    Example:
        >>> def mean_gap(context):
        ...     return linear_mmd(context.source.features, context.target.features)
        >>> Term("mean_gap", mean_gap, 0.5).weight
        0.5
    """

    name: str
    function: Callable[[Context], Array]
    weight: float = 1.0
    schedule: Callable[[Array], Array] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name in ("", "total"):
            raise ArtnError(f"A term cannot be named {self.name!r}. Give it another name.")
        if not callable(self.function):
            raise ArtnError(f"The term '{self.name}' needs a function of the context.")
        if not isinstance(self.weight, Real) or not math.isfinite(self.weight):
            raise ArtnError(
                f"The term '{self.name}' needs a finite number as its weight. "
                "Give a weight that changes as its schedule."
            )


@dataclass(frozen=True)
class Update:
    """One gradient of the sum of some terms, applied to some of the network's parts.

    Args:
        terms: What is summed.
        trains: Names of parts, such as "extractor" or "discriminator". None means all.
        rate: A factor of the learning rate.
    """

    terms: tuple[Term, ...]
    trains: tuple[str, ...] | None = None
    rate: float = 1.0

    def moves(self, part: str) -> bool:
        return self.trains is None or part in self.trains


@dataclass(frozen=True)
class Phase:
    """A share of the steps. In each step, its updates run in order on the same batch.

    Args:
        share: Of the steps. The shares of a method's phases add up to 1.
        updates: What a step does.
        on_start: Changes the network's variables, just before the phase's first step.
        second_batch: What passes through the network beside the source, as `context.target`:
            "target", a second view of the "source", or None.
        has_source: Whether the source passes through the network even if no term reads it.
        has_second: Whether the second batch does.
        is_augmented: Whether the `augment.*` keys apply in this phase.
    """

    share: float
    updates: tuple[Update, ...]
    on_start: Callable[[Variables], Variables] | None = None
    second_batch: str | None = "target"
    has_source: bool = True
    has_second: bool = True
    is_augmented: bool = True


@dataclass(frozen=True)
class Method:
    """What to train, and how. Start from `get_method(name)`, and add to it with `with_term`.

    Args:
        name: Its name in the logs and results.
        phases: What it does, in order.
        statistics: Whose statistics batch norm uses for the target: its own ("separate"), the
            "source"'s, or those of both domains "pooled".
        parts: Modules that it trains beside the network's own.
    """

    name: str
    phases: tuple[Phase, ...]
    statistics: str = "separate"
    parts: tuple[Part, ...] = ()
    # The source may take another way through the network than the target, whose way is saved.
    source_path: SourcePath = shared_extractor
    source_head: SourceHead = same_logits
    teacher: Teacher | None = None
    added: tuple[Term, ...] = ()  # From `with_term`.
    # A closed-form method's fit, from samples of both domains to a projection for each.
    project: Callable[[Any, Any], tuple[Projection, Projection]] | None = None
    # A translator's images of the source's look, and the same in the target's, for the report.
    translations: Callable[[Context], tuple[Array, Array]] | None = None

    def with_term(self, term: Term) -> "Method":
        """The same method with one more term, which acts in each phase that adapts."""
        if not isinstance(term, Term):
            raise ArtnError("with_term needs a Term. Write Term(name, function, weight).")
        if term.name in {other.name for other in self.terms()}:
            raise ArtnError(f"{self.name} has a term named '{term.name}'. Choose another name.")
        return replace(self, added=(*self.added, term))

    def phase(self, index: int) -> Phase:
        """A phase as it runs, with the added terms in the first update that moves the extractor.

        They act in the last phase, and in each earlier one that trains the extractor on the target.
        """
        phase = self.phases[index]
        moving = [i for i, update in enumerate(phase.updates) if update.moves("extractor")]
        adapts = bool(moving) and phase.second_batch == "target"
        if not self.added or not (adapts or index == len(self.phases) - 1):
            return phase
        updates, place = list(phase.updates), min(moving, default=0)
        updates[place] = replace(updates[place], terms=(*updates[place].terms, *self.added))
        return replace(phase, updates=tuple(updates), second_batch="target")

    def first_steps(self, steps: int) -> list[int]:
        """The step at which each phase starts, in a run of this length."""
        starts, done = [], 0.0
        for phase in self.phases:
            starts.append(math.ceil(round(done * steps, 6)))
            done += phase.share
        return starts

    def terms(self) -> Iterator[Term]:
        for index in range(len(self.phases)):
            for update in self.phase(index).updates:
                yield from update.terms

    @property
    def uses_target(self) -> bool:
        phases = map(self.phase, range(len(self.phases)))
        return bool(self.project) or any(phase.second_batch == "target" for phase in phases)


@dataclass(frozen=True)
class Ramp:
    """A schedule that rises from 0 at `start` toward 1, and is off from `end` on."""

    sharpness: float = 10.0  # With 0, there is no rise: it is 1 from the start.
    start: float = 0.0
    end: float = 1.0

    def __call__(self, progress: Array) -> Array:
        since = jnp.maximum(progress - self.start, 0) / (1 - self.start)
        value = reversal_schedule(since, self.sharpness) if self.sharpness else 1.0
        return jnp.where((progress >= self.start) & (progress < self.end), value, 0.0)


@dataclass(frozen=True)
class _Bound:
    function: Callable[..., Any]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments, **dict(self.options))


def bind(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Like `functools.partial`, but equal options give equal results, and so one compilation."""
    return _Bound(function, tuple(options.items()))


def one_phase(*terms: Term) -> tuple[Phase, ...]:
    """The usual form of a method: one update of every part. A term of weight 0 is left out."""
    return (Phase(1.0, (Update(tuple(term for term in terms if term.weight)),)),)
