import functools
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest

from artn_jax.config import PRESETS, load_settings
from artn_jax.data.augment import Augmentation
from artn_jax.methods.table import METHODS
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.runs.recipes import make_recipe
from artn_jax.training.devices import Devices, run_steps
from artn_jax.training.optimizer import Optimization, descend, learning_rate, start_moments
from artn_jax.training.state import create_state
from artn_jax.training.step import make_views, train_step
from tests.helpers import assert_close, random_batch, run_recipe, tiny_recipe

BATCHES = [random_batch(seed) for seed in range(4)]


def step_of(recipe):
    return functools.partial(train_step, recipe, recipe.method.phase(len(recipe.method.phases) - 1))


def test_many_steps_a_call_equal_single_steps():
    recipe = tiny_recipe("joint")
    single, one = create_state(recipe, (7,), 0), jax.jit(step_of(recipe))
    for batch in BATCHES:
        single, metrics = one(single, batch)
    many, series = run_recipe(recipe, BATCHES)
    assert_close(many, single, 1e-6)
    assert_close(series[-1]["loss/total"], metrics["loss/total"])
    assert {"loss/class", "loss/domain", "loss/cosine", "loss/entropy"} <= set(metrics)


def test_source_only_ignores_the_target_and_adabn_takes_only_its_statistics():
    def after(method, shift):
        recipe, batch = tiny_recipe(method), random_batch()
        batch["target"] += shift
        return jax.jit(step_of(recipe))(create_state(recipe, (7,), 0), batch)[0]

    assert_close(after("source_only", 0), after("source_only", 3), 0)
    a, b = after("adabn", 0), after("adabn", 3)
    assert_close((a.params, a.stats["batch_stats"]), (b.params, b.stats["batch_stats"]), 0)
    means = [
        state.stats["target_stats"]["extractor"]["dense_0"]["norm"]["mean"] for state in (a, b)
    ]
    assert not np.allclose(*means)


def totals(method, name="loss/total", **keys):
    recipe = tiny_recipe(method, replace(METHODS[method].keys, **keys))
    return np.array([step.get(name, np.nan) for step in run_recipe(recipe, BATCHES)[1]])


def test_release_drops_the_share_term_from_the_last_steps_only():
    keys = {"method": "joint_plus", "pretrain": 0.1}
    term = (totals(name="ramp", **keys) * totals(name="loss/shares", **keys))[2]
    assert abs(term) > 1e-3
    assert_close((totals(**keys) - totals(release=0.5, **keys))[:3], np.array([0, 0, term]))


def test_a_ramp_of_0_gives_ramped_terms_their_full_weight_at_once():
    first = run_recipe(tiny_recipe("dan", replace(METHODS["dan"].keys, ramp=0)), BATCHES)[1][0]
    assert first["loss/discrepancy"] > 0.01
    assert_close(first["loss/total"], first["loss/class"] + first["loss/discrepancy"])


def test_without_pretraining_no_class_shares_are_forced():
    method = tiny_recipe("joint_plus", replace(METHODS["joint_plus"].keys, pretrain=0)).method
    assert [term.name for term in method.terms()] == ["class", "consistency"]


def test_adda_starts_from_the_source_extractor_and_then_moves_only_the_targets():
    recipe = tiny_recipe("adda")
    only_pretraining = replace(recipe.method, phases=(replace(recipe.method.phases[0], share=1),))
    before = run_recipe(replace(recipe, method=only_pretraining, steps=2), BATCHES)[0].params
    after = run_recipe(recipe, BATCHES)[0].params
    for part in ("source_extractor", "classifier"):
        assert_close(after[part], before[part])
    moves = jax.tree.map(np.subtract, after["extractor"], before["source_extractor"])
    assert 0 < max(np.abs(move).max() for move in jax.tree.leaves(moves)) < 0.05


def test_a_bfloat16_step_is_near_the_float32_one_and_keeps_float32_weights():
    exact, rough = (
        run_recipe(tiny_recipe("joint", mode=Mode(dtype=dtype)), BATCHES)
        for dtype in ("float32", "bfloat16")
    )
    assert rough[1][0]["loss/total"] != exact[1][0]["loss/total"]
    assert_close(rough[1][-1]["loss/total"], exact[1][-1]["loss/total"], 0.03)
    assert {x.dtype.name for x in jax.tree.leaves(rough[0].variables)} == {"float32"}


def moves(settings, ones):
    moments = {part: start_moments(settings, ones[part]) for part in ones}
    moved = descend(settings, settings.learning_rate, ones, ones, moments)[0]
    return jax.tree.map(lambda x: x - 1, moved)


def test_a_restarting_schedule_has_a_whole_cosine_in_each_phase():
    rate = learning_rate(Optimization(schedule="restarting"), 300, [0, 100, 300])
    short, long = (learning_rate(Optimization(), steps) for steps in (100, 200))
    assert_close([rate(s) for s in (0, 2, 99)], [short(s) for s in (0, 2, 99)], 1e-9)
    assert_close([rate(100 + s) for s in (0, 4, 199)], [long(s) for s in (0, 4, 199)], 1e-9)


