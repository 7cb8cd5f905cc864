from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax

import artn_jax as aj
from artn_jax.losses import self_training
from artn_jax.methods.discrepancy import DISCREPANCIES
from tests.helpers import assert_close


def pair(seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((6, 4), np.float32), rng.random((9, 4), np.float32) ** 2


def test_reversal_negates_the_gradient_and_traces_its_coefficient():
    traces = []

    @jax.jit
    def value_and_gradient(x, coefficient):
        traces.append(1)
        return jax.value_and_grad(lambda x: (aj.reverse_gradient(x, coefficient) ** 2).sum())(x)

    x = jnp.array([1.0, -2.0])
    for coefficient in (0.0, 0.3, 2.0):
        assert_close(value_and_gradient(x, coefficient), (5.0, -coefficient * 2 * x))
    assert len(traces) == 1


@given(st.floats(0, 1))
def test_schedule_is_the_papers(progress):
    assert_close(aj.reversal_schedule(progress), 2 / (1 + np.exp(-10 * progress)) - 1)


def test_known_values():
    zeros = jnp.zeros((2, 4))
    assert_close(aj.classification_loss(zeros, jnp.array([0, 3])), np.log(4))
    assert_close(aj.entropy_loss(zeros), np.log(4))
    assert_close(aj.domain_loss(jnp.log(jnp.array([3.0])), jnp.zeros(3)), -np.log(0.75 * 0.5))
    assert_close(aj.cosine_loss(jnp.array([[1.0, 0]]), jnp.array([[3.0, 4]])), -0.6)
    x, y = pair()
    assert_close(aj.kronecker_product(x, y[:6])[2], np.kron(x[2], y[2]))


@pytest.mark.parametrize("x", [np.zeros((4, 3)), 1e4 * (2 * np.eye(4, 3) - 1)], ids=["0", "1e4"])
def test_losses_and_gradients_stay_finite(x):
    def every_loss(x):
        p = jax.nn.softmax(x)
        return [
            aj.classification_loss(x, jnp.array([1, 1, 0, 2])),
            aj.domain_loss(x[:, 0], x[:, 1]),
            aj.cosine_loss(x, x[::-1]),
            aj.entropy_loss(x),
            self_training.consistency_loss(x, self_training.sharpen(-x, 0.5)),
            self_training.share_loss(p[0], jnp.array([0.0, 1, 0])),
            *(gap(context(x, x, x[::-1], x)) for gap in DISCREPANCIES.values()),
        ]

    found = jax.jit(lambda x: (every_loss(x), jax.jacrev(every_loss)(x)))(x.astype(np.float32))
    assert all(np.isfinite(value).all() for value in jax.tree.leaves(found))


def context(source, source_logits, target, target_logits):
    return SimpleNamespace(
        source=SimpleNamespace(features=source, logits=source_logits),
        target=SimpleNamespace(features=target, logits=target_logits),
        is_regression=False,
    )


@pytest.mark.parametrize(
    "loss, shapes, wanted",
    [
        (aj.classification_loss, [(4, 3), (4, 1)], "labels has the shape [4, 1]. It must be [n=4]"),
        (aj.classification_loss, [(4, 3), (4, 3)], "labels has the shape"),
        (aj.classification_loss, [(4, 3), (1,)], "labels has the shape"),
        (aj.domain_loss, [(4, 2), (4, 2)], "source_logits"),
        (aj.cosine_loss, [(4, 3), (1, 3)], "transformed"),
        (aj.entropy_loss, [(4,)], "logits"),
        (aj.kronecker_product, [(4, 3), (4,)], "labels"),
        (aj.linear_mmd, [(4, 3), (4, 1)], "[m, width=3]"),
        (aj.gaussian_mmd, [(4,), (4,)], "source"),
        (aj.coral, [(4, 3), (4, 1)], "target"),
        (aj.central_moment_discrepancy, [(4, 3), (3,)], "target"),
    ],
)
def test_a_wrong_shape_is_refused_and_not_broadcast(loss, shapes, wanted):
    with pytest.raises(aj.ArtnError) as error:
        loss(*map(np.zeros, shapes))
    assert wanted in str(error.value)


def reference_mmd(layers, bandwidths):
    kernel = 1
    for (a, b), factors in zip(layers, bandwidths, strict=True):
        x = np.concatenate([a, b])
        distances, scale = cdist(x, x, "sqeuclidean"), pdist(x, "sqeuclidean").mean()
        kernel = kernel * sum(np.exp(-distances / (scale * factor)) for factor in factors)
    n = len(layers[0][0])
    return kernel[:n, :n].mean() + kernel[n:, n:].mean() - 2 * kernel[:n, n:].mean()


@given(st.integers(0, 1000))
def test_discrepancies_equal_independent_implementations(seed):
    (a, b), (p, q), five = pair(seed), pair(seed + 1), (0.25, 0.5, 1, 2, 4)
    assert_close(aj.linear_mmd(a, b), np.linalg.norm(a.mean(0) - b.mean(0)) ** 2)
    assert_close(aj.gaussian_mmd(a, b), reference_mmd([(a, b)], [five]))
    assert_close(aj.joint_mmd([a, p], [b, q]), reference_mmd([(a, b), (p, q)], [five, (1,)]))
    products = [
        np.stack(list(map(np.kron, x, y))) for x, y in ((a, softmax(p, 1)), (b, softmax(q, 1)))
    ]
    assert_close(
        DISCREPANCIES["tensor_mmd"](context(a, p, b, q)), reference_mmd([products], [five])
    )
    assert_close(aj.coral(a, b), np.linalg.norm(np.cov(a.T) - np.cov(b.T)) ** 2 / 64, 1e-7)
    moments = [scipy.stats.moment(a, k) - scipy.stats.moment(b, k) for k in range(2, 6)]
    wanted = sum(map(np.linalg.norm, [a.mean(0) - b.mean(0), *moments]))
    assert_close(aj.central_moment_discrepancy(a, b), wanted)


def test_expected_shares_follow_a_skewed_target_and_ignore_small_errors():
    source = jnp.full(10, 0.1)
    assert_close(
        self_training.expected_shares(source, source + 0.02 * (-1) ** jnp.arange(10)), source
    )
    skewed = jnp.array([0.5, 0.3, 0.2] + [0.0] * 7)
    assert_close(self_training.expected_shares(source, skewed), skewed)
