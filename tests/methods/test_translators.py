"""The translators' networks, and what sets each method's losses apart."""

from types import SimpleNamespace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from artn_jax.methods.context import Context, Views
from artn_jax.methods.translators import common, coupled, cycada, dtn, unit
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture
from artn_jax.models.translation import Drawer, Translator, Warp, Zoom
from tests.helpers import assert_close, tiny_recipe

KEY = jax.random.PRNGKey(0)
IMAGES = np.random.default_rng(0).random((3, 8, 7, 6, 1), np.float32)


def first_output(module, *arguments):
    return jax.jit(lambda: module.init_with_output(KEY, *arguments)[0])()


def test_a_drawer_starts_with_the_same_image_for_both_domains_at_any_size():
    codes = np.random.default_rng(0).normal(size=(4, 5))
    drawn = first_output(Drawer(2, common.DOMAINS), codes, (9, 14, 3), Mode())
    assert drawn["source"].shape == (4, 9, 14, 3) and drawn["source"].std(0).min() > 0
    assert_close(drawn["source"], drawn["target"])


def test_a_translator_starts_as_a_near_copy_that_reaches_black_and_white():
    x = IMAGES[0].round()
    made = first_output(Translator(4), x, Mode())
    assert np.abs(made - x).mean() < 0.05 and (made.min(), made.max()) == (0, 1)


def test_a_zoom_halves_distances_from_the_centre_and_its_way_back_undoes_that():
    ramp = np.broadcast_to(np.arange(-4.0, 5)[:, None, None], (1, 9, 9, 1))
    variables = {"params": {"log_step": np.log(0.5) / 10}}
    larger = Zoom().apply(variables, ramp)
    assert_close(larger, ramp / 2)
    assert_close(Zoom().apply(variables, larger, back=True)[:, 2:7, 2:7], ramp[:, 2:7, 2:7])


def warp_variables(zoom=1.0, spread=0.0):
    log_spread = np.log(np.broadcast_to(spread, (2, 2)) / 0.03 + 1e-12) / 10
    return {"params": {"log_step": np.log(zoom) / 10, "log_spread": log_spread}}


COLUMNS = np.broadcast_to(np.arange(-4.0, 5)[:, None], (500, 9, 9, 1))  # Each pixel's own place.


def test_a_warps_way_back_is_a_zooms():
    variables = warp_variables(zoom=1.3, spread=0.5)
    back = Warp().apply(variables, IMAGES[0], KEY, slants=False, back=True)
    assert_close(back, Zoom().apply(variables, IMAGES[0], back=True))


def test_a_warp_zooms_and_moves_each_image_by_up_to_half_a_pixel():
    places = Warp().apply(warp_variables(zoom=1.5), COLUMNS, KEY)[:, 4, 4:6, 0]
    np.testing.assert_allclose(np.diff(places), 1.5, atol=1e-4)
    np.testing.assert_allclose([places[:, 0].min(), places[:, 0].max()], [-0.5, 0.5], atol=0.02)


def test_a_warp_slants_each_image_by_its_own_draw_from_a_spread_that_can_be_learned():
    def spread_of_slants(variables):
        places = Warp().apply(variables, COLUMNS, KEY)[:, 4:6, 4, 0]
        return jnp.diff(places).std()

    spread, gradient = jax.value_and_grad(spread_of_slants)(warp_variables(1, [[0, 0], [0.25, 0]]))
    assert spread == pytest.approx(0.25, rel=0.1)
    wanted = [[0, 0], [10 * spread, 0]]
    np.testing.assert_allclose(gradient["params"]["log_spread"], wanted, atol=1e-2)


