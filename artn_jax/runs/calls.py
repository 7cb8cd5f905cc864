"""Cuts a run into calls to the devices, and says what the host does after each."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass

from artn_jax.runs.settings import Settings


@dataclass(frozen=True)
class Call:
    """Steps that the devices run without the host. All of them lie in one phase."""

    first: int  # How many steps come before it.
    last: int  # How many steps are done after it.
    phase: int
    begins_phase: bool
    logs: bool
    evaluates: bool
    saves: bool


def plan_calls(
    start: int, settings: Settings, phase_starts: list[int], per_call: int
) -> Iterator[Call]:
    """The calls from step `start` to the end, of at most `per_call` steps each."""
    steps, evaluations = settings.steps, settings.evaluations
    while start < steps:
        phase = bisect.bisect_right(phase_starts, start) - 1
        end = _next_log(start, settings, phase_starts)
        evaluates = end * evaluations // steps > start * evaluations // steps
        saves = end == steps or end % settings.checkpoint_every == 0
        for first in range(start, end, per_call):
            last = min(first + per_call, end)
            logs = last == end
            begins_phase = first == phase_starts[phase]
            yield Call(first, last, phase, begins_phase, logs, logs and evaluates, logs and saves)
        start = end


def _next_log(step: int, settings: Settings, phase_starts: list[int]) -> int:
    periods = (settings.log_every, settings.checkpoint_every)
    ends = [(step // period + 1) * period for period in periods]
    return min(settings.steps, *ends, *(start for start in phase_starts if start > step))
