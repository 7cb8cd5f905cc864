"""Faults in a user's data: what is said of them, and that they derail nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from artn_jax import DomainAdaptationClassifier
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.data import outliers
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.meaning.model_inputs import read_for_model
from artn_jax.data.readers.options import Reading
from tests.adapt.committee.problems import blobs

X, Y = blobs([60] * 3, seed=1, width=6)
TARGET, TRUTH = blobs([60] * 3, seed=2, width=6)
SOURCE_FRAME, TARGET_FRAME = (pd.DataFrame(x).add_prefix("s") for x in (X, TARGET))


def plan_for(source, target, labels=Y, **reading):
    names, reading = [f"c{y}" for y in labels], Reading(**reading)
    data = opening.from_memory("S", source, names, reading)
    return make_plan([data], opening.from_memory("T", target, None, reading), Options())[0]


def warned(source, target, labels=Y, **reading):
    return " ".join(plan_for(source, target, labels, **reading).warnings)


def test_clean_data_gets_no_warning():
    assert warned(SOURCE_FRAME, TARGET_FRAME) == ""


@given(st.integers(0, 1000), st.sampled_from([-999, 1e6, -1e20]), st.integers(1, 4))
def test_a_few_wild_cells_become_gaps_and_nothing_else_changes(seed, value, count):
    rng, wild = np.random.default_rng(seed), np.zeros(X.shape, bool)
    wild[rng.choice(len(X), count), rng.choice(6, count)] = True
    dirty, wanted = np.where(wild, value, X), np.where(wild, np.nan, X)
    for found in (outliers.cleaned(dirty, TARGET)[0], outliers.cleaned(TARGET, dirty)[1]):
        np.testing.assert_array_equal(found, wanted)


def test_a_rare_spike_in_both_domains_stays_visible_and_a_new_unit_is_not_wild():
    source, target = X.copy(), TARGET * np.float32([1, 1000, 1, 1, 1, 1])
    source[:2, 0] = target[:2, 0] = [1e4, 2e4]
    for before, after in zip((source, target), outliers.cleaned(source, target), strict=True):
        assert after[2:, 0].max() < after[0, 0] < 50
        np.testing.assert_array_equal(after[2:], before[2:])


def test_a_dead_row_changes_no_other_answer_and_a_wild_source_cell_no_scale():
    source, dead = X.copy(), TARGET * 2 + 9
    source[0, 0], dead[7] = 1e9, -999
    with pytest.warns(UserWarning, match="far beyond all others"):
        model = DomainAdaptationClassifier(steps=100).fit(source, Y, dead)
    assert model.adapted_ and model.score(dead[8:], TRUTH[8:]) > 0.95
    assert model.source_only_model_.scaler.gain[0] == pytest.approx(1 / X[:, 0].std(), 0.1)


def test_a_code_for_gaps_is_named():
    target = TARGET_FRAME.mask(np.random.default_rng(0).random(TARGET.shape) < 0.2, -999)
    assert "add --missing=-999" in warned(SOURCE_FRAME, target)
    assert "-999" not in warned(SOURCE_FRAME, target, missing=("-999",))


def test_missing_empties_cells_but_no_label_and_the_model_remembers_it(tmp_path):
    rows = [f"{i % 7};{'rgb'[i % 3]};{i % 2}" for i in range(20)]
    rows[:3] = ["-9,50;r;0", "0;KA;1", "3;ka;0"]
    path = tmp_path / "a.csv"
    path.write_text("\n".join(["size;colour;label", *rows]))
    source, target = opening.read([path, path], Reading(missing=("-9.5", "ka", "0")))
    plan, read = make_plan([source], target, Options())
    preprocessor, gap = plan.task.preprocessor, np.nan
    assert plan.task.classes == ("0", "1") and len(preprocessor.input_names()) == 4
    wanted = [[0, 0, 1, gap], [0, 0, 0, gap], [0, 0, 0, 3]]
    np.testing.assert_array_equal(read.inputs[:3], wanted)
    [later] = read_for_model([path], Reading(), "table", preprocessor.schema(), ("0", "1"))
    np.testing.assert_array_equal(preprocessor.inputs(later)[:3], wanted)


def test_several_negative_codes_are_one_option(refused):
    assert "does not exist" in refused("adapt", "a", "b", "--workdir=c", "--missing", "-999,-1")


def test_a_clock_is_warned_of_until_it_is_named():
    time = np.cumsum(np.random.default_rng(0).random(180))
    frames = SOURCE_FRAME.assign(t=time), TARGET_FRAME.assign(t=time + 100)
    assert "t only rises down both files" in warned(*frames)
    assert warned(*frames, time_column="t") == ""


@pytest.mark.parametrize("later", [0.0, np.nan])
def test_a_column_that_gives_one_class_away_is_warned_of(later):
    cost = np.where(Y == 2, 50.5 + X[:, 0], later)
    target = TARGET_FRAME.assign(cost=later)
    assert "cost gives the label away" in warned(SOURCE_FRAME.assign(cost=cost), target)
    unrelated = np.random.default_rng(0).permutation(cost)
    assert "gives the label away" not in warned(SOURCE_FRAME.assign(cost=unrelated), target)


def test_a_groups_id_and_a_wandering_log_are_warned_of():
    source = SOURCE_FRAME.assign(ward=[f"w{i % 12}" for i in range(180)])
    target = TARGET_FRAME.assign(ward=[f"x{i % 12}" for i in range(180)])
    assert "add --group-column ward" in warned(source, target)
    walk = np.cumsum(np.random.default_rng(0).normal(size=(180, 6)), axis=0)
    assert "near copies" in warned(walk, TARGET, np.arange(180) // 20 % 3)


@pytest.mark.parametrize("as_frame", [False, True])
def test_copies_of_a_row_stay_on_one_side_of_the_split(as_frame):
    rows = np.random.default_rng(0).permutation(np.arange(180).repeat(3))
    domains = (SOURCE_FRAME.iloc[rows], TARGET_FRAME) if as_frame else (X[rows], TARGET)
    task = plan_for(*domains, Y[rows]).task
    assert len(task.source_test) > 40
    assert not np.isin(task.source_test.inputs[:, 0], task.source.inputs[:, 0]).any()


def test_a_target_without_information_gets_no_estimate():
    with pytest.warns(UserWarning, match="all the same"):
        model = DomainAdaptationClassifier(steps=100).fit(X, Y, TARGET[:1].repeat(40, axis=0))
    assert model.verdict_name_ == "not_adapted"
    assert (model.estimated_accuracy_["low"], model.estimated_accuracy_["high"]) == (0, 1)


def test_dead_windows_are_named():
    source, target = np.random.default_rng(0).normal(size=(2, 20, 32, 2))
    target[3], target[5], target[6, :, 0] = np.nan, 7, 0
    assert "flat in every channel: 3, 5." in warned(source, target, np.arange(20) % 2)


@pytest.mark.parametrize("form", ["array", "frame", "small file", "large file"])
def test_a_large_offset_costs_no_precision(form, tmp_path):
    x = np.random.default_rng(0).normal(size=(60_000 if form == "large file" else 100, 2))
    far, labels = x + [1.7e9, 0], np.arange(len(x)) % 2
    frame = pd.DataFrame(far, columns=["a", "b"])
    if "file" in form:
        frame.assign(label=labels).to_csv(tmp_path / "a.csv", index=False)
        source, target = opening.read([tmp_path / "a.csv"] * 2)
        plan = make_plan([source], target, Options())[0]
    else:
        plan = plan_for(*[far if form == "array" else frame] * 2, labels)
    np.testing.assert_allclose(plan.task.target, x, atol=1e-5)
