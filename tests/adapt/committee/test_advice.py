"""What the committee answers where the right answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from artn_jax.adapt.committee import Problem, advise, judge
from tests.adapt.committee.problems import accuracy, baseline_accuracy, blobs, drifted, pose


@pytest.fixture(scope="module")
def drift():
    source, labels = blobs([50] * 4, seed=1)
    target, truth = blobs([50] * 4, seed=2)
    problem = pose(source, labels, drifted(target))
    return problem, truth, advise(problem)


def two_classes(sizes, seed, offset=0.0):
    """Classes that overlap, 0.7 apart in each of ten columns."""
    labels = np.repeat([0, 1], sizes)
    x = np.random.default_rng(seed).normal(size=(len(labels), 10)) + 0.7 * labels[:, None]
    return x + offset, labels


def test_drifted_columns_are_undone(drift):
    problem, truth, advice = drift
    assert baseline_accuracy(problem, truth) < 0.8 and accuracy(advice, truth) > 0.98
    assert (advice.verdict, advice.keep_adapted) == ("likely_helped", True)
    assert advice.adapted.low <= accuracy(advice, truth) <= advice.adapted.high
    assert advice.source_only.value == pytest.approx(baseline_accuracy(problem, truth), abs=0.1)
    assert advice.soft_labels.max(1).mean() == pytest.approx(advice.adapted.value)


def test_the_same_seed_gives_the_same_advice(drift):
    problem, _, advice = drift
    again = advise(problem)
    assert np.array_equal(again.soft_labels, advice.soft_labels)
    assert np.array_equal(again.rows_to_label(10), advice.rows_to_label(10))


def test_the_order_of_the_target_does_not_matter(drift):
    problem, truth, advice = drift
    order = np.argsort(truth)
    again = advise(replace(problem, target=problem.target[order], baseline=problem.baseline[order]))
    np.testing.assert_allclose(again.soft_labels, advice.soft_labels[order], atol=0.02)


def test_the_moved_source_lies_on_the_target(drift):
    problem, _, advice = drift
    moved = advice.move_source(problem.source, None)
    np.testing.assert_allclose(moved, drifted(problem.source), atol=1.0)


def test_another_model_is_judged_by_its_own_predictions(drift):
    problem, truth, _ = drift
    good, bad = (judge(problem, np.eye(4)[labels]) for labels in (truth, (truth + 1) % 4))
    assert good.keep_adapted and good.adapted.value > 0.8
    assert not bad.keep_adapted and bad.adapted.value < 0.2


@pytest.mark.parametrize("kind", ["measurements", "embeddings"])
def test_a_skewed_target_keeps_its_shares(kind):
    source, labels = blobs([60] * 4, seed=1)
    target, truth = blobs([150, 50, 15, 0], seed=2)
    advice = advise(pose(source, labels, target + 1.5, kind))
    np.testing.assert_allclose(advice.shares, [150 / 215, 50 / 215, 15 / 215, 0], atol=0.03)
    assert accuracy(advice, truth) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_target_like_the_source_is_left_alone(seed):
    source, labels = blobs([70, 50, 30], seed, apart=0.5)
    advice = advise(pose(source, labels, blobs([70, 50, 30], seed + 10, apart=0.5)[0]))
    assert (advice.verdict, advice.keep_adapted) == ("not_adapted", False)


def test_two_classes_are_unsure_until_the_shares_are_given():
    target, truth = two_classes([290, 10], seed=1, offset=np.repeat([0.4, -0.4], 5))
    problem = pose(*two_classes([150, 150], seed=0), target)
    advice = advise(problem)
    assert (advice.verdict, advice.keep_adapted) == ("unsure", False)
    told = advise(replace(problem, shares=np.array([0.97, 0.03])))
    assert told.keep_adapted and accuracy(told, truth) > 0.95 > baseline_accuracy(problem, truth)


def test_a_new_unit_is_repaired_even_with_two_classes():
    target, truth = two_classes([150, 150], seed=1)
    target[:, 0] = 1.8 * target[:, 0] + 32
    problem = pose(*two_classes([150, 150], seed=0), target)
    advice = advise(problem)
    assert baseline_accuracy(problem, truth) < 0.55
    assert advice.keep_adapted and accuracy(advice, truth) > 0.8


def test_a_network_that_alone_is_good_decides_after_a_repair():
    rng = np.random.default_rng(0)
    source, target = rng.uniform(-1, 1, (3000, 30)), rng.uniform(-1, 1, (200, 30))
    labels, truth = ((x[:, 0] * x[:, 1] * x[:, 2] > 0).astype(int) for x in (source, target))
    network = KNeighborsClassifier(3).fit(source[:, :3], labels)
    target[:, 0] = 100 * target[:, 0] + 500

    def classify(x):
        return network.predict_proba(x[:, :3])

    problem = Problem(source, labels, target, 2, "measurements", classify(target), 0.95)
    advice = advise(replace(problem, classify=classify))
    assert baseline_accuracy(problem, truth) < 0.65
    assert advice.keep_adapted and accuracy(advice, truth) > 0.85


def test_words_that_only_the_target_uses_are_learned():
    def documents(seed, own):
        labels = np.arange(400) % 2
        rates = np.zeros((400, 100))
        rates[:, :20] = np.where(np.arange(20) % 2 == labels[:, None], 0.2, 0.08)
        rates[:, own : own + 40] = np.where(np.arange(40) % 2 == labels[:, None], 0.3, 0.05)
        return sparse.csr_array(np.random.default_rng(seed).poisson(rates).astype(float)), labels

    target, truth = documents(1, own=60)
    problem = pose(*documents(0, own=20), target, "counts")
    advice = advise(problem)
    assert advice.keep_adapted
    assert accuracy(advice, truth) > baseline_accuracy(problem, truth) + 0.1


def test_source_weights_move_the_boundary():
    source, labels = two_classes([270, 30], seed=0)
    target, truth = two_classes([270, 30], seed=1, offset=0.1)
    plain = pose(source, labels, target)
    weighted = replace(plain, weights=np.where(labels, 9.0, 1.0))
    recalls = [advise(one).soft_labels.argmax(1)[truth == 1].mean() for one in (plain, weighted)]
    assert recalls[1] > recalls[0]


def test_each_source_is_corrected_by_itself():
    parts = [blobs([30] * 4, seed) for seed in range(3)]
    source = np.vstack([drifted(x, seed) for seed, (x, _) in enumerate(parts)])
    labels = np.concatenate([y for _, y in parts])
    labels[240:] = np.random.default_rng(0).permutation(labels[240:])  # The third is useless.
    target, truth = blobs([40] * 4, seed=5)
    domains = np.repeat(np.arange(3), 120)
    advice = advise(pose(source, labels, target, domains=domains))
    assert accuracy(advice, truth) > 0.9
    assert advice.usefulness[2] < 0.6 * advice.usefulness[:2].min()
    moved = advice.move_source(source, domains)
    np.testing.assert_allclose(moved[:120].mean(0), moved[120:240].mean(0), atol=0.1)


def test_a_large_target_is_sampled_and_strangers_are_left_out():
    source, labels = blobs([30, 30, 30], seed=1, width=3)
    target, _ = blobs([3000] * 3, seed=2, width=3)
    strangers = np.arange(9000) % 2 == 0
    advice = advise(pose(source, labels, target, "embeddings", strangers=strangers))
    assert len(advice.rows) == 3000 and not strangers[advice.rows].any()
