"""Labels and the recall of a rare class."""

from dataclasses import replace

import numpy as np
import pytest

from artn_jax.adapt.committee import Baseline, advise, make_problem, operating_point
from artn_jax.adapt.committee.classes import normalized
from tests.adapt.committee.problems import answers, pose


def rows(common, rare, seed):
    labels = np.repeat([0, 1], [common, rare])
    return np.random.default_rng(seed).normal(size=(len(labels), 4)) + 0.8 * labels[:, None], labels


def recalls(sizes, labelled, balanced=False):
    """Of both classes, with no labels and then with this many of each class."""
    source, labels = rows(540, 60, seed=0)
    target, truth = rows(*sizes, seed=1)
    problem, baseline = pose(source, labels, target)
    if balanced:
        problem = replace(problem, weights=np.where(labels, 9.0, 1.0))
        baseline = Baseline(normalized(baseline.probabilities * [1, 9]))
    given = np.full(len(truth), -1)
    for label, count in enumerate(labelled):
        given[np.flatnonzero(truth == label)[:count]] = label
    found = (answers(advise(one, baseline)) for one in (problem, replace(problem, given=given)))
    return [[np.mean(x[(truth == k) & (given < 0)] == k) for k in (0, 1)] for x in found]


def test_labels_that_miss_a_rare_class_by_chance_keep_its_recall():
    before, after = recalls((900, 100), labelled=(30, 0))
    assert after[1] >= before[1] - 0.03 > 0.1


def test_labels_that_show_a_class_is_gone_lower_its_share():
    before, after = recalls((990, 10), labelled=(300, 0))
    assert 1 - after[0] < (1 - before[0]) / 2


def test_labels_at_the_natural_shares_keep_the_classes_balanced():
    before, after = recalls((900, 100), labelled=(180, 20), balanced=True)
    assert after[1] >= before[1] - 0.03 > 0.6


def test_a_balanced_class_that_became_common_does_not_take_every_row():
    _, after = recalls((500, 500), labelled=(50, 50), balanced=True)
    assert min(after) > 0.65


@pytest.mark.parametrize(("mended", "is_held"), [(3, True), (4, False)])
def test_the_floor_gives_way_to_an_answer_that_clearly_wins(mended, is_held):
    x, labels = rows(90, 10, seed=0)
    given = np.where(np.arange(100) % 5 == 0, labels, -1)
    problem = make_problem(x, labels, x, 2, "measurements", given=given)
    after = np.where(np.eye(2)[labels], 0.99, 0.01)
    before = after.copy()
    before[: 5 * mended] = [0.49, 0.51]
    factors = operating_point.rare_class_floor(problem, before, after, after[given >= 0])
    assert factors == pytest.approx([1, 99 if is_held else 1])
