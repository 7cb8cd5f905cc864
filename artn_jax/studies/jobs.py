"""Runs the cells of a study or a suite, one after another."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from artn_jax.errors import ArtnError, first_line, some_of

logger = logging.getLogger(__name__)

Row = dict[str, Any]  # A run's figures. Its "accuracy" is a percentage.
Jobs = Mapping[str, Callable[[], Row | None]]  # By name. A job that does not apply gives None.


def run_all(jobs: Jobs) -> tuple[list[Row], list[str]]:
    """Returns the rows of those that finished, and the names of those that failed."""
    rows, failed = [], []
    for number, (name, job) in enumerate(jobs.items(), start=1):
        place = f"[{number}/{len(jobs)}] {name}"
        try:
            if row := job():
                rows.append(row)
                logger.info(f"{place}: {_in_short(row)}")
        except Exception as error:  # One run's fault, of any kind, must not cost the others.
            failed.append(name)
            cause = error if isinstance(error, ArtnError) else first_line(error)
            logger.warning(f"{place} failed: {cause}")
    return rows, failed


def _in_short(row: Row) -> str:
    if "error" in row:
        return f"{row['source_only_error']:.2f} to {row['error']:.2f}"
    before = f"{row['source_only']:.1f} to " if "source_only" in row else ""
    return f"{before}{row['accuracy']:.1f}" if "accuracy" in row else "done"


def check_none_failed(failed: Sequence[str]) -> None:
    if failed:
        raise ArtnError(f"{len(failed)} run(s) failed: {some_of(failed, 3)}. See the lines above.")
