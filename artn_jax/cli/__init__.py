"""The `artn` command. It parses and delegates, and imports late so that `--help` is instant."""

import argparse
import atexit
import contextlib
import gc
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from artn_jax.cli import adapt, check, devices, evaluate, predict, reproduce, suite, train
from artn_jax.cli.terminal import LogPrinter, print_message
from artn_jax.errors import ArtnError, Interrupted, first_line
from artn_jax.training import heap


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        # So that a list such as -999,-1 is a value and not an option, as from Python 3.14 on.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise ArtnError(f"{message}. See `{self.prog} --help`.")


def command(arguments: Sequence[str]) -> int:
    """Does what `artn ARGUMENTS...` does, and raises ArtnError where that would fail.

    It returns the exit status, which is 0 unless `check` finds a batch that is not ok.
    """
    parsed, rest = _parser().parse_known_args([str(argument) for argument in arguments])
    if rest and not parsed.takes_overrides:
        raise ArtnError(f"Unexpected argument '{rest[0]}'. See `artn {parsed.name} --help`.")
    if parsed.takes_overrides:  # Their module imports all that training needs.
        from artn_jax.config import parse_overrides

        parsed.overrides = parse_overrides(rest)
    with _printed_logs():
        return parsed.run(parsed) or 0


def main(argv: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if argv is None else argv
    if not _has_small_steps(arguments):
        heap.share_among_threads()
    _collect_less()
    # OpenBLAS's idle threads spin for 2^28 cycles, on cores that XLA and the next library need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    logging.getLogger("absl").setLevel(logging.CRITICAL)  # Our own message names the fault.
    try:
        if status := command(arguments):
            sys.exit(status)
    except ArtnError as error:
        _exit(f"artn: error: {error}", 2)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _exit(f"artn: error: {where}{error.strerror or first_line(error)}", 2)
    except MemoryError:
        _exit("artn: error: Out of memory. Close other programs, or give fewer examples.", 2)
    except Interrupted as stop:
        _exit(f"artn: {stop}", 128 + stop.signal_number)
    except KeyboardInterrupt:
        _exit("artn: Interrupted. Repeat the command to go on.", 130)


def _has_small_steps(arguments: Sequence[str]) -> bool:
    """Whether this is `adapt` with its default networks, whose steps need no shared heap.

    Two threads compile those networks at once, and they would wait for each other on one heap.
    """
    words = [str(argument) for argument in arguments]
    names_a_network = any(x.startswith(("--method", "--backbone", "--config")) for x in words)
    return words[:1] == ["adapt"] and not names_a_network


def _collect_less() -> None:
    """Runs the garbage collector less often. The imports' many objects never become garbage."""
    gc.set_threshold(10_000, 10, 1000)
    atexit.register(gc.freeze)


@contextlib.contextmanager
def _printed_logs() -> Iterator[None]:
    """The library only logs. While a command runs, its notes and warnings are printed."""
    logger, printer = logging.getLogger("artn_jax"), LogPrinter()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(printer)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(printer)
        logger.setLevel(level)
        logger.propagate = propagate


def _exit(message: str, status: int) -> NoReturn:
    print_message(message)
    sys.exit(status)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="artn", description="Unsupervised domain adaptation in JAX and Flax.")
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")

    for module in (adapt, predict, evaluate, check, train, reproduce, suite, devices):
        module.add_commands(commands)
    return parser
