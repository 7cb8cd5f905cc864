"""The parts of `joint_plus` that the digit presets turn on."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from artn_jax.errors import ArtnError
from artn_jax.methods.table import METHODS
from artn_jax.training.state import create_state
from tests.helpers import assert_close, random_batch, run_recipe, tiny_recipe

BATCHES = [random_batch(seed) for seed in range(4)]


def recipe_with(steps=4, **keys):
    return tiny_recipe("joint_plus", replace(METHODS["joint_plus"].keys, **keys), steps=steps)


def test_the_last_phase_of_a_refined_run_never_reads_the_source():
    recipe = recipe_with(pretrain=0.25, refine=0.5, average=0.9, align=2.0, ramp=0)
    spoilt = [
        *BATCHES[:2],
        *(batch | {"source": np.nan * batch["source"]} for batch in BATCHES[2:]),
    ]
    (clean, metrics), (other, _) = run_recipe(recipe, BATCHES), run_recipe(recipe, spoilt)
    jax.tree.map(np.testing.assert_array_equal, clean, other)
    assert ["loss/class" in step for step in metrics] == [True, True, False, False]
    with pytest.raises(ArtnError, match="add up to less than 1"):
        recipe_with(pretrain=0.5, refine=0.5)


def test_the_averaged_teacher_lags_behind_the_network():
    def flat(state):
        return ravel_pytree({"params": state.params, **state.stats})[0]

    one, two = (recipe_with(steps, pretrain=0, average=0.05, ramp=0) for steps in (1, 2))
    first, second = create_state(one, (7,), 0), run_recipe(one, BATCHES)[0]
    found = run_recipe(two, BATCHES)[0].memory["averaged_weights"]
    assert_close(found, 0.05 * flat(first) + 0.95 * flat(second))


def test_guesses_below_the_threshold_teach_nothing():
    metrics = run_recipe(recipe_with(1, pretrain=0, threshold=0.999), BATCHES)[1]
    assert metrics[0]["loss/consistency"] == 0
