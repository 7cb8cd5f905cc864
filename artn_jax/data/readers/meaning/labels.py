"""Users' class names: which spellings are one class, and how two domains' names match."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from artn_jax.data.readers.formats.cells import TRUTH
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.errors import ArtnError, some_of

MAX_CLASSES = 5_000
# These may be classes: North America, or "not applicable". "None" always is one.
_PERHAPS_NO_LABEL = ("na", "n/a", "null", "\\n", "-", ".")
_ALPHABET = 10  # With this many letters as classes, a and A are meant to differ.
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,99}(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]{1,2})?")


def value_of(label: str) -> Decimal | str:
    """What all spellings of a label share. 7, 007 and 7.0 are one number."""
    text = fold(label)
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else text


def find_classes(
    labels: Labels, where: object, deliberate: bool = False, exact: bool = False
) -> tuple[str, ...]:
    """The source's classes, each in its most common spelling. Numbers sort by value.

    `deliberate` names, such as those of folders, are neither typing slips nor marks for a gap.
    Of `exact` ones, no two are one class.
    """
    counts = Counter({label: n for label, n in Counter(labels).items() if label is not None})
    if not deliberate:
        for gap in _gaps(counts):
            del counts[gap]
    letters = {fold(label) for label in counts if len(label) == 1 and label.isalpha()}
    keeps_case = deliberate or len(letters) >= _ALPHABET
    are_truths = not (deliberate or letters) and None not in map(truth_of, counts)
    spellings: dict[object, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        if exact or keeps_case and fold(label) in letters:
            spellings[label] = label
        else:
            spellings.setdefault(truth_of(label) if are_truths else value_of(label), label)
    classes = sorted(spellings.values(), key=_order)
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
            "Check that the labels are classes, and not ids. For measurements, add --regression."
        )
    return tuple(classes)


def class_numbers(labels: Labels, classes: Sequence[object]) -> tuple[np.ndarray, list[str]]:
    """Each label's place among the classes, or -1; and the labels that are not among them."""
    distinct = {label for label in set(labels) if label is not None}
    numbers = match_names(distinct, list(map(str, classes)))
    unknown = [x for x in distinct if numbers[x] < 0 and fold(x) not in _PERHAPS_NO_LABEL]
    return np.array([-1 if x is None else numbers[x] for x in labels], np.int32), sorted(unknown)


def match_names(found: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """The place of each name among the known ones, or -1. TRUE finds 1 if all are truth values."""
    exact = {name: place for place, name in enumerate(known)}
    by_value = {value_of(name): place for place, name in reversed(list(enumerate(known)))}
    places = {name: exact.get(name, by_value.get(value_of(name), -1)) for name in found}
    truths = {truth_of(name): place for place, name in enumerate(known)}
    ours = [name for name in places if fold(name) not in _PERHAPS_NO_LABEL]
    if None not in truths and len(truths) == len(known) and None not in map(truth_of, ours):
        places |= {name: truths.get(truth_of(name), -1) for name in ours}
    return places


def truth_of(name: str) -> int | None:
    value = value_of(name)
    if isinstance(value, Decimal):
        return int(value) if value in (0, 1) else None
    return TRUTH.get(value)


def spelling_warnings(labels: Labels, classes: Sequence[str], deliberate: bool) -> list[str]:
    """Says which spellings were joined or kept apart, and what NA was taken for."""
    warnings = []
    places = match_names(sorted(label for label in set(labels) if label is not None), classes)
    joined = [
        f"'{x}' as '{classes[at]}'" for x, at in places.items() if at >= 0 and x != classes[at]
    ]
    if joined:
        warnings.append(f"Some classes have several spellings. Read {some_of(joined, 5)}.")
    folded = Counter(map(fold, classes))
    if twins := [name for name in classes if folded[fold(name)] > 1]:
        warnings.append(f"These differ only in case, and are separate classes: {some_of(twins)}.")
    bare = {name: re.sub(r"(?<=[a-z])[ _-](?=\w)|\.$", "", fold(name)) for name in classes}
    spellings = Counter(bare[name] for name in {fold(name): name for name in classes}.values())
    if alike := [f"'{name}'" for name in classes if spellings[bare[name]] > 1]:
        warnings.append(
            f"These differ only in punctuation, and are separate classes: {some_of(alike)}."
        )
    for label, place in places.items():
        if fold(label) in _PERHAPS_NO_LABEL and place < 0:
            warnings.append(f"The label '{label}' is taken for a gap. If it is a class, rename it.")
        elif fold(label) in _PERHAPS_NO_LABEL and not deliberate:
            warnings.append(f"The label '{label}' is taken for a class. If it is a gap, empty it.")
    return warnings


def unknown_message(where: object, unknown: Sequence[str]) -> str:
    return (
        f"{where} has classes that the source lacks: {some_of(unknown)}. Their examples count as "
        "unlabelled, and each will be given one of the source's classes. Rename or remove them, or "
        "add them to the source."
    )


def _gaps(counts: Counter[str]) -> list[str]:
    """The labels that mark a gap. NA is a class among EU and AS, or beside a single other one."""
    gaps = [label for label in counts if fold(label) in _PERHAPS_NO_LABEL]
    others = [label for label in counts if label not in gaps]
    if len(others) == 1:
        return []
    if all(re.fullmatch("[A-Z]{2}", label) for label in others):
        return [gap for gap in gaps if gap != "NA"]
    return gaps


def _order(label: str) -> tuple[int, Decimal | str, str]:
    value = value_of(label)
    return (0 if isinstance(value, Decimal) else 1, value, label)
