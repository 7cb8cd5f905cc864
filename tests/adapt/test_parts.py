"""The rules of `adapt` that need no training."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from artn_jax.adapt import calibration
from artn_jax.adapt.held_out import split
from artn_jax.adapt.hints import parse_shares
from artn_jax.adapt.plan import imbalance_warnings, make_plan, source_weights
from artn_jax.adapt.request import Options
from artn_jax.analysis import scores
from artn_jax.data.readers.meaning import opening
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError
from artn_jax.inference.scoring import as_matrix, confusion, score
from tests.helpers import assert_close

USUAL = np.array([0.5, 0.3, 0.2])


@given(st.lists(st.integers(-1, 3), min_size=1, max_size=200).filter(lambda y: max(y) >= 0))
def test_the_split_uses_each_labelled_row_once_and_trains_on_every_class(labels):
    labels = np.array(labels)
    trained, held_out = split(labels, np.arange(len(labels)))
    assert sorted([*trained, *held_out]) == list(np.flatnonzero(labels >= 0))
    assert set(labels[trained]) == set(labels) - {-1}


def test_balanced_weights_give_each_class_the_same_total():
    labels = np.array([0, 0, 0, 1])
    assert source_weights(labels, None, False) is None
    assert_close(source_weights(labels, None, True), np.array([2, 2, 2, 6]) / 3)
    weights = source_weights(labels, np.array([1, 1, 2, 9]), True)
    assert_close(weights, np.array([0.5, 0.5, 1, 2]))


def test_imbalance_is_named():
    def warning(rare):
        x, y = np.zeros((100, 1)), (np.arange(100) < rare).astype(int)
        return imbalance_warnings(Task((x, y), x, classes=("ok", "fault")))

    assert "'ok' is 93.0% of it, and 'fault' 7.0%" in warning(7)[0] and not warning(30)


@pytest.mark.parametrize(("rows", "steps"), [(300, 600), (40_000, 5937)])
def test_steps_grow_with_the_table(rows, steps):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    source = opening.from_memory("X", x, ["a", "b"] * (rows // 2))
    plan, _ = make_plan([source], opening.from_memory("T", x[:9]), Options())
    assert plan.settings.steps == steps


@given(st.floats(0.4, 0.95))
def test_a_temperature_sets_the_mean_confidence_and_keeps_the_answers(accuracy):
    logits = np.random.default_rng(0).normal(size=(200, 4)) * 3
    temperature = calibration.find_temperature(softmax(logits, 1), accuracy)
    tempered = calibration.tempered(softmax(logits, 1), temperature)
    assert_close(tempered, softmax(logits / temperature, 1))
    assert tempered.max(1).mean() == pytest.approx(accuracy, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("Same", USUAL),
        ("a=0.9", [0.9, 0.06, 0.04]),
        (" A = 90% ,c=0", [0.9, 0.1, 0]),
        ("a=2,b=1,c=1", [0.5, 0.25, 0.25]),
        ({"b": 0.3}, USUAL),
    ],
)
def test_target_shares(text, shares):
    assert_close(parse_shares(text, "abc", USUAL), np.array(shares))


@pytest.mark.parametrize("text", ["", "a", "z=0.1", "a=30", "a=-1", "a=nan", "a=0.1,A=0.2"])
def test_bad_target_shares_are_refused(text):
    with pytest.raises(ArtnError, match="--target-shares"):
        parse_shares(text, "abc", USUAL)


def test_scores_leave_out_unknown_labels():
    true, predicted = np.array([0, 0, 0, 1, -1]), np.array([0, 0, 1, 0, 2])
    found = score(true, predicted, 3)
    assert (found.accuracy, found.examples, found.recalls) == (0.5, 4, [2 / 3, 0, None])
    assert found.mean_recall == 1 / 3 and found.precisions == [2 / 3, 0, None]
    assert as_matrix(confusion(true, predicted), 3) == [[2, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_label_free_scores_have_their_known_values():
    sure, unsure = np.tile(np.eye(4), (5, 1)), np.full((20, 4), 0.25)
    assert_close([scores.infomax(sure), scores.infomax(unsure)], [1, 0])
    assert_close([scores.bnm(sure), scores.bnm(unsure)], [1, 0.25])
    source = np.array([[0.6, 0.4], [0.7, 0.3], [0.8, 0.2], [0.9, 0.1]])
    assert scores.atc(source, np.array([1, 0, 0, 0]), np.array([[0.55, 0.45], [0.2, 0.8]])) == 0.5
    a, b = np.random.default_rng(0).normal(size=(2, 500, 200))
    assert scores.a_distance(a, b) < 0.2 and scores.a_distance(a, b + 1) == 2
