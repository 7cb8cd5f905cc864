"""Each part's gradient against the papers' updates, from plain formulas with no reversal layer."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from artn_jax.losses.papers import entropy_loss
from artn_jax.methods.context import Views
from artn_jax.methods.table import METHODS
from artn_jax.models.layers import Mode
from artn_jax.training.state import create_state
from artn_jax.training.step import compute_gradients
from tests.helpers import assert_close, random_batch, tiny_recipe

BATCH = random_batch()
XS, YS, XT = BATCH["source"], BATCH["labels"], BATCH["target"]
RAMP = 2 / (1 + np.exp(-10 / 4)) - 1  # At step 1 of 4.


def dense(p, x):
    return x @ p["kernel"] + p.get("bias", 0)


def stage(p, x):
    x = dense(p["dense"], x)
    x = (x - x.mean(0)) / jnp.sqrt(x.var(0) + 1e-5)
    return jnp.maximum(x * p["norm"]["scale"] + p["norm"]["bias"], 0)


def extract(p, x):
    return stage(p["dense_1"], stage(p["dense_0"], x))


def is_source(p, x):
    return jax.nn.sigmoid(dense(p["output"], jnp.maximum(dense(p["hidden_0"], x), 0)))


def domain(p, source, target):
    return -jnp.log(is_source(p, source)).mean() - jnp.log(1 - is_source(p, target)).mean()


def cross_entropy(logits):
    return -jnp.log(jax.nn.softmax(logits)[np.arange(len(YS)), YS]).mean()


def ours_and_theirs(objective, terms, step=1):
    recipe, rng = tiny_recipe("dann", objective=objective), np.random.default_rng(1)
    state = create_state(recipe, (7,), 0)
    # Away from the start, where some gradients are zero by symmetry.
    params = jax.tree.map(lambda x: x + rng.normal(0, 0.3, x.shape).astype("f"), state.params)
    state = replace(state, params=params, step=jnp.array(step))
    compute, gradients = jax.jit(compute_gradients, static_argnums=(0, 1, 2)), {}
    for phase in recipe.method.phases:
        for update in phase.updates:
            gradients |= compute(recipe, phase, update, state, Views(XS, YS, XT), state.key).by_part
    return gradients, jax.jit(jax.jacrev(terms))(params)


def check(gradients, parts, wanted):
    assert set(gradients) == set(wanted)
    for name, factors in wanted.items():
        terms = [jax.tree.map(lambda g, f=f: f * g, parts[t][name]) for t, f in factors.items()]
        assert all(
            any(np.abs(g).max() > 1e-4 for g in jax.tree.leaves(parts[t][name])) for t in factors
        )
        assert_close(gradients[name], jax.tree.map(lambda *g: sum(g), *terms), 1e-4)


def test_artn_follows_algorithm_1():
    def terms(p):
        g = t = XS
        for i in range(2):
            g = stage(p["extractor"][f"dense_{i}"], g)
            t = p["tower"][f"scale_{i}"] * stage(p["tower"][f"dense_{i}"], t) + g
        lengths = jnp.sqrt(((g * g).sum(1) + 1e-8) * ((t * t).sum(1) + 1e-8))
        return {
            "class": cross_entropy(dense(p["classifier"]["output"], t)),
            "domain": domain(p["discriminator"], t, extract(p["extractor"], XT)),
            "cosine": -((g * t).sum(1) / lengths).mean(),
        }

    features = {"class": 1, "domain": -0.7 * RAMP, "cosine": 0.2}
    wanted = {"extractor": features, "tower": features}
    wanted |= {"classifier": {"class": 1}, "discriminator": {"domain": 1}}
    check(*ours_and_theirs(replace(METHODS["artn"].keys, reversal=0.7), terms), wanted)


@pytest.mark.parametrize("product", ["features", "logits"])
@pytest.mark.parametrize("through_softmax", [False, True])
def test_dart_follows_its_objective(product, through_softmax):
    def terms(p):
        gs, gt = extract(p["extractor"], XS), extract(p["extractor"], XT)
        fs, ft = dense(p["classifier"]["output"], gs), dense(p["classifier"]["output"], gt)
        residual = dense(
            p["residual"]["output"], jnp.maximum(dense(p["residual"]["hidden"], fs), 0)
        )
        predicted = jax.nn.softmax(ft)
        used = predicted if through_softmax else jax.lax.stop_gradient(predicted)
        a, b = (gs, gt) if product == "features" else (fs, ft)
        kron = jax.vmap(jnp.kron)
        return {
            "class": cross_entropy(fs + residual),
            "entropy": -(predicted * jnp.log(predicted)).sum(1).mean(),
            "domain": domain(p["discriminator"], kron(a, np.eye(3)[YS]), kron(b, used)),
        }

    plain = {"class": 1, "entropy": 0.6 * RAMP}
    adversarial = plain | {"domain": -0.5 * RAMP}
    wanted = {"extractor": adversarial, "residual": {"class": 1}, "discriminator": {"domain": 0.5}}
    wanted["classifier"] = adversarial if through_softmax or product == "logits" else plain
    switches = {"product": product, "product_gradient": through_softmax, "domain": 0.5}
    check(*ours_and_theirs(replace(METHODS["dart"].keys, **switches), terms), wanted)


def test_adda_moves_the_target_extractor_by_the_inverted_labels():
    def terms(p):
        gs, gt = extract(p["source_extractor"], XS), extract(p["extractor"], XT)
        return {
            "class": cross_entropy(dense(p["classifier"]["output"], gs)),
            "domain": domain(p["discriminator"], gs, gt),
            "inverted": -jnp.log(is_source(p["discriminator"], gt)).mean(),
        }

    wanted = {"source_extractor": {"class": 1}, "classifier": {"class": 1}}
    wanted |= {"discriminator": {"domain": 1}, "extractor": {"inverted": 1}}
    check(*ours_and_theirs(METHODS["adda"].keys, terms, step=3), wanted)


def test_with_source_statistics_a_target_loss_does_not_train_through_the_source_batch():
    keys = replace(METHODS["source_only"].keys, entropy=1.0, ramp_entropy=False)
    recipe = tiny_recipe("dart", keys)
    phase, state = recipe.method.phases[0], create_state(recipe, (7,), 0)
    update = replace(phase.updates[0], terms=phase.updates[0].terms[1:])
    found = compute_gradients(recipe, phase, update, state, Views(XS, YS, XT), state.key)

    def entropy(params):  # The running statistics are constants here.
        return entropy_loss(recipe.network.apply({"params": params, **found.stats}, XT, Mode())[1])

    assert_close(found.by_part, jax.grad(entropy)(state.params))
