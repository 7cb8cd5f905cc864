"""The adapted network is compiled in a thread, while the source-only one trains."""

import threading

import numpy as np
import pytest

from artn_jax import DomainAdaptationClassifier, cli
from artn_jax.adapt import adapters
from artn_jax.adapt.committee import problem
from artn_jax.runs import loop
from artn_jax.training import heap


def fitted():
    rng = np.random.default_rng(0)
    x, target = rng.normal(size=(90, 3)), rng.normal(0.3, size=(70, 3))
    model = DomainAdaptationClassifier(steps=20).fit(x, x[:, 0] > 0, X_target=target)
    return model.predict_proba(target)


@pytest.mark.parametrize("most_rows", [50, 3000])
def test_the_adapted_step_is_traced_once_and_not_in_the_main_thread(most_rows, monkeypatch):
    traced, step = [], loop.train_step

    def spy(recipe, *rest):
        traced.append((recipe.method.name, threading.current_thread() is threading.main_thread()))
        return step(recipe, *rest)

    monkeypatch.setattr(problem, "_MOST_ROWS", most_rows)
    monkeypatch.setattr(loop, "train_step", spy)
    loop.compiled_step.cache_clear()
    fitted()
    loop.compiled_step.cache_clear()
    assert sorted(traced) == [("auto", False), ("source_only", True)]


def test_the_model_is_the_same_if_the_thread_fails(monkeypatch):
    usual = fitted()
    monkeypatch.setattr(adapters, "compile_ahead", lambda job: 1 / 0)
    np.testing.assert_array_equal(fitted(), usual)


def test_a_finished_network_is_not_compiled_again(again, monkeypatch):
    compiled = []
    monkeypatch.setattr(adapters.run, "compile_for", lambda *given: compiled.append(given))
    again()
    assert not compiled


@pytest.mark.parametrize(
    ("words", "is_shared"),
    [("adapt a b", False), ("adapt a b --backbone=resnet50", True), ("train", True)],
)
def test_threads_share_a_heap_only_where_a_step_may_be_large(words, is_shared, monkeypatch):
    calls = []
    monkeypatch.setattr(heap, "share_among_threads", lambda: calls.append(1))
    monkeypatch.setattr(cli, "command", lambda arguments: 0)
    cli.main(words.split())
    assert bool(calls) == is_shared
