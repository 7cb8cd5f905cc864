"""What the committee answers where the right answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

from artn_jax.adapt.committee import Baseline, advise, make_problem
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.estimate import calibrate
from artn_jax.adapt.committee.weights import Ensemble
from tests.adapt.committee.problems import (
    accuracy,
    answers,
    baseline_accuracy,
    blobs,
    drifted,
    pose,
)


@pytest.fixture(scope="module")
def drift():
    source, labels = blobs([50] * 4, seed=1)
    target, truth = blobs([50] * 4, seed=2)
    problem, baseline = pose(source, labels, drifted(target))
    return problem, baseline, truth, advise(problem, baseline)


def two_classes(sizes, seed, offset=0.0):
    """Classes that overlap, 0.7 apart in each of ten columns."""
    labels = np.repeat([0, 1], sizes)
    x = np.random.default_rng(seed).normal(size=(len(labels), 10)) + 0.7 * labels[:, None]
    return x + offset, labels


def test_drifted_columns_are_undone(drift):
    _, baseline, truth, advice = drift
    before, after = baseline.probabilities.argmax(1), answers(advice)
    assert baseline_accuracy(baseline, truth) < 0.8 and accuracy(advice, truth) > 0.98
    assert advice.evidence.is_shifted and advice.support(before, after) > 0.25
    estimate = advice.estimate(after)
    assert estimate.low <= accuracy(advice, truth) <= estimate.high
    assert advice.estimate(before).value == pytest.approx(np.mean(before == truth), abs=0.1)
    assert advice.pseudo_labels.max(1).mean() == pytest.approx(estimate.value)


def test_the_same_seed_gives_the_same_advice(drift):
    problem, baseline, _, advice = drift
    again = advise(problem, baseline)
    assert np.array_equal(again.pseudo_labels, advice.pseudo_labels)
    assert np.array_equal(again.questions(10), advice.questions(10))


def test_the_order_of_the_target_does_not_matter(drift):
    problem, baseline, truth, advice = drift
    order = np.argsort(truth)
    problem = replace(problem, target=problem.target[order])
    again = advise(problem, Baseline(baseline.probabilities[order]))
    np.testing.assert_allclose(again.pseudo_labels, advice.pseudo_labels[order], atol=0.02)


def test_the_moved_source_lies_on_the_target(drift):
    problem, _, _, advice = drift
    moved = advice.move_source(problem.source, problem.domains)
    np.testing.assert_allclose(moved, drifted(problem.source), atol=1.0)


def test_another_model_is_judged_by_its_own_predictions(drift):
    problem, baseline, truth, _ = drift
    good, bad = (
        advise(problem, baseline, {"other": np.eye(4)[labels]}).estimate(labels)
        for labels in (truth, (truth + 1) % 4)
    )
    assert good.value > 0.8 and bad.value < 0.2


@pytest.mark.parametrize(("dissent", "expected"), [(0, 0.9), (0.25, 0.675), (0.4, 0.54)])
def test_dissent_lowers_the_estimate(dissent, expected):
    labels = np.arange(100) % 2
    problem = make_problem(np.zeros((100, 1)), labels, np.zeros((100, 1)), 2, "measurements")
    answer = np.array([[0.8, 0.2], [0.2, 0.8]])[labels]
    votes = [Vote("for", answer), Vote("against", 1 - answer)]
    ensemble = Ensemble(votes, np.array([1 - dissent, dissent]))
    posterior = calibrate(ensemble, problem, source_accuracy=0.9, left_out=np.zeros((0, 2)))
    assert posterior.estimate(labels).value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("labels", "reach"), [(0, 0.5), (15, 0.254), (120, 0.107)])
def test_only_labels_raise_the_floor_of_the_range(labels, reach):
    classes = np.arange(10_000) % 2
    given, x = np.where(np.arange(10_000) < labels, classes, -1), np.zeros((10_000, 1))
    problem = make_problem(x, classes, x, 2, "measurements", given=given)
    answer = np.array([[0.8, 0.2], [0.2, 0.8]])[classes]
    unanimous = Ensemble([Vote("only", answer)], np.ones(1))
    found = calibrate(unanimous, problem, 0.9, answer[:labels]).estimate(classes)
    assert 1 - found.low / found.value == pytest.approx(reach, abs=0.002)


@pytest.mark.parametrize("kind", ["measurements", "embeddings"])
def test_a_skewed_target_keeps_its_shares(kind):
    source, labels = blobs([60] * 4, seed=1)
    target, truth = blobs([150, 50, 15, 0], seed=2)
    advice = advise(*pose(source, labels, target + 1.5, kind))
    np.testing.assert_allclose(np.bincount(answers(advice), minlength=4), [150, 50, 15, 0], atol=6)
    assert accuracy(advice, truth) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_a_target_like_the_source_is_not_taken_for_shifted(seed):
    source, labels = blobs([70, 50, 30], seed, apart=0.5)
    advice = advise(*pose(source, labels, blobs([70, 50, 30], seed + 10, apart=0.5)[0]))
    assert not advice.evidence.is_shifted


def test_two_classes_are_ambiguous_until_the_prior_is_given():
    target, truth = two_classes([290, 10], seed=1, offset=np.repeat([0.4, -0.4], 5))
    problem, baseline = pose(*two_classes([150, 150], seed=0), target)
    before, advice = baseline.probabilities.argmax(1), advise(problem, baseline)
    assert advice.prior_ambiguity(before, answers(advice)) > 0.1 and not advice.evidence.is_broken
    told = advise(replace(problem, target_prior=np.array([0.97, 0.03])), baseline)
    assert told.prior_ambiguity(before, answers(told)) == 0
    assert accuracy(told, truth) > 0.95 > baseline_accuracy(baseline, truth)


def test_a_new_unit_is_repaired_even_with_two_classes():
    target, truth = two_classes([150, 150], seed=1)
    target[:, 0] = 1.8 * target[:, 0] + 32
    problem, baseline = pose(*two_classes([150, 150], seed=0), target)
    advice = advise(problem, baseline)
    assert baseline_accuracy(baseline, truth) < 0.55
    assert advice.evidence.is_broken and accuracy(advice, truth) > 0.8


def test_a_network_that_alone_is_good_decides_after_a_repair():
    rng = np.random.default_rng(0)
    source, target = rng.uniform(-1, 1, (3000, 30)), rng.uniform(-1, 1, (200, 30))
    labels, truth = ((x[:, 0] * x[:, 1] * x[:, 2] > 0).astype(int) for x in (source, target))
    network = KNeighborsClassifier(3).fit(source[:, :3], labels)
    target[:, 0] = 100 * target[:, 0] + 500

    def classify(x):
        return network.predict_proba(x[:, :3])

    baseline = Baseline(classify(target), 0.95, classify)
    advice = advise(make_problem(source, labels, target, 2, "measurements"), baseline)
    assert baseline_accuracy(baseline, truth) < 0.65 and accuracy(advice, truth) > 0.85


def test_words_that_only_the_target_uses_are_learned():
    def documents(seed, own):
        labels = np.arange(400) % 2
        rates = np.zeros((400, 100))
        rates[:, :20] = np.where(np.arange(20) % 2 == labels[:, None], 0.2, 0.08)
        rates[:, own : own + 40] = np.where(np.arange(40) % 2 == labels[:, None], 0.3, 0.05)
        return sparse.csr_array(np.random.default_rng(seed).poisson(rates).astype(float)), labels

    target, truth = documents(1, own=60)
    problem, baseline = pose(*documents(0, own=20), target, "counts")
    advice = advise(problem, baseline)
    assert advice.self_trained_weight > 0.25
    assert accuracy(advice, truth) > baseline_accuracy(baseline, truth) + 0.1


def test_source_weights_move_the_boundary():
    source, labels = two_classes([270, 30], seed=0)
    target, truth = two_classes([270, 30], seed=1, offset=0.1)
    plain, baseline = pose(source, labels, target)
    weighted = replace(plain, weights=np.where(labels, 9.0, 1.0))
    recalls = [answers(advise(one, baseline))[truth == 1].mean() for one in (plain, weighted)]
    assert recalls[1] > recalls[0]


def test_each_source_is_corrected_by_itself():
    parts = [blobs([30] * 4, seed) for seed in range(3)]
    source = np.vstack([drifted(x, seed) for seed, (x, _) in enumerate(parts)])
    labels = np.concatenate([y for _, y in parts])
    labels[240:] = np.random.default_rng(0).permutation(labels[240:])  # The third is useless.
    target, truth = blobs([40] * 4, seed=5)
    domains = np.repeat(np.arange(3), 120)
    advice = advise(*pose(source, labels, target, domains=domains))
    assert accuracy(advice, truth) > 0.9
    usefulness = advice.usefulness(3)
    assert usefulness[2] < 0.6 * usefulness[:2].min()
    moved = advice.move_source(source, domains)
    np.testing.assert_allclose(moved[:120].mean(0), moved[120:240].mean(0), atol=0.1)


def test_a_large_target_is_sampled_and_novel_rows_are_left_out():
    source, labels = blobs([30, 30, 30], seed=1, width=3)
    target, _ = blobs([3000] * 3, seed=2, width=3)
    problem, baseline = pose(source, labels, target, "embeddings")
    is_novel = np.arange(9000) % 2 == 0
    advice = advise(replace(problem, is_novel=is_novel), baseline)
    assert len(advice.rows) == 3000 and not is_novel[advice.rows].any()
