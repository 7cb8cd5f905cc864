"""The error that the command line shows as one line, without a traceback."""

import difflib
from collections.abc import Iterable, Sequence


class ArtnError(ValueError):
    """Something the user can fix. The message names the file or key, and the fix."""


class Interrupted(BaseException):
    """A signal stopped a run after it had saved a checkpoint."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def check_choice(what: str, name: str, choices: Iterable[str]) -> None:
    """Refuses a name that is not among the choices, and suggests the nearest two."""
    known = list(choices)
    if name in known:
        return
    near = difflib.get_close_matches(name.lower(), known, n=2)
    guesses = " or ".join(f"'{choice}'" for choice in near)
    hint = f"Did you mean {guesses}?" if near else f"Choose from: {some_of(known, 24)}."
    raise ArtnError(f"Unknown {what} '{name}'. {hint}")


def some_of(items: Sequence[object], limit: int = 8) -> str:
    """Lists the first few items, for a message."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + rest


def first_line(error: BaseException) -> str:
    """Shortens another library's error so that it fits in ours."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
