import jax
import numpy as np

from artn_jax.models.layers import BatchNorm, Mode
from tests.helpers import assert_close

X = np.random.default_rng(0).normal(size=(2, 16, 3)).astype(np.float32)


def normalize(x, mode, running_mean=0.0):
    variables = BatchNorm().init(jax.random.key(0), X[0], Mode())
    variables["batch_stats"]["mean"] += running_mean
    return BatchNorm().apply(variables, x, mode, mutable=["batch_stats"])[0]


def by_the_definition(x):
    return (x - x.mean(0)) / (x.var(0) + 1e-5) ** 0.5


def test_values_and_gradients_follow_the_definition():
    for running_mean in (0.0, 2.0):
        found, backward = jax.vjp(lambda x, m=running_mean: normalize(x, Mode(True), m), X[0])
        wanted, wanted_backward = jax.vjp(by_the_definition, X[0])
        assert_close((found, backward(X[1])), (wanted, wanted_backward(X[1])))


def test_a_large_mean_does_not_round_the_variance_away():
    assert_close(normalize(X[0] + 3000, Mode(True), 2995.0), by_the_definition(X[0]), 1e-3)
    assert np.isfinite(normalize(X[0] * 1e-3 + 3000, Mode(True))).all()


def test_devices_confer_once():
    run = jax.make_jaxpr(lambda x: normalize(x, Mode(True, axis_name="a")), axis_env=[("a", 2)])
    assert str(run(X[0])).count("psum") == 1
