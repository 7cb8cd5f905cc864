"""The parts of a summary and of `results.json` that are the same for a class and a number."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from artn_jax.adapt.folder import sheets
from artn_jax.adapt.folder.answers import Answers
from artn_jax.adapt.folder.sample import Sample
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.scoring import Target
from artn_jax.analysis.previews import Previews
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, Adaptation, AnySummary, Choice, Example
from artn_jax.drift import moves
from artn_jax.inference.model import Model

_MOST_COLUMNS = 40  # Of a row that is shown.
_MOST_MOVES = 10


@dataclass(frozen=True)
class Review:
    """What a summary needs besides the models."""

    target: Target
    sample: Sample
    asked: list[int]  # The rows of to_label.csv.
    to_train: Answers  # This command's `--labels`.
    number: int  # The round's.

    @cached_property
    def previews(self) -> Previews:
        def cells(rows: np.ndarray) -> list[list[str]]:
            return sheets.shown_values(self.target, rows, _MOST_COLUMNS)[1]

        columns = sheets.shown_values(self.target, np.arange(1), _MOST_COLUMNS)[0]
        return Previews(self.target.names.__getitem__, self.target.inputs, tuple(columns), cells)

    def adaptation(
        self, plan: Plan, models: Sequence[Model], advised: Choice, choice: Choice, given: int
    ) -> Adaptation:
        """`given` is the number of labels that trained."""
        purposes, moved = self.sample.purposes, []
        if not plan.source.is_synthetic:
            moved = moves.between(plan.task.source.inputs, plan.inputs, models)
        elif profile := plan.source.profile:
            moved = moves.since(profile, plan.inputs, models[0])
        return Adaptation(
            advised=advised,
            choice=choice,
            round=self.number,
            given_labels=given,
            moved=tuple(moved[:_MOST_MOVES]),
            to_label=self._listed(dict.fromkeys(self.asked, sheets.TRAIN)),
            to_check=self._listed({row: purposes[row] for row in self.sample.unanswered}),
            unsampled=len(self.target.order) - given - len(self.sample.rows),
        )

    def _listed(self, purposes: Mapping[int, str]) -> tuple[Example, ...]:
        """Without the model's answers, which would sway whoever labels them."""
        none = np.zeros(len(self.target.order))
        examples = self.previews.examples(np.array(list(purposes), int), none, none)
        return tuple(
            replace(example, fingerprint=sheets.fingerprint(purpose, self.target.digest(row)))
            for example, (row, purpose) in zip(examples, purposes.items(), strict=True)
        )


def results_with(
    before: dict[str, Any], after: dict[str, Any], summary: AnySummary, **more: Any
) -> dict[str, Any]:
    """The kept model's figures, the verdict, and then both models' figures."""
    assert summary.adaptation is not None
    adaptation, choice = summary.adaptation, summary.adaptation.choice
    both = {SOURCE_ONLY: before, ADAPTED: after}
    verdict = {
        "kept": choice.kept,
        "verdict": choice.verdict,
        "reason": choice.reason,
        "warnings": summary.warnings,
        "round": adaptation.round,
        "given_labels": adaptation.given_labels,
        "target_left_out": dataclasses.asdict(summary.left_out),
        "candidates": [dataclasses.asdict(member) for member in adaptation.opinions],
    }
    return both[choice.kept] | verdict | more | both
