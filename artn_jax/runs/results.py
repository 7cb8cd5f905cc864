"""The figures of a run, as `results.json` holds them."""

from typing import NotRequired, TypedDict

from artn_jax.data.task import Task
from artn_jax.models.layers import Variables
from artn_jax.training import evaluate
from artn_jax.training.devices import Devices
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState

_MONITORED_EXAMPLES = 1000


class Results(TypedDict):
    """Accuracies are fractions, at the last step. They are None without a labelled test set.

    A run that predicts a number has no accuracies. It has root mean squared errors instead, in the
    labels' units.
    """

    method: str
    step: int
    source_accuracy: float | None
    source_test_examples: int
    target_accuracy: float | None
    target_test_examples: int
    source_train_examples: int
    target_train_examples: int
    devices: str
    examples_per_second: float
    seconds: float
    source_rmse: NotRequired[float | None]
    target_rmse: NotRequired[float | None]


def final_results(
    recipe: Recipe, task: Task, state: TrainState, speed: float, seconds: float
) -> Results:
    source, source_count = _score(recipe, state.variables, task, "source")
    target, target_count = _score(recipe, state.variables, task, "target")
    devices = Devices.all().devices
    results = Results(
        method=recipe.method.name,
        step=int(state.step),
        source_accuracy=None if task.quantity else source,
        source_test_examples=source_count,
        target_accuracy=None if task.quantity else target,
        target_test_examples=target_count,
        source_train_examples=len(task.source),
        target_train_examples=len(task.target),
        devices=f"{len(devices)} x {devices[0].device_kind}",
        examples_per_second=speed,
        seconds=seconds,
    )
    if task.quantity:
        results["source_rmse"], results["target_rmse"] = source, target
    return results


def monitor(recipe: Recipe, task: Task, variables: Variables) -> dict[str, float]:
    """Accuracies or errors on samples of the test sets, for the logs."""
    found, name = {}, "rmse" if task.quantity else "accuracy"
    for domain in ("source", "target"):
        score, _ = _score(recipe, variables, task, domain, _MONITORED_EXAMPLES)
        if score is not None:
            found[f"{domain}_{name}"] = score
    return found


def _score(
    recipe: Recipe, variables: Variables, task: Task, domain: str, limit: int | None = None
) -> tuple[float | None, int]:
    examples = task.source_test if domain == "source" else task.target_test
    if examples is None:
        return None, 0
    if task.quantity:
        return evaluate.rmse(recipe, variables, examples, domain, task.quantity, limit)
    correct, count = evaluate.count_correct(recipe, variables, examples, domain, limit)
    return correct / count if count else None, count
