"""Whatever the shape of the data, the advice is whole and consistent."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from artn_jax.adapt.committee import Baseline, advise, make_problem

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def random_problem(seed, rows, target_rows, width, classes, kind):
    rng = np.random.default_rng(seed)
    source, target = rng.normal(size=(rows, width)), rng.normal(1, 2, (target_rows, width))
    if kind == "counts":
        source, target = (sparse.csr_array(np.floor(x.clip(0))) for x in (source, target))
    elif kind == "measurements" and width > 3:
        source[:, 0], target[:, 1], source[:, 2], target[0, 3] = 7, np.nan, np.nan, 1e30
        source[rng.random(source.shape) < 0.1] = np.nan
    fields = {}
    if seed % 2:  # The first given label names a new class.
        fields["given"] = np.where(rng.random(target_rows) < 0.2, 0, -1)
        fields["given"][0] = classes
        fields["domains"] = np.arange(rows) * 3 // rows
        fields["weights"] = rng.random(rows) * (np.arange(rows) != 3)
    count = classes + seed % 2
    if seed % 3 == 2:
        fields["target_prior"] = np.r_[0, np.ones(count - 1)]
    problem = make_problem(source, np.arange(rows) % classes, target, count, kind, **fields)
    if seed % 3 == 2:
        problem = replace(problem, is_novel=rng.random(target_rows) < 0.3)
    return problem, Baseline(rng.dirichlet(np.ones(count), target_rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["measurements", "embeddings", "counts"])
@pytest.mark.parametrize(
    "shape", [(2, 1, 1, 2), (5, 3, 6, 5), (40, 25, 700, 3), (70, 30, 5, 60)], ids=str
)
def test_the_advice_is_consistent(seed, kind, shape):
    problem, baseline = random_problem(seed, *shape, kind)
    advice, given = advise(problem, baseline), problem.given

    assert advice.pseudo_labels.shape == (len(advice.rows), problem.class_count)
    np.testing.assert_allclose(advice.pseudo_labels.sum(1), 1, atol=1e-4)
    known = given[advice.rows] >= 0
    assert np.array_equal(advice.pseudo_labels[known].argmax(1), given[given >= 0])
    for estimate in map(advice.estimate, (baseline.probabilities.argmax(1), np.zeros_like(given))):
        assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert sum(member.weight for member in advice.members) == pytest.approx(1)
    assert advice.usefulness(3).sum() == pytest.approx(1)
    assert sorted(advice.questions(1000)) == np.flatnonzero(given < 0).tolist()
    moved = advice.move_source(problem.source, problem.domains)
    if kind == "counts":
        assert moved is problem.source
    else:
        assert np.array_equal(np.isfinite(moved), np.isfinite(problem.source))


def test_identical_rows_are_left_alone():
    x, labels = np.ones((20, 3)), np.arange(20) % 2
    advice = advise(make_problem(x, labels, x, 2, "measurements"), Baseline(np.full((20, 2), 0.5)))
    assert not advice.evidence.is_shifted
    assert advice.estimate(labels).value == pytest.approx(0.5, abs=0.05)
