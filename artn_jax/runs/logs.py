"""The progress bar, `metrics.jsonl` and TensorBoard events, all written by the leader."""

import json
import statistics
import sys
import time
from typing import Any, Self

from etils import epath
from tqdm import tqdm

from artn_jax import files
from artn_jax.runs.run_folder import read_metrics
from artn_jax.training import hosts

_FLUSH_SECONDS = 5


class Logs:
    """Starts from a checkpoint's step, and drops whatever a killed run had logged after it."""

    def __init__(
        self, folder: epath.Path | None, label: str, start: int, steps: int, quiet: bool
    ) -> None:
        self._folder = folder if hosts.is_leader() else None
        self._rows: list[dict[str, float]] = []
        self._events: Any = None
        self._flushed = time.monotonic()
        if self._folder is not None:
            if start:
                self._rows = [row for row in read_metrics(self._folder) if row["step"] <= start]
            self._events = _event_writer(self._folder / "tensorboard", start)
        self._bar = tqdm(
            desc=label,
            total=steps,
            initial=start,
            unit="step",
            disable=quiet or not hosts.is_leader(),
            mininterval=0.2 if sys.stderr.isatty() else 10,
            dynamic_ncols=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        self.flush()
        if self._events:
            self._events.close()

    def advance(self, steps: int) -> None:
        self._bar.update(steps)

    def write(self, step: int, values: dict[str, float]) -> None:
        self._rows.append({"step": step})
        self._bar.set_postfix(loss=f"{values['loss/total']:.3f}", refresh=False)
        self.extend(values)

    def extend(self, values: dict[str, float]) -> None:
        """Adds to the last line."""
        self._rows[-1] |= values
        if self._events:
            for name, value in values.items():
                self._events.add_scalar(name, value, self._rows[-1]["step"])
        if time.monotonic() > self._flushed + _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        # Rewritten whole, because buckets cannot append and a kill could cut a line short.
        if self._folder is not None:
            lines = [json.dumps(row) + "\n" for row in self._rows]
            files.write(self._folder / "metrics.jsonl", "".join(lines))
            self._events.flush()
        self._flushed = time.monotonic()

    @property
    def examples_per_second(self) -> float:
        """The median, which leaves out the steps that were compiled."""
        return statistics.median([row["examples_per_second"] for row in self._rows] or [0.0])


def _event_writer(folder: epath.Path, start: int) -> Any:
    # tensorboardX imports PyTorch wherever that is installed, which takes seconds and is of no use.
    is_hidden = "torch" not in sys.modules
    if is_hidden:
        sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        from tensorboardX import SummaryWriter
    finally:
        if is_hidden:
            del sys.modules["torch"]
    return SummaryWriter(str(folder), purge_step=start + 1)
