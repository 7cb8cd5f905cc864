"""Values that stand in a column of labels for "no label"."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from artn_jax.data.readers.formats.names import Labels
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers, value_of

_MINUS_ONE = Decimal(-1)
_WORDS = (
    *("unknown", "unk", "unlabelled", "unlabeled", "unassigned", "unclassified", "unannotated"),
    *("undefined", "missing", "no label", "not labelled", "not labeled", "tbd", "todo"),
)
_KEEP = "If it is a class, name the labels' column in --categorical."


def _filling(labels: Labels) -> str | None:
    """The placeholder that is the only label, if there is one."""
    distinct = sorted(label for label in set(labels) if label is not None)
    values = set(map(value_of, distinct))
    return distinct[0] if len(values) == 1 and values <= {_MINUS_ONE, *_WORDS} else None


def in_source(source: Labels, target: Labels) -> tuple[list[str], list[str]]:
    """The source's labels that mean no label, and warnings that say what was assumed.

    Two classes must remain, so -1 and 1 are always classes.
    """
    spellings = {value_of(x): x for x in sorted(x for x in set(source) if x is not None)}
    marks, warnings = [], []
    if (mark := _filling(target)) and value_of(mark) in spellings and len(spellings) > 2:
        marks.append(spellings.pop(value_of(mark)))
        warnings.append(f"'{mark}' is every label of the target, so it means no label. {_KEEP}")
    others = set(spellings) - {_MINUS_ONE}
    has_negatives = any(isinstance(value, Decimal) and value < 0 for value in others)
    if _MINUS_ONE in spellings and len(others) > 1 and not has_negatives:
        if others == {0, 1}:  # As for negative, neutral and positive.
            warnings.append("The label -1 is taken for a class. If it means no label, empty it.")
        else:
            marks.append(spellings[_MINUS_ONE])
            warnings.append(f"The label -1 is taken to mean no label. {_KEEP}")
    for value, word in spellings.items():
        if value in _WORDS:
            warnings.append(
                f"The label '{word}' is taken for a class. If it means no label, empty it."
            )
    return marks, warnings


def without(labels: Labels, marks: list[str]) -> Labels:
    values = set(map(value_of, marks))
    blanked = {x for x in set(labels) if x is not None and value_of(x) in values}
    return [None if label in blanked else label for label in labels] if blanked else labels


def unless_filled(collection: Collection, classes: Sequence[object]) -> Collection:
    """Without its labels, if they are all one placeholder that is none of the classes."""
    mark = _filling(collection.labels)
    if mark is None or class_numbers([mark], classes)[0][0] >= 0:
        return collection
    note = f"Every label of {collection.path} is '{mark}', so it has no labels."
    return replace(collection, labels=[None] * len(collection)).noting(note)
