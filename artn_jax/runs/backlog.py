"""Reads each call's results a little late, so that the devices always have work waiting."""

import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from artn_jax.runs.calls import Call
from artn_jax.runs.logs import Logs
from artn_jax.runs.stopping import check_metrics
from artn_jax.training.devices import Devices


class _Sent(NamedTuple):
    call: Call
    metrics: Any  # Still on the devices.
    vote: Any  # The largest signal number that any process had caught, or 0.


class Backlog:
    """The calls that have been sent, and whose results have not been checked and logged yet."""

    def __init__(self, devices: Devices, logs: Logs, batch_size: int) -> None:
        self._devices, self._logs, self._batch_size = devices, logs, batch_size
        self._sent: deque[_Sent] = deque()
        self._unlogged: list[dict[str, np.ndarray]] = []
        self._since = time.perf_counter()
        self.signal = 0  # The first vote to stop that has been read, or 0.

    def add(self, call: Call, metrics: Any, vote: Any) -> None:
        self._sent.append(_Sent(call, metrics, vote))

    def read(self, leave: int, saved: int) -> None:
        """Waits for all calls but the last `leave`. `saved` is the last checkpoint's step."""
        while len(self._sent) > leave:
            call, metrics, vote = self._sent.popleft()
            series = self._devices.read(metrics)
            check_metrics(series, call.first, saved)
            self.signal = self.signal or int(vote)
            self._unlogged.append(series)
            self._logs.advance(call.last - call.first)
            if call.logs:
                self.log(call.last)

    def log(self, step: int) -> None:
        """Writes the means of what has been read since the last line of the logs."""
        if not self._unlogged:
            return
        calls, self._unlogged = self._unlogged, []
        joined = {name: np.concatenate([one[name] for one in calls]) for name in calls[0]}
        values = {name: float(series.mean()) for name, series in joined.items()}
        examples = len(joined["loss/total"]) * self._batch_size
        values["examples_per_second"] = examples / (time.perf_counter() - self._since)
        self.restart_clock()
        self._logs.write(step, values)

    def restart_clock(self) -> None:
        self._since = time.perf_counter()
