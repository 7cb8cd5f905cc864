"""A few target labels."""

from dataclasses import replace

import numpy as np
import pytest

from artn_jax.adapt.committee import advise, classifiers, few_labels
from artn_jax.adapt.committee.candidates import Vote
from tests.adapt.committee.problems import accuracy, answers, blobs, pose


def with_labels(problem, truth, rows):
    given = np.full(len(truth), -1)
    given[rows] = truth[rows]
    return replace(problem, given=given)


def test_labels_undo_a_swap_that_nothing_else_could_show():
    source, source_labels = blobs([50] * 4, seed=1)
    target, groups = blobs([50] * 4, seed=2)
    truth = np.array([1, 0, 2, 3])[groups]
    problem, baseline = pose(source, source_labels, target + 1)
    before = advise(problem, baseline)
    asked = before.questions(20)
    after = advise(with_labels(problem, truth, asked), baseline)
    assert accuracy(before, truth) < 0.55 and accuracy(after, truth) > 0.9
    old, new = (after.estimate(x) for x in (baseline.probabilities.argmax(1), answers(after)))
    assert old.value < new.value - 0.1
    assert not set(after.questions(20)) & set(asked)


def test_the_first_questions_cover_every_group_and_narrow_the_range():
    target, truth = blobs([80, 60, 40, 20], seed=2)
    problem, baseline = pose(*blobs([50] * 4, seed=1), target + 1)
    before = advise(problem, baseline)
    assert set(truth[before.questions(6)]) == {0, 1, 2, 3}
    after = advise(with_labels(problem, truth, before.questions(30)), baseline)
    wide, narrow = (one.estimate(answers(one)) for one in (before, after))
    assert narrow.high - narrow.low < wide.high - wide.low


def test_a_label_adds_a_class():
    source, source_labels = blobs([50, 50, 50, 0], seed=1)
    target, truth = blobs([50] * 4, seed=2)
    problem, baseline = pose(source, source_labels, target, class_count=4)
    rows = np.concatenate([np.flatnonzero(truth == label)[:3] for label in range(4)])
    assert accuracy(advise(with_labels(problem, truth, rows), baseline), truth) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_the_closed_form_equals_leaving_a_label_out(seed):
    rng = np.random.default_rng(seed)
    x, errors = rng.normal(size=(12, 4)), rng.normal(size=(6, 3))
    kernel, known = x @ x[:6].T, np.arange(12) < 6
    whole = few_labels._correction(kernel, known, 0.1)
    without = few_labels._correction(kernel[:, 1:], known & (np.arange(12) > 0), 0.1)
    expected = without.spread[0] @ errors[1:]
    np.testing.assert_allclose(whole.left_out[0] @ errors, expected, atol=1e-4)


def test_a_right_vote_is_not_corrected():
    x, labels = blobs([10, 10], seed=0)
    truth, known = np.eye(2, dtype=np.float32)[labels], np.arange(20) < 6
    options = [few_labels._correction(x @ x[known].T, known, 0.1)]
    fixed, left_out = few_labels._corrected(Vote("right", truth), known, truth[known], options)
    np.testing.assert_allclose(fixed.answer, truth, atol=1e-6)
    np.testing.assert_allclose(left_out, truth[known], atol=1e-6)


def test_a_label_does_not_choose_the_vote_that_answers_for_it():
    truth = np.array([[1.0, 0.0]])
    weights, left_out = few_labels._weighed([truth, 1 - truth], truth, np.ones(2), 2.0)
    assert weights[0] / weights[1] == pytest.approx(np.e)
    np.testing.assert_allclose(left_out, [[0.5, 0.5]])


def test_labels_find_swapped_classes_that_overlap_among_many_idle_columns():
    def rows(seed):
        x, labels = blobs([100] * 4, seed, width=4, apart=1.5)
        return np.c_[x, np.random.default_rng(seed).normal(size=(400, 60))], labels

    target, groups = rows(2)
    truth = np.array([1, 2, 3, 0])[groups]
    problem, baseline = pose(*rows(1), target)
    advice = advise(with_labels(problem, truth, np.arange(24)), baseline)
    assert accuracy(advice, truth) > np.mean(baseline.probabilities.argmax(1) == groups) - 0.05


def test_on_a_table_the_columns_that_tell_classes_apart_count_most():
    x, labels = blobs([100, 100], seed=1, width=1, apart=10)
    x = np.c_[x, np.random.default_rng(0).normal(size=(200, 9))]
    problem = pose(x, labels, x)[0]
    assert classifiers.importances(problem, x)[0] > 0.5
    assert np.ptp(classifiers.importances(replace(problem, kind="embeddings"), x)) == 0


def test_with_every_row_labelled_the_labels_give_the_estimate():
    source, source_labels = blobs([20] * 4, seed=1)
    target, groups = blobs([20] * 4, seed=2)
    truth = np.array([1, 0, 2, 3])[groups]
    problem, baseline = pose(source, source_labels, target)
    advice = advise(with_labels(problem, truth, np.arange(80)), baseline)
    before = baseline.probabilities.argmax(1)
    old, new = advice.estimate(before), advice.estimate(advice.without_own_label(truth))
    assert old.value == np.mean(before == truth) and old.high < new.low < new.value
