"""The rules of regression, on made-up spectra and tables whose truth is known."""

import jax
import numpy as np
import pytest

from artn_jax.adapt.regression import RULES, advice, advise, few_labels, fit_trend
from artn_jax.adapt.regression.candidates import fit_stack
from artn_jax.adapt.regression.trend import fit_ridge

WAVES = np.linspace(0, 1, 30)
PEAKS = np.exp(-((WAVES - np.array([[0.3], [0.5], [0.7]])) ** 2) / 0.02)


def spectra(seed, count=150, richer=0.0):
    rng = np.random.default_rng(seed)
    amounts = rng.normal(size=(count, 3)) + [richer, 0, 0]
    return amounts @ PEAKS + rng.normal(0, 0.01, (count, 30)), amounts[:, 0]


def table(seed, count=300):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 4))
    return x, (x[:, 0] + x[:, 1]) / 1.5 + rng.normal(0, 0.1, count)


def adviser(x, y):
    numeric = np.ones(x.shape[1], bool)
    stack = fit_stack(x, y, numeric, np.ones(len(y)), 0)
    return lambda target, given=None: advice.advise_from(stack, target, numeric, given, 0, RULES)


@pytest.fixture(scope="module")
def for_spectra():
    return adviser(*spectra(0))


@pytest.fixture(scope="module")
def for_tables():
    return adviser(*table(0))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def only(y, rows):
    given = np.full(len(y), np.nan)
    given[rows] = y[rows]
    return given


@pytest.mark.parametrize("shape", [(30, 4), (8, 20)])
def test_ridge_leaves_each_row_out(shape):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=shape), rng.uniform(0.5, 2, shape[0])
    y = x[:, 0] + rng.normal(0, 0.5, len(x))
    ridge = fit_ridge(x, y, weights)
    rows = np.c_[x, np.ones(len(x))]
    penalty = np.diag([ridge.penalty * weights.sum()] * shape[1] + [0])
    weighted = rows[1:].T * weights[1:]
    wanted = rows[0] @ np.linalg.solve(weighted @ rows[1:] + penalty, weighted @ y[1:])
    assert ridge.left_out[0] == pytest.approx(wanted, abs=1e-4)


def test_a_trend_takes_gaps_and_weights_in_numpy_and_jax():
    x, y = table(0)
    weights = np.arange(300) >= 100
    trend = fit_trend(x, np.where(weights, y, -y), np.ones(4, bool), weights)
    assert rmse(trend.predict(x), y) < 0.12
    x[0] = np.nan
    assert trend.predict(x)[0] == trend.intercept
    np.testing.assert_allclose(jax.jit(trend.apply)(x), trend.predict(x), atol=1e-5)


def test_another_instrument_is_corrected_also_for_new_rows(for_spectra):
    drift = 1.5 * PEAKS[0] + 0.5 * np.sin(20 * WAVES)
    (x, y), (later, truth) = spectra(1), spectra(2, richer=1)
    found = for_spectra(x + drift)
    assert found.correction == pytest.approx(1) and rmse(found.answer, y) < 0.2
    assert rmse(found.trend.predict(later + drift), truth) < 0.2


@pytest.mark.parametrize("narrowing", [1, 0.05])
def test_another_population_is_left_alone(for_spectra, narrowing):
    x, y = spectra(1, richer=2)
    x, y = (a.mean(0) + narrowing * (a - a.mean(0)) for a in (x, y))
    found = for_spectra(x)
    assert found.correction == 0 and rmse(found.answer, y) < 0.15


def test_one_column_in_a_new_unit_leaves_the_others_shift(for_tables):
    x, y = table(1)
    x[:, 1] += 1
    x[:, 0] = 32 + 1.8 * x[:, 0]
    assert rmse(for_tables(x).answer, y + 1 / 1.5) < 0.2


def test_labels_correct_offset_and_slope_despite_a_slip(for_tables):
    x, y = table(1)
    y = 2 + 1.5 * y
    rows = for_tables(x).questions(30)
    given = only(y, rows)
    found = for_tables(x, given)
    assert rmse(found.answer, y) < 0.22 and rmse(found.trend.predict(x), y) < 0.22
    assert sum(weight for _, weight in found.members) == pytest.approx(1)
    assert sorted(found.questions(1000)) == sorted(set(range(300)) - set(rows))
    given[rows[0]] = 300
    assert rmse(for_tables(x, given).answer, y) < 0.8


def test_a_left_out_answer_is_that_without_its_label(for_tables):
    x, y = table(1)
    with_it, without = (for_tables(x, only(y + 0.1, range(first, 12))) for first in (0, 1))
    assert with_it.left_out[0] == pytest.approx(without.answer[0], abs=1e-5)


def test_intervals_hold_nine_in_ten(for_tables):
    x, y = table(1)
    y, held = y + 1, []
    for start in range(0, 300, 20):
        given = only(y, range(start, start + 20))
        found = for_tables(x, given)
        held.append(np.mean(np.abs(found.answer - y)[np.isnan(given)] <= found.half_width))
    assert 0.87 < np.mean(held) < 0.96
    assert few_labels.half_width(np.arange(8.0)) is None
    assert few_labels.half_width(-np.arange(19.0)) == 17


def test_many_labels_teach_what_the_source_lacks(for_tables, monkeypatch):
    monkeypatch.setattr(few_labels, "_MOST_FITTED", 10)
    x, y = table(1)
    y += 0.5 * x[:, 0] - x[:, 2]
    few, many = (for_tables(x, only(y, range(count))) for count in (10, 200))
    assert rmse(many.answer[200:], y[200:]) < 0.6 * rmse(few.answer[200:], y[200:])
    assert rmse(many.left_out, y[:200]) == pytest.approx(rmse(many.answer[200:], y[200:]), rel=0.3)


def test_a_large_target_is_sampled_and_keeps_its_labelled_rows(for_tables, monkeypatch):
    monkeypatch.setattr(advice, "_MOST_ANSWERED", 50)
    x, y = table(1)
    found = for_tables(x, only(y, range(10)))
    assert 50 <= len(found.rows) <= 60 and found.rows[:10].tolist() == list(range(10))
    assert rmse(found.answer, y[found.rows]) < 0.15


@pytest.mark.parametrize("rows, width, targets", [(5, 1, 1), (2, 3, 6), (6, 200, 12)])
@pytest.mark.parametrize("is_constant", [False, True])
def test_tiny_problems_with_gaps_have_finite_answers(rows, width, targets, is_constant):
    rng = np.random.default_rng(0)
    x, target = (rng.normal(size=(count, width)) * (not is_constant) for count in (rows, targets))
    x[0, 0] = target[:, -1] = np.nan
    given = only(np.ones(targets), [0])
    found = advise(x, rng.normal(size=rows), target, np.ones(width, bool), None, given)
    numbers = [*found.answer, *found.trend.predict(target), *found.left_out]
    assert np.isfinite(numbers).all() and found.half_width is None
