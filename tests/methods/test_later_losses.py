"""The losses of CDAN, MCC, MDD, MCD, VFAE and the translators, against sums written out."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from scipy import integrate, stats
from scipy.special import expit, softmax

from artn_jax.losses import generative, predictions
from artn_jax.methods import discrepancy
from artn_jax.methods.context import Views
from artn_jax.models.layers import Mode
from artn_jax.training.state import create_state
from artn_jax.training.step import compute_gradients
from tests.helpers import assert_close, random_batch, tiny_recipe

LOGITS = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32) * 2


def certainty(logits):
    weights = 1 + np.exp(-stats.entropy(softmax(logits, axis=1), axis=1))
    return weights / weights.mean()


def test_class_confusion():
    p, weights = softmax(LOGITS / 2.5, axis=1), certainty(LOGITS / 2.5)
    together = sum(w * np.outer(row, row) for w, row in zip(weights, p, strict=True))
    together /= together.sum(1, keepdims=True)
    assert_close(predictions.class_confusion(LOGITS, 2.5), (together.sum() - together.trace()) / 3)
    assert_close(predictions.class_confusion(jnp.zeros((5, 4)), 1), 0.75)
    assert_close(predictions.class_confusion(100 * jnp.eye(3), 1), 0)


def test_disagreement_is_finite_where_the_probability_rounds_to_one():
    assert_close(predictions.disagreement_loss(jnp.zeros((1, 4)), jnp.array([2])), -np.log(0.75))
    sure, first = jnp.array([[200.0, 0]]), jnp.array([0])
    value, gradient = jax.value_and_grad(predictions.disagreement_loss)(sure, first)
    assert_close((value, gradient), (200, np.array([[1, -1]])))


def test_classifier_discrepancy():
    one, other = np.log([[0.2, 0.8]]), np.log([[0.5, 0.5]])
    assert_close(predictions.classifier_discrepancy(one, other), 0.3)


def test_gaussian_divergence_equals_its_integral():
    q, prior = stats.norm(0.7, 0.5), stats.norm(-1, 2)
    wanted = integrate.quad(lambda z: q.pdf(z) * (q.logpdf(z) - prior.logpdf(z)), -9, 9)[0]
    found = generative.gaussian_divergence(np.full(2, 0.7), np.log([0.25] * 2), -1, np.log(4))
    assert_close(found, 2 * wanted)


def test_a_critic_and_its_generator_want_opposite_scores():
    ones, zeros = jnp.ones(3), jnp.zeros(3)
    assert (generative.critic_loss(ones, zeros), generative.realism_loss(zeros)) == (0, 1)
    assert (generative.critic_loss(ones, ones), generative.realism_loss(ones)) == (0.5, 0)


class Case:
    """A method's network on one batch, late in training, where the ramp is near 1."""

    def __init__(self, method, shape=(7,)):
        self.recipe, batch = tiny_recipe(method, steps=100), random_batch(shape=shape)
        self.state = create_state(self.recipe, shape, 0).replace(step=jnp.array(99))
        self.views = Views(batch["source"], batch["labels"], batch["target"])

    def update(self, index=0):
        phase = self.recipe.method.phases[-1]
        arguments = phase.updates[index], self.state, self.views, jax.random.PRNGKey(0)
        return jax.jit(compute_gradients, static_argnums=(0, 1, 2))(self.recipe, phase, *arguments)

    def call(self, function, params=None):
        variables = self.state.variables | {"params": self.state.params | (params or {})}
        return self.recipe.network.apply(variables, method=function, mutable=True)[0]

    def outputs(self, params=None):
        domains = self.views.source, self.views.target
        return self.call(lambda net: [net(x, Mode(train=True)) for x in domains], params)


def test_cdan_weighs_the_discriminators_loss_by_certainty():
    case, wanted = Case("cdan"), 0
    for is_target, (features, logits) in enumerate(case.outputs()):
        joint = np.einsum("nf,nc->nfc", features, softmax(logits, axis=1)).reshape(8, -1)
        is_source = expit(case.call(lambda net, joint=joint: net.discriminate(joint, Mode())))
        wanted -= np.mean(certainty(logits) * np.log(1 - is_source if is_target else is_source))
    assert_close(case.update().losses.metrics["loss/domain"], wanted)


def test_mdd_trains_the_rival_against_the_extractor():
    case = Case("mdd")

    def losses(params):
        outputs = case.outputs(params)
        source, target = (
            jax.nn.softmax(case.call(lambda net, x=x: net.rival(x, Mode()), params))[
                jnp.arange(8), logits.argmax(1)
            ]
            for x, logits in outputs
        )
        supervised = -jax.nn.log_softmax(outputs[0][1])[jnp.arange(8), case.views.labels].mean()
        return jnp.stack([supervised, -4 * jnp.log(source).mean() - jnp.log(1 - target).mean()])

    found, both = case.update(), jax.jit(jax.jacobian(losses))(case.state.params)
    assert_close(found.losses.metrics["loss/domain"], losses(case.state.params)[1])
    assert_close(found.by_part["rival"], jax.tree.map(lambda x: x[1], both["rival"]))
    reversed_ = jax.tree.map(lambda x: x[0] - 0.1 * x[1], both["extractor"])
    assert_close(found.by_part["extractor"], reversed_, 1e-3)


def test_mcds_classifiers_raise_the_discrepancy_that_its_extractor_lowers():
    case = Case("mcd")
    first, second, third = (case.update(index) for index in range(3))
    features, logits = case.outputs()[1]
    other = case.call(lambda net: net.second_classifier(features, Mode()))
    discrepancy = np.abs(softmax(logits, axis=1) - softmax(other, axis=1)).mean()
    assert_close(second.losses.total, first.losses.total - discrepancy, 1e-4)
    assert_close(third.losses.total, discrepancy, 1e-4)
    assert set(second.by_part) == {"classifier", "second_classifier"}
    assert set(third.by_part) == {"extractor"}


def test_jan_moves_the_features_and_leaves_the_predictions_alone():
    def distance(features, logits):
        source = SimpleNamespace(features=features[:3], logits=logits[:3])
        target = SimpleNamespace(features=features[3:], logits=logits[3:])
        return discrepancy.jan(SimpleNamespace(source=source, target=target, is_regression=False))

    by_features, by_logits = jax.jit(jax.grad(distance, (0, 1)))(LOGITS**2, LOGITS)
    assert by_features.any() and not by_logits.any()
