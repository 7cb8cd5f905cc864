"""The only holder of labels that score. They are split off as soon as the target has been read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from artn_jax import files
from artn_jax.adapt.hints import Hints
from artn_jax.analysis.records import LeftOut
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.domains import split_labels
from artn_jax.data.readers.meaning.ids import Ids
from artn_jax.data.readers.meaning.labels import Labels, class_numbers, unknown_message
from artn_jax.data.rows import Inputs, take
from artn_jax.inference.novelty import UNKNOWN
from artn_jax.inference.scoring import with_unknown


class ScoringLabels(NamedTuple):
    """The labels that came with a target, in the user's order."""

    names: Labels
    are_folders: bool  # Then they may be no classes at all.


def split_target(target: Collection) -> tuple[Collection, ScoringLabels]:
    unlabelled, labels = split_labels(target)
    return unlabelled, ScoringLabels(labels, target.folders is not None)


def example_digest(inputs: Inputs, row: int) -> str:
    """Stands for one example as the network takes it, whichever file it is in."""
    return files.digest([np.ascontiguousarray(take(inputs, np.array([row])))])


@dataclass(frozen=True)
class Target:
    """The target as the user knows it. It serves the report, and `pipeline.adapt` never sees it."""

    examples: Collection  # As they were read, without their labels.
    order: np.ndarray  # For each of the task's target rows, its place among the user's.
    inputs: Inputs  # As a model takes them, in the task's order.
    labels: ScoringLabels

    @cached_property
    def names(self) -> list[str]:
        """What `predictions.csv` calls each of the task's rows."""
        names = self.examples.names
        return [str(names[row]) for row in self.order]

    @cached_property
    def ids(self) -> Ids | None:
        """The user's own ids of the task's rows."""
        ids = self.examples.ids
        return ids and replace(ids, values=[ids.values[row] for row in self.order])

    def digest(self, row: int) -> str:
        return example_digest(self.inputs, row)

    def truth(self, hints: Hints) -> tuple[np.ndarray, LeftOut, list[str]]:
        """The class of each of the task's rows, or -1 where no score may count it.

        It also returns why rows are left out, and any warning.
        """
        names = self.labels.names
        labels, unknown = class_numbers(names, hints.answers)
        if labels.max() < 0 and self.labels.are_folders:
            unknown = []
        if hints.unknown:
            labels, unknown = with_unknown(labels, names, unknown, hints.answers.index(UNKNOWN)), []
        has_label = np.array([name is not None for name in names])[self.order]
        labels, is_given = labels[self.order], hints.given >= 0
        warnings = [unknown_message(self.examples.path, unknown)] if unknown else []
        return np.where(is_given, -1, labels), LeftOut.count(labels, has_label, is_given), warnings
