"""The error that the command line shows as one line, without a traceback."""

import difflib
import errno
import re
from collections.abc import Iterable, Sequence

# What a parser makes of a file. If one of these lacks an attribute, the file had another layout.
_PARSED = (type(None), dict, list, tuple, str, bytes, int, float)
# Python's words for a call that does not fit the function. Constructors are left out, because
# parsers call them with whatever fields the file has.
_WRONG_CALL = re.compile(r"(?<!__init__)\(\) (got (an unexpected|multiple)|takes|missing \d)")
# A wrong offset inside an archive, or a part that is not where the file says.
_FROM_CONTENT = (None, errno.EINVAL, errno.ENOENT, errno.EISDIR, errno.ENOTDIR)


class ArtnError(ValueError):
    """Something the user can fix. The message names the file or key, and the fix."""


class BadCell(ArtnError):
    """A table can be read, but one of its columns does not hold what it should."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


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


def is_interface_error(error: BaseException) -> bool:
    """Whether a library lacks a module, a name or an argument that its caller relies on."""
    if isinstance(error, AttributeError):
        return not isinstance(error.obj, _PARSED)
    if isinstance(error, TypeError):
        return bool(_WRONG_CALL.search(str(error)))
    return isinstance(error, ImportError | NameError)


def raise_unless_damage(error: Exception) -> None:
    """Raises again what no file's content causes. Call it before blaming a file for an error.

    Someone who is told that a file is damaged may delete it, and still has the real fault: a
    library of another version, too little memory, a permission or a failing connection.
    """
    is_system_error = isinstance(error, OSError) and error.errno not in _FROM_CONTENT
    is_outage = isinstance(error, MemoryError | ConnectionError | TimeoutError | PermissionError)
    if is_system_error or is_outage or is_interface_error(error):
        raise error
