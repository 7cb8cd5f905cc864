"""What is predicted, a class or a number, as one value. The run folder is the same for both."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

from artn_jax.adapt.folder.classification import Classification
from artn_jax.adapt.folder.regression import Regression
from artn_jax.adapt.folder.review import Review
from artn_jax.adapt.folder.rounds import Round
from artn_jax.adapt.folder.sample import Sample
from artn_jax.adapt.networks import Workdir
from artn_jax.adapt.plan import Plan
from artn_jax.adapt.request import Options
from artn_jax.analysis.records import AnySummary, Choice
from artn_jax.data.task import Task
from artn_jax.inference.model import Model


class Outcome(Protocol):
    """What the run folder needs of the trained models."""

    @property
    def models(self) -> dict[str, Model]: ...  # The source-only one, and any adapted one.
    @property
    def choice(self) -> Choice: ...
    @property
    def raw(self) -> Task: ...
    @property
    def differs(self) -> np.ndarray: ...  # The rows that the random sample should favour.
    def questions(self, count: int) -> np.ndarray: ...


OutcomeT = TypeVar("OutcomeT", bound=Outcome)


class Goal(Protocol[OutcomeT]):
    def warnings(self, checked: Mapping[int, str]) -> list[str]:
        """About the labels that were given. It refuses bad ones, before any training."""

    def adapt(self, workdir: Workdir) -> OutcomeT:
        """Trains the models, and chooses one."""

    def checked(self, outcome: OutcomeT, sample: Sample) -> OutcomeT:
        """Measures them on the sample's labels, and chooses again."""

    def summary(self, outcome: OutcomeT, review: Review) -> AnySummary:
        """For the terminal and the report."""

    def results(self, outcome: OutcomeT, summary: Any) -> dict[str, Any]:
        """For `results.json`, from that summary."""


def goal_of(plan: Plan, current: Round, options: Options) -> Goal[Any]:
    return (Regression if plan.task.quantity else Classification)(plan, current, options)
