"""The figures of a run, as `results.json` holds them."""

from typing import TypedDict

from artn_jax.data.task import Examples, Task
from artn_jax.models.layers import Variables
from artn_jax.training import evaluate
from artn_jax.training.devices import Devices
from artn_jax.training.recipe import Recipe
from artn_jax.training.state import TrainState

_MONITORED_EXAMPLES = 1000


class Results(TypedDict):
    """Accuracies are fractions, at the last step. They are None without a labelled test set."""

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


def final_results(
    recipe: Recipe, task: Task, state: TrainState, speed: float, seconds: float
) -> Results:
    source, source_count = _accuracy(recipe, state.variables, task.source_test, "source")
    target, target_count = _accuracy(recipe, state.variables, task.target_test, "target")
    devices = Devices.all().devices
    return Results(
        method=recipe.method.name,
        step=int(state.step),
        source_accuracy=source,
        source_test_examples=source_count,
        target_accuracy=target,
        target_test_examples=target_count,
        source_train_examples=len(task.source),
        target_train_examples=len(task.target),
        devices=f"{len(devices)} x {devices[0].device_kind}",
        examples_per_second=speed,
        seconds=seconds,
    )


def monitor(recipe: Recipe, task: Task, variables: Variables) -> dict[str, float]:
    """Accuracies on samples of the test sets, for the logs."""
    found = {}
    for domain, examples in (("source", task.source_test), ("target", task.target_test)):
        accuracy, _ = _accuracy(recipe, variables, examples, domain, _MONITORED_EXAMPLES)
        if accuracy is not None:
            found[f"{domain}_accuracy"] = accuracy
    return found


def _accuracy(
    recipe: Recipe,
    variables: Variables,
    examples: Examples | None,
    domain: str,
    limit: int | None = None,
) -> tuple[float | None, int]:
    if examples is None:
        return None, 0
    correct, count = evaluate.count_correct(recipe, variables, examples, domain, limit)
    return correct / count if count else None, count
