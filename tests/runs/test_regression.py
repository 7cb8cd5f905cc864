"""Tasks whose label is a number, from the record to a finished run."""

from dataclasses import asdict, replace

import jax
import numpy as np
import pytest

from artn_jax.data.quantity import Quantity
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError
from artn_jax.experiment import train
from artn_jax.methods.table import FOR_REGRESSION, METHODS
from artn_jax.models.network import Architecture
from artn_jax.runs import run
from artn_jax.runs.recipes import check_regression
from artn_jax.runs.settings import Settings
from artn_jax.training.state import create_state
from artn_jax.training.step import train_step
from tests.helpers import numeric_batch, run_recipe, tiny_recipe

X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
Y = 1000 + 50 * X[:, 0].astype(float)
KEYS = {"model.hidden": (16,), "model.backbone": "mlp", "data.normalize": "none", "steps": 200}
KEYS |= {"optimizer.name": "adam", "optimizer.learning_rate": 0.02, "evaluations": 1}


def test_fractions_or_the_keyword_make_a_regression_task():
    whole = np.rint(Y).astype(int) - 1000
    assert Task((X, Y), X).classes == ("value",)
    assert Task((X, whole % 3), X).quantity is None
    task = Task((X, whole), X, target_test=(X, whole), regression=True)
    again = replace(task, source=Examples(X[:9], whole[:9]))
    assert again.quantity == task.quantity == Quantity.fit(whole)
    assert again.source.labels.tolist() == whole[:9].tolist() and again.classes == ("value",)
    assert replace(again, quantity=None).quantity == Quantity.fit(whole[:9])
    with pytest.raises(ArtnError, match="regression=True"):
        Task((X, whole.astype(float)), X)
    with pytest.raises(ArtnError, match="NaN"):
        Task((X, np.append(Y[1:], np.nan)), X)


def test_a_run_learns_the_number_and_scores_it_in_its_own_units(tmp_path):
    some = np.where(np.arange(200) < 150, Y + 20, np.nan)
    task, settings = Task((X, Y), X, (X, Y), (X, some)), Settings(method="dann").with_keys(KEYS)
    done = train(settings, tmp_path, task, quiet=True)
    results = done.results
    assert results["source_rmse"] < 8 and results["target_test_examples"] == 150
    predicted = task.quantity.decode(done.outputs(X, "target")[1][:, 0])
    wanted = np.sqrt(np.nanmean((predicted - some) ** 2))
    assert results["target_rmse"] == pytest.approx(wanted, rel=1e-4)
    assert results["source_accuracy"] is results["target_accuracy"] is None
    assert done.model.preprocessing["quantity"] == asdict(task.quantity)
    other = replace(task, quantity=Quantity(0.0, 1.0))
    assert run.prepare(settings, other).digest != run.prepare(settings, task).digest


def test_auto_follows_encoded_guesses():
    task = Task((X, Y), X + 8, soft_labels=np.full((200, 1), -1.5))
    settings = Settings(method="auto").with_keys(KEYS)
    done = run.fit(settings, run.prepare(settings, task), None, quiet=True)
    assert done.outputs(task.target, "target")[1].mean() == pytest.approx(-1.5, abs=0.15)


@pytest.mark.parametrize("ensemble", [False, True])
def test_the_loss_is_hubers_with_weights(ensemble):
    architecture = Architecture("mlp", hidden=(16,), ensemble=ensemble)
    recipe = tiny_recipe("source_only", classes=1, architecture=architecture)
    state = create_state(recipe, (7,), 0)
    silent = jax.tree.map(np.zeros_like, state.params["classifier"])
    state = replace(state, params=state.params | {"classifier": silent})
    batch = numeric_batch(size=2) | {"labels": np.float32([0.5, -5]), "weights": np.float32([2, 1])}
    metrics = jax.jit(train_step, static_argnums=(0, 1))(
        recipe, recipe.method.phase(0), state, batch
    )[1]
    assert metrics["loss/class"] == pytest.approx((2 * 0.125 + 8) / 2)


@pytest.mark.parametrize("method", [*FOR_REGRESSION[2:10], "sa"])
def test_each_method_moves_a_regression_head(method):
    check_regression(Settings(method=method))
    metrics = run_recipe(tiny_recipe(method, classes=1), [numeric_batch()] * 4)[1]
    assert metrics[1]["loss/class"] < metrics[0]["loss/class"]
    assert np.isfinite(metrics[-1]["loss/total"])


def test_what_needs_classes_is_refused_before_a_folder_is_made(tmp_path):
    for method in METHODS.keys() - set(FOR_REGRESSION):
        with pytest.raises(ArtnError, match=f"^{method} needs classes"):
            train(Settings(method=method), tmp_path / "run", Task((X, Y), X))
    assert not (tmp_path / "run").exists()
    for key, value in {"entropy": 0.1, "product": "logits", "discrepancy": "tensor_mmd"}.items():
        with pytest.raises(ArtnError, match=f"^objective.{key}={value} needs classes"):
            check_regression(Settings(method="dann").with_keys({f"objective.{key}": value}))
