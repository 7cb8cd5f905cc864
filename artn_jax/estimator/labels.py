"""A caller's labels are numbers or strings, and the rest of the library names classes in text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from artn_jax.errors import ArtnError
from artn_jax.inference.novelty import UNKNOWN


class LabelNames:
    """The text that stands for each label. `others` may hold labels that the source lacks."""

    def __init__(self, classes: np.ndarray, others: Iterable[Any], unknown: Any = False) -> None:
        self.names = tuple(map(str, classes.tolist()))
        self._names = dict(zip(classes.tolist(), self.names, strict=True))
        self.has_unknown = unknown is not False and unknown is not None
        if self.has_unknown:
            self._names[_unknown_label(unknown, classes.tolist())] = UNKNOWN
        for label in others:
            if isinstance(label, float) and label.is_integer() and classes.dtype.kind in "iu":
                label = int(label)  # NaN for a gap has made floats of all the labels.
            self._names.setdefault(label, str(label))
        self._labels = {name: label for label, name in self._names.items()}

    def name_of(self, label: Any) -> str:
        return self._names.get(label, str(label))

    def label_of(self, name: str) -> Any:
        return self._labels[name]


def _unknown_label(asked: Any, classes: list[Any]) -> Any:
    is_text = isinstance(classes[0], str)
    label = asked
    if asked is True:
        label = UNKNOWN if is_text else -1
    if isinstance(label, str) != is_text or (label in classes and label != UNKNOWN):
        raise ArtnError(
            f"{label!r} cannot be the label of unknown examples beside such as {classes[0]!r}. "
            "Pass unknown= a label of the same type that is not a class."
        )
    return label


def given_labels(y_target: Any, rows: int, classes: np.ndarray) -> dict[int, Any]:
    """The labels in `y_target`, by row. None, NaN, "" and -1 mark a gap, unless one is a class."""
    labels = np.asarray(y_target, object)
    if labels.shape != (rows,):
        raise ArtnError(
            f"X_target has {rows} rows, and y_target the shape {labels.shape}. Give one value for "
            "each row, with None or -1 where the label is not known."
        )
    gaps = {"", -1, "-1"} - set(classes.tolist())
    given = {row: y for row, y in enumerate(labels.tolist()) if not pd.isna(y) and y not in gaps}
    is_text = isinstance(classes.tolist()[0], str)
    for label in given.values():
        if isinstance(label, str) != is_text:
            raise ArtnError(
                f"y_target has the label {label!r}, and y has such as {classes.tolist()[0]!r}. "
                "Give both in the same type."
            )
    return given
