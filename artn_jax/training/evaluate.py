"""Runs a train state over examples, for accuracies, errors and analyses."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from artn_jax.data.batches import batch_size_for, each_batch, in_batches
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.quantity import Quantity
from artn_jax.data.rows import Inputs
from artn_jax.data.task import Examples
from artn_jax.methods.context import target_mode
from artn_jax.models.network import Network
from artn_jax.training import hosts
from artn_jax.training.recipe import Recipe


def outputs(
    recipe: Recipe, variables: Any, inputs: Inputs, domain: str, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Features and logits on the "source" or "target" path, computed by this process's devices."""
    rows = np.arange(len(inputs)) if rows is None else rows
    run, size = _on_local_devices(recipe, variables, domain), _batch_size(inputs)
    features, logits = in_batches(run, inputs, rows, size)
    return features, logits


def _batch_size(inputs: Inputs) -> int:
    return batch_size_for(inputs.shape[1:]) * jax.local_device_count()


def _on_local_devices(recipe: Recipe, variables: Any, domain: str) -> Callable[[np.ndarray], Any]:
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), ("batch",))
    whole, split = (jax.NamedSharding(mesh, jax.P(*axes)) for axes in ((), ("batch",)))
    variables = jax.device_put(variables, whole)

    def run(x: np.ndarray) -> Any:
        return _run(recipe, domain, variables, jax.device_put(x, split))

    return run


def count_correct(
    recipe: Recipe, variables: Any, examples: Examples, domain: str, limit: int | None = None
) -> tuple[int, int]:
    """How many labelled examples are right, and how many there are. Each is counted once."""
    rows, correct = _sampled(examples.labels >= 0, limit), 0
    for labels, logits in _own_share(recipe, variables, examples, domain, rows):
        correct += int(np.sum(logits.argmax(-1) == labels))
    return int(hosts.gather(np.array(correct, np.int32)).sum()), len(rows)


def rmse(
    recipe: Recipe,
    variables: Any,
    examples: Examples,
    domain: str,
    quantity: Quantity,
    limit: int | None = None,
) -> tuple[float | None, int]:
    """The root mean squared error in the user's units, and how many examples have a label."""
    rows, squares = _sampled(np.isfinite(examples.labels), limit), 0.0
    for labels, z in _own_share(recipe, variables, examples, domain, rows):
        squares += float(np.sum((quantity.decode(z[:, 0].astype(np.float64)) - labels) ** 2))
    # The processes exchange float32, in which a root fits where a square may not.
    roots = hosts.gather(np.array(np.sqrt(squares / max(len(rows), 1)), np.float32))
    return float(np.linalg.norm(np.ravel(roots).astype(float))) if len(rows) else None, len(rows)


def _sampled(is_labelled: np.ndarray, limit: int | None) -> np.ndarray:
    rows = np.flatnonzero(is_labelled)
    if limit is not None and len(rows) > limit:
        rows = np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    return rows


def _own_share(
    recipe: Recipe, variables: Any, examples: Examples, domain: str, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The labels and the logits of this process's share of the rows, batch by batch."""
    mine = rows[jax.process_index() :: jax.process_count()]
    run = _on_local_devices(recipe, variables, domain)
    for batch, (_, logits) in each_batch(run, examples.inputs, mine, _batch_size(examples.inputs)):
        yield examples.labels[batch], logits


@functools.partial(jax.jit, static_argnums=(0, 1))
def _run(recipe: Recipe, domain: str, variables: Any, x: Array) -> tuple[Array, Array]:
    """In full float32, as the saved model predicts, whatever the precision of training."""
    mode = replace(recipe.mode, dtype="float32")

    def run(model: Network, x: Array) -> tuple[Array, Array]:
        if domain == "target":
            return model(x, target_mode(recipe.method, mode))
        features = recipe.method.source_path(model, x, mode).features
        return features, recipe.method.source_head(model, model.classify(features, mode))

    with jax.default_matmul_precision("highest"):
        x = normalize(to_float(x), recipe.normalization)
        features, logits = nn.apply(run, recipe.network)(variables, x)
    return features, logits
