"""Prints sentences and tables that hold users' own names."""

import logging
import sys
from collections.abc import Sequence


class LogPrinter(logging.Handler):
    """Prints the library's notes and warnings while a command runs, each warning once."""

    def __init__(self) -> None:
        super().__init__()
        self.warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno < logging.WARNING:
            print_message(text)
        elif text not in self.warnings:
            self.warnings.add(text)
            print_message(f"Warning: {text}")


def was_printed(warning: str) -> bool:
    handlers = logging.getLogger("artn_jax").handlers
    return any(isinstance(one, LogPrinter) and warning in one.warnings for one in handlers)


def print_message(text: str) -> None:
    """A note, a warning or an error, which may have several lines."""
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


def print_paragraph(text: str) -> None:
    print(printable(text))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is set to the left, and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for name, *values in cells:
        figures = (value.rjust(width) for value, width in zip(values, widths[1:], strict=True))
        print("  ".join([name.ljust(widths[0]), *figures]).rstrip())


def printable(text: str) -> str:
    """A name in a user's file must not be able to send commands to the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
