"""Runs `artn` and notes the process's CPU time around training. `growth.py` starts it.

python -m benchmarks.timed REPORT.json STOP_AT_FIRST_STEP ARGUMENTS...
"""

import dataclasses
import json
import os
import sys
import time
from pathlib import Path
from typing import Any


@dataclasses.dataclass
class Times:
    """In CPU seconds. Python's start and all imports count."""

    first_step: float = 0  # Until the first batch is asked for. Compiling the step is training.
    training: float = 0
    after_training: float = 0
    total: float = 0


def main(report: Path, stop_at_first_step: bool, arguments: list[str]) -> None:
    from artn_jax import cli
    from artn_jax.data.batches import Feed
    from artn_jax.runs import loop

    times, fit, batches, ended = Times(), loop.fit, Feed.batches, [0.0]

    def write() -> None:
        times.total = time.process_time()
        times.after_training = times.total - ended[-1] if times.training else 0
        report.write_text(json.dumps(dataclasses.asdict(times)))

    def timed_batches(feed: Feed, steps: range) -> Any:
        times.first_step = times.first_step or time.process_time()
        if stop_at_first_step:
            write()
            os._exit(0)
        return batches(feed, steps)

    def timed_fit(*given: Any, **named: Any) -> Any:
        began = time.process_time()
        result = fit(*given, **named)
        ended.append(time.process_time())
        times.training += ended[-1] - began
        return result

    loop.fit, Feed.batches = timed_fit, timed_batches  # type: ignore[method-assign, assignment]
    cli.main(arguments)
    write()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "1", sys.argv[3:])