def test_unit_slants_its_translations_and_not_the_images_that_it_rebuilds(monkeypatch):
    network = SimpleNamespace(warp=lambda x, key, slants=True: -x if slants else x)
    context = SimpleNamespace(network=network, key=KEY)
    monkeypatch.setattr(unit, "_pixels", lambda _: {"source": IMAGES[0], "target": IMAGES[1]})
    monkeypatch.setattr(common, "as_inputs", lambda _, pixels, domain: pixels)
    pairs = unit._pairs(context)
    assert_close(pairs["source"], IMAGES[0])
    assert_close(pairs["target"], np.concatenate([-IMAGES[1, :4], IMAGES[1, 4:]]))


def coupled_gradients(term, pairs, hidden=(6, 5)):
    """A term of the coupled critic, and its gradient, when both domains' first stages are alike."""
    recipe = tiny_recipe("cogan", architecture=Architecture("mlp", hidden=hidden))
    views = Views(IMAGES[0], np.arange(8) % 3, IMAGES[0])

    def loss(network):
        context = Context(network, recipe.method, recipe.method.phases[0], views, 1.0, {}, Mode())
        return term(context, coupled._Seen(lambda _: dict(zip(common.DOMAINS, pairs, strict=True))))

    @jax.jit
    def run():
        variables = common.start_alike(nn.init(loss, recipe.network)(KEY))
        apply = nn.apply(loss, recipe.network, mutable=True)
        return jax.value_and_grad(lambda x: apply(variables | {"params": x})[0])(
            variables["params"]
        )

    return run()


def moves(tree):
    return any(np.any(x) for x in jax.tree.leaves(tree))


def test_labels_train_the_shared_stages_and_not_the_targets_own():
    _, found = coupled_gradients(lambda *x: coupled._class(*x, 0.0), IMAGES[1:])
    assert set(found["source_extractor"]) == {"dense_0"} and moves(found["source_extractor"])
    assert moves(found["extractor"]["dense_1"]) and not moves(found["extractor"]["dense_0"])


@pytest.mark.parametrize("hidden", [(6, 5), ()])
def test_the_tie_is_nothing_for_a_pair_that_looks_alike_and_else_trains_the_target(
    hidden, monkeypatch
):
    monkeypatch.setattr(coupled, "_CRITIC_NOISE", 0)
    assert coupled_gradients(coupled._tie, IMAGES[[1, 1]], hidden)[0] < 1e-8
    value, found = coupled_gradients(coupled._tie, IMAGES[1:], hidden)
    assert value > 0.1 and (not hidden or moves(found["extractor"]["dense_0"]))


@pytest.mark.parametrize(("accuracy", "wanted"), [(0.59, 0), (0.61, np.log(2))])
def test_cycada_aligns_only_while_its_discriminator_is_right(accuracy, wanted, monkeypatch):
    memory = {}
    context = SimpleNamespace(
        metrics={"discriminator_accuracy": accuracy},
        remember=memory.__setitem__,
        recall=memory.get,
        network=SimpleNamespace(discriminate=lambda x, mode: x),
        mode=Mode(),
    )
    monkeypatch.setattr(cycada, "_logits", lambda _: jnp.zeros((2, 4)))
    monkeypatch.setattr(cycada.dann, "discriminator_loss", lambda *_: 0.0)
    cycada._tell_apart(context)
    assert_close(cycada._pass_for_translated(context), wanted)


def test_dtns_critic_has_a_class_for_each_kind_and_its_generator_wants_the_last(monkeypatch):
    kinds = [20 * jnp.eye(3)[jnp.array([kind, kind])] for kind in range(3)]
    context = SimpleNamespace(inputs=SimpleNamespace(target=kinds[2]))
    monkeypatch.setattr(dtn, "_scores", lambda _, batches: jnp.concatenate(batches))
    monkeypatch.setattr(dtn, "_drawn", lambda _: kinds[:2])
    assert_close((dtn._tell_the_three_apart(context), dtn._pass_for_real(context)), (0, 40))
    monkeypatch.setattr(dtn, "_drawn", lambda _: [kinds[2]] * 2)
    assert_close(dtn._pass_for_real(context), 0)
