"""Labels that are not one class for each example: measurements, ids, flags and sets."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from artn_jax.data.readers.formats import cells
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.errors import ArtnError, some_of

_FEW = 20  # Up to this many values can be grades, even with fractions.
_FLAGS = re.compile(r"\[?[01](?:\.0?)?(?:[ \t,;]+[01](?:\.0?)?)+\]?")
_ONE_LABEL = "Multi-label data is not offered: each example needs exactly one class."


def check_classes(labels: Labels, where: object) -> list[str]:
    """Refuses labels that cannot be classes. Returns warnings about those that may not be."""
    counts = Counter({x: n for x, n in Counter(labels).items() if x and not cells.is_missing(x)})
    examples, values = some_of(list(counts), 4), _values(counts)
    sets = _sets(counts, r"\s*[|;,]\s*")
    if are_measurements(counts) and not (sets and len(counts) <= _FEW):
        raise ArtnError(
            f"The labels of {where} look like measurements ({examples}). To predict the number, "
            "add --regression, or else name another column with --label-column. If they are "
            "classes, name their column in --categorical."
        )
    if len(counts) > _FEW and len(counts) > 0.9 * counts.total():
        raise ArtnError(
            f"Nearly every label of {where} is different ({examples}), so they are not classes. "
            "Name another column with --label-column."
            + ("" if values is None else " To predict the number, add --regression.")
        )
    if sets:
        raise ArtnError(f"{where} has several classes in one label: '{sets[0]}'. {_ONE_LABEL}")
    if sets := _sets(counts, r"[\s+/]+") or _joined(counts):
        return [f"The label '{sets[0]}' is one class, though it names several. {_ONE_LABEL}"]
    if values is not None and len(counts) > _FEW and (values.min() > 1 or _is_gappy(values)):
        return [
            f"The {len(counts):,} labels of {where} are numbers, and each is taken for a class. "
            "If they are measurements, add --regression."
        ]
    return []


def are_measurements(counts: Counter[str]) -> bool:
    values = _values(counts)
    if values is None or (distinct := len(np.unique(values))) < 3:
        return False
    if np.any(values != np.rint(values)):
        return distinct > min(_FEW, counts.total() / 2)
    # Classes are numbered without many holes, and each has several examples.
    lone = sum(count == 1 for count in counts.values())
    if distinct > 100 and lone and np.ptp(values) > 20 * distinct:
        return True
    return distinct > _FEW and lone > distinct / 4 and _is_gappy(values)


def from_flags(flags: np.ndarray, names: Sequence[str], where: object) -> list[str | None]:
    """The name of the one flag that is set in each row, or None where none is."""
    set_flags = np.nan_to_num(flags) == 1
    if np.any(~set_flags & (np.nan_to_num(flags) != 0)):
        raise ArtnError(
            f"{where} has {len(names)} numbers for each label, and they are not one-hot. "
            "Give one class for each example, or one number with --regression."
        )
    counts = set_flags.sum(1)
    if counts.max() > 1:
        raise ArtnError(
            f"{where} has several flags set for {np.sum(counts > 1):,} example(s). {_ONE_LABEL}"
        )
    pairs = zip(set_flags.argmax(1).tolist(), counts.tolist(), strict=True)
    return [names[place] if count else None for place, count in pairs]


def without_flags(labels: Labels, where: object) -> Labels:
    """Turns labels that are all written like `0 1 0` into class numbers."""
    distinct = {label for label in set(labels) if label is not None}
    if not distinct or not all(map(_FLAGS.fullmatch, distinct)):
        return labels
    rows = {label: re.findall(r"[01](?:\.0?)?", label) for label in distinct}
    widths = {len(row) for row in rows.values()}
    if len(widths) > 1 or all(re.fullmatch(r"\d,\d", label) for label in distinct):
        return labels  # The second are numbers with a decimal comma.
    width = widths.pop()
    flags = np.array([rows[x] if x is not None else [0] * width for x in labels], float)
    return from_flags(flags, [str(place) for place in range(width)], where)


def _values(counts: Counter[str]) -> np.ndarray | None:
    """The labels as numbers, if nearly all are, with or without a unit."""
    numbers, _ = cells.split_units(pa.array(list(counts), pa.string()))
    are_numbers = cells.are_numbers(numbers)
    if not counts or are_numbers.mean() < 0.95:
        return None
    return next(iter(cells.readings(numbers.filter(pa.array(are_numbers))).values()), None)


def _is_gappy(values: np.ndarray) -> bool:
    return bool(np.ptp(values) + 1 > 1.25 * len(values))


def _joined(counts: Counter[str]) -> list[str]:
    """The labels such as `a|b`, whose parts may never stand alone, and `1,2` beside 1 and 2."""
    return [x for x in counts if "|" in x or "," in x and set(x.split(",")) <= counts.keys()]


def _sets(counts: Counter[str], separator: str) -> list[str]:
    """The labels whose parts are labels too, or that are written as lists."""
    bare = {label: fold(re.sub(r"""[\[\]'"]""", "", label)) for label in counts}
    known, sets = set(bare.values()), []
    for label, text in bare.items():
        parts = re.split(separator, text)
        if len(parts) < 2 or re.fullmatch(r"\d+,\d+", text) and len(known) <= 3:
            continue
        if known.issuperset(parts) or label.startswith("['"):
            sets.append(label)
    return sets