def test_a_phase_can_go_without_augmentation():
    recipe = tiny_recipe("dann", augmentation=Augmentation(noise=1.0, target=True))
    for is_augmented in (True, False):
        phase = replace(recipe.method.phases[0], is_augmented=is_augmented)
        views = make_views(recipe, phase, BATCHES[0], jax.random.PRNGKey(0))
        for name in ("source", "target"):
            assert np.array_equal(getattr(views, name), BATCHES[0][name]) != is_augmented


def test_darts_schedule_and_rate_for_new_layers():
    settings = Optimization("sgd", 0.01, 0.0, schedule="stepwise", new_layer_rate=10)
    rate = learning_rate(settings, 30_000)
    assert_close([rate(2999), rate(3000), rate(6000)], [0.01, 0.0092, 0.008464], 1e-7)
    ones = {"extractor": {"layer3_0": 1.0, "dense_0": 1.0}, "classifier": {"output": 1.0}}
    wanted = {"extractor": {"layer3_0": -0.01, "dense_0": -0.1}, "classifier": {"output": -0.1}}
    assert_close(moves(settings, ones), wanted)


def test_the_residual_block_learns_slowly():
    settings = Optimization("sgd", 0.1, 0.0, schedule="constant")
    ones = {"residual": {"output": 1.0}, "classifier": {"output": 1.0}}
    wanted = {"residual": {"output": -0.001}, "classifier": {"output": -0.1}}
    assert_close(moves(settings, ones), wanted, 1e-6)


def lowered(recipe, shape, platform):
    state = jax.eval_shape(lambda: create_state(recipe, shape, 0))
    batches = jax.tree.map(lambda x: np.stack([x, x]), random_batch(size=2, shape=shape))
    steps = jax.jit(functools.partial(run_steps, step_of(recipe)))
    return state, steps.trace(state, batches, {}).lower(lowering_platforms=(platform,)).as_text()


class Accelerator:
    platform, axis_name, has_bfloat16 = "tpu", None, True


def test_frozen_stages_have_no_backward_pass_and_no_optimizer_state():
    settings = load_settings("office31:source_only", {"model.backbone": "resnet18"})
    settings = replace(settings, model=replace(settings.model, frozen_stages=5))
    state, text = lowered(make_recipe(settings, 3, Accelerator()), (32, 32, 3), "cuda")
    assert set(state.frozen["trunk"]) == {"stem", "layer1_0", "layer1_1", "layer2_0", "layer2_1"}
    assert "layer2" not in str(jax.tree.structure(state.optimizer))
    # 20 forward, 10 for the trained kernels, and 8 for inputs that are not the trunk's output.
    assert text.count("stablehlo.convolution") == 38
    assert "bf16" in text
    assert {x.dtype.name for x in jax.tree.leaves(state.params)} == {"float32"}


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
@pytest.mark.parametrize("config", ["svhn_mnist:joint", "mnist_mnistm:joint_plus"])
def test_step_lowers_for_accelerators_without_cpu_operations(config, platform):
    settings = load_settings(config)
    recipe = make_recipe(settings, 10, Accelerator())
    text = lowered(recipe, (28, 28, 3), platform)[1]
    assert "stablehlo.convolution" in text and "select_and_scatter" in text
    assert "optimization_barrier" not in text and "callback" not in text
    assert make_recipe(settings, 10, Devices.all()).mode.cpu_ops


@pytest.mark.parametrize("method", ["artn", "joint_plus", "adda"])
def test_methods_run_on_a_transformer(method):
    recipe = tiny_recipe(method, architecture=Architecture("dinov2_small", frozen_stages=11))
    state = jax.eval_shape(lambda: create_state(recipe, (28, 28, 3), 0))
    batch = random_batch(size=2, shape=(28, 28, 3))
    after = jax.eval_shape(step_of(recipe), state, batch)[0]
    assert set(after.params["extractor"]) == {"layer_10", "layer_11", "token", "dense_0"}


def test_every_preset_builds_its_papers_method():
    methods = {name: load_settings(name).method for name in PRESETS}
    assert {methods[n] for n in ("svhn_mnist", "mnist_mnistm", "syn_svhn", "amazon_reviews")} == {
        "artn"
    }
    assert {methods[n] for n in ("mnist_usps", "usps_mnist", "office31", "imageclef")} == {"dart"}
    artn = load_settings("office31:artn")
    assert (artn.model.backbone, artn.batch_size, artn.objective.reversal) == ("resnet34", 40, 0.6)
    assert load_settings("svhn_mnist:published").optimizer.name == "sgd"


def test_the_step_imports_without_the_data_libraries():
    code = "import sys, artn_jax.training.step; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"tensorflow_datasets", "grain", "pandas", "sklearn", "torch"}
