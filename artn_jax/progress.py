"""Signs of life from stages that take long. A quick stage shows nothing."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_LOG = logging.getLogger(__name__)
QUIET_SECONDS = 5.0


def progress(
    items: Iterable[T], label: str, total: int | None = None, unit: str = "it"
) -> Iterator[T]:
    """The items, with a progress bar. Outside a terminal the bar is redrawn seldom."""
    pace = 0.2 if sys.stderr.isatty() else QUIET_SECONDS
    yield from tqdm(items, label, total, unit=unit, delay=QUIET_SECONDS, mininterval=pace)


@contextlib.contextmanager
def stage(label: str) -> Iterator[None]:
    """Logs the time that has passed, for as long as work without countable parts goes on."""
    done, began = threading.Event(), time.monotonic()

    def report() -> None:
        pause = QUIET_SECONDS
        while not done.wait(pause):
            _LOG.info("%s: %.0f s so far.", label, time.monotonic() - began)
            pause = 1.8 * QUIET_SECONDS

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()
