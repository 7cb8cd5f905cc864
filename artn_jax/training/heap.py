"""Keeps a CPU step's working memory from one step to the next.

XLA asks for that memory anew in each step. glibc hands large blocks back to the system at once,
and clearing their pages again takes a fifth of a step. Other C libraries are left as they are.
"""

import contextlib
import ctypes
import platform
from collections.abc import Iterator

# The numbers of `mallopt`'s parameters, from malloc.h.
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -2, -3, -4, -8
_MB = 2**20
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: 2047 * _MB, _TOP_PAD: 64 * _MB}
# What glibc settles on by itself in a process that uses large arrays.
_USUAL = {
    _MMAP_MAX: 65_536,
    _MMAP_THRESHOLD: 32 * _MB,
    _TRIM_THRESHOLD: 64 * _MB,
    _TOP_PAD: _MB // 8,
}


def share_among_threads() -> None:
    """A thread's own heap keeps no block above 64 MB. Call this before any thread has started."""
    _set({_ARENA_MAX: 1})


@contextlib.contextmanager
def kept() -> Iterator[None]:
    _set(_KEEPING)
    try:
        yield
    finally:
        _set(_USUAL)
        if _is_glibc():
            ctypes.CDLL(None).malloc_trim(0)


def _set(parameters: dict[int, int]) -> None:
    if _is_glibc():
        for number, value in parameters.items():
            ctypes.CDLL(None).mallopt(number, value)


def _is_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
