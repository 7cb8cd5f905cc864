"""The ensemble for tables."""

import jax
import numpy as np

from artn_jax import Architecture, Mode, Network
from artn_jax.models import tabular
from tests.helpers import assert_close

NETWORK = Network(Architecture("mlp", hidden=(8, 4), ensemble=True), 3)
X = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)


def member_logits(variables, x):
    features = NETWORK.apply(variables, x, Mode())[0]
    return NETWORK.apply(variables, features, Mode(), method="classify_by_member")


def test_the_answer_is_the_mean_of_members_that_share_no_weights():
    variables = NETWORK.init(jax.random.key(0), X, Mode())
    assert_close(member_logits(variables, X).mean(1), NETWORK.apply(variables, X, Mode())[1])
    slopes = jax.grad(lambda v: member_logits(v, X)[:, 0, 0].sum())(variables)
    layers = slopes["params"]["extractor"]["dense_ensemble"]
    moved = {name: np.any(layer["kernel"], (1, 2)).tolist() for name, layer in layers.items()}
    assert moved == {
        "ramps": [True, False],
        "smooth": [False, False],
        "dense_1": [True, False, False, False],
        "linear": [False, False],
    }


def test_ramp_members_stay_level_beyond_the_range_and_the_others_go_on():
    variables = NETWORK.init(jax.random.key(0), X, Mode())
    near, far = (member_logits(variables, size * np.sign(X)) for size in (2, 4))
    assert np.any(near != far, (0, 2)).tolist() == [False] * 2 + [True] * 4


def test_the_ramps_of_a_column_add_up_to_it_and_a_gap_gives_zeros():
    x = np.float32([[[-1.2, 0, 0.3, 1.4]]])
    ramps = tabular._ramps(x).reshape(4, 12)
    assert_close(ramps.sum(1) * 0.25, x[0, 0])
    assert not ramps[1].any()
