"""Records a profiler trace of some steps, for TensorBoard or Perfetto."""

from typing import Any, Self

import jax
from etils import epath


class Trace:
    """Begins after the first call, which is mostly compilation."""

    def __init__(self, folder: epath.Path | None, steps: int) -> None:
        self._folder, self._steps = folder if steps else None, steps
        self._first: int | None = None
        self._is_recording = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def after(self, step: int, state: Any) -> None:
        """`state` is that of `step`, and may not have been computed yet."""
        if self._folder is None:
            return
        if self._first is None:
            jax.block_until_ready(state)
            jax.profiler.start_trace(str(self._folder / "tensorboard"))
            self._first, self._is_recording = step, True
        elif self._is_recording and step >= self._first + self._steps:
            jax.block_until_ready(state)
            self._stop()

    def _stop(self) -> None:
        if self._is_recording:
            jax.profiler.stop_trace()
        self._is_recording = False
