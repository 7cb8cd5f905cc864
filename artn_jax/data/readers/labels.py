"""Users' class names: which spellings are one class, and how two domains' names match."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from artn_jax.errors import ArtnError, some_of

MAX_CLASSES = 5_000
LABEL_NAMES = ("label", "labels", "class", "target", "y")

Labels = Sequence[str | None]  # None for an example without one.


def fold(name: str) -> str:
    """A name without the differences that nobody means: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_classes(labels: Labels, where: object) -> tuple[str, ...]:
    """The source's classes, each in its most common spelling. Numbers sort by value."""
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for label in labels if label is not None).most_common():
        spellings.setdefault(_key(label), label)
    classes = [spellings[key] for key in sorted(spellings, key=_order)]
    if not classes:
        raise ArtnError(
            f"{where} has no labels. The source needs a folder for each class, or a label in each "
            "line or row."
        )
    if len(classes) == 1:
        raise ArtnError(f"{where} has only one class, '{classes[0]}'. It needs at least two.")
    if len(classes) > MAX_CLASSES:
        raise ArtnError(
            f"{where} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that the labels are classes, not ids or measurements."
        )
    return tuple(classes)


def class_numbers(labels: Labels, classes: Sequence[object]) -> tuple[np.ndarray, list[str]]:
    """Each label's place among the classes, or -1; and the labels that are not among them."""
    exact = {_key(str(name)): index for index, name in enumerate(classes)}
    loose = {_order(key): index for key, index in exact.items()}  # So that 7 finds 007.
    numbers = {
        label: exact.get(_key(label), loose.get(_order(_key(label)), -1))
        for label in set(labels)
        if label is not None
    }
    unknown = sorted(label for label, number in numbers.items() if number < 0)
    return np.array([-1 if x is None else numbers[x] for x in labels], np.int32), unknown


def unknown_message(where: object, unknown: Sequence[str]) -> str:
    return (
        f"{where} has classes that the source lacks: {some_of(unknown)}. Their examples count as "
        "unlabelled, and each will be given one of the source's classes. Rename or remove them, or "
        "add them to the source."
    )


def _key(label: str) -> str:
    if whole := re.fullmatch(r"\+?(-?\d+)(?:[.,]0+)?", label):
        return whole[1]  # A spreadsheet or pandas writes 1 as 1.0.
    return label if len(label) == 1 else fold(label)  # Letters a and A may be two classes.


def _order(key: str) -> tuple[int, int, str]:
    return (0, int(key), "") if re.fullmatch(r"-?\d{1,99}", key) else (1, 0, fold(key))
