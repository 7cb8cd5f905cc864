"""Distances from a profile, on columns alone."""

import numpy as np
import pytest

from artn_jax.data.preprocessor import UserColumn
from artn_jax.drift import moves
from artn_jax.drift.profiling import column_profile
from artn_jax.inference.profile import Histogram

KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "far from zero": lambda rng, n: rng.normal(1000, 3, n),
    "long tail": lambda rng, n: rng.lognormal(0, 1.5, n),
    "counts": lambda rng, n: rng.poisson(1.5, n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.2),
    "flag": lambda rng, n: rng.random(n) < 0.3,
    "tiny": lambda rng, n: rng.gamma(3, 1e-9, n),
}


def column(values, categories=()):
    return UserColumn("x", np.asarray(values, np.float32), categories)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fresh_sample_has_not_moved_and_a_new_unit_is_measured(kind):
    rng = np.random.default_rng(0)
    profile = column_profile(column(KINDS[kind](rng, 500)), 1.0)
    for size in (200, 3000):
        fresh = KINDS[kind](rng, size)
        assert moves.distance_of(profile, 500, column(fresh), 10) == 0
        assert moves.unit_factor(profile, column(fresh), 10) is None
        for factor in (0.01, 10, 24):
            found = moves.unit_factor(profile, column(fresh * factor), 10)
            assert found == pytest.approx(factor, rel=0.3)


def test_a_moved_mean_is_no_new_unit():
    rng = np.random.default_rng(0)
    profile, moved = column_profile(column(rng.normal(size=2000)), 1), rng.normal(4, 1, 2000)
    assert moves.distance_of(profile, 2000, column(moved), 1) > 0.85
    assert moves.unit_factor(profile, column(moved), 1) is None


def test_many_rare_categories_are_not_a_move_and_a_common_one_is_named():
    rng, names = np.random.default_rng(0), [f"c{number}" for number in range(150)]
    before, fresh = (column(rng.integers(150, size=300), names) for _ in range(2))
    profile = column_profile(before, 1.0)
    assert not moves.moves_of([profile], 300, [fresh])
    [move] = moves.moves_of([profile], 300, [column(np.r_[fresh.values, [7] * 300], names)])
    assert move.after == "50% c7" and 0.3 < move.distance < 0.55
    assert sum(bar.after for bar in move.bars) == pytest.approx(1)


def test_columns_are_ranked_by_distance_times_importance():
    rng = np.random.default_rng(0)
    columns = [UserColumn(name, rng.normal(size=1000)) for name in "abc"]
    profiles = list(map(column_profile, columns, (0.05, 0.45, 0.5)))
    moved = [
        UserColumn(x.name, x.values + step) for x, step in zip(columns, (5, 1, 0), strict=True)
    ]
    found = moves.moves_of(profiles, 1000, moved)
    assert [move.name for move in found] == ["b", "a"]
    assert sum(bar.before for bar in found[0].bars) == pytest.approx(1, abs=0.01)


def test_a_histogram_holds_no_examples_own_value():
    values = np.random.default_rng(0).normal(size=41)
    found = Histogram.fit(values)
    assert len(found.edges) == 7 and not np.isin(found.edges, values).any()
