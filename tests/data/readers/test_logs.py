"""Logs with a row for each instant, groups and times, and the parts of dates."""

import numpy as np
import pandas as pd
import pytest

from artn_jax.data.readers.formats import delimited
from artn_jax.errors import ArtnError
from tests.data.readers.helpers import domains, fitted, for_model, said, table

START = pd.Timestamp("2024-03-13 23:59:59")


def log(seconds=None):
    """64 rows, with a gap before row 20 and a new label from row 44. Channel `row` counts them."""
    rows = np.arange(64)
    seconds = (rows + 100 * (rows >= 20)) / 4 if seconds is None else seconds
    return pd.DataFrame(
        {
            "at": START + pd.to_timedelta(seconds, "s"),
            "row": rows + 0.5,
            "other": np.cos(rows),
            "label": np.where(rows < 44, "sit", "walk"),
        }
    )


def saved(path, frame):
    frame.to_csv(path, index=False)
    return path


def rows_of(windows):
    return (windows[:, :, 0] - 0.5).astype(int).tolist()


def runs(*starts):
    return [list(range(start, start + 8)) for start in starts]


@pytest.mark.parametrize(
    "spell",
    [
        lambda at: at,
        lambda at: at.dt.strftime("%d/%m/%Y %H:%M:%S.%f"),
        lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%S.%f+02:00"),
        lambda at: (at - START).dt.total_seconds() + 1.7e9,
        lambda at: (at - START).astype(str),
    ],
)
@pytest.mark.parametrize("named", [None, "at"])
def test_windows_cross_no_gap_and_no_change_of_the_sources_label(
    tmp_path, monkeypatch, spell, named
):
    monkeypatch.setattr(delimited, "LARGE", 400)
    path = saved(tmp_path / "a.csv", log().assign(at=lambda frame: spell(frame["at"])))
    found = domains(path, window=8, hop=6, time_column=named, numeric=("row",))
    result = fitted(found)
    assert rows_of(result.source) == runs(0, 6, 12, 20, 26, 32, 44, 50, 56)
    assert found.labels.tolist() == [0] * 6 + [1] * 3 and result.source.shape[2] == 2
    assert found.spans[:2].tolist() == [[0, 8], [6, 14]]
    assert (found.times - found.times[0])[:4].tolist() == [0, 1.5, 3, 30]
    firsts = [0, 6, 12, 20, 26, 32, 38, 44, 50, 56]
    assert rows_of(result.target) == runs(*firsts) and found.target.names == firsts
    assert found.target_labels.tolist() == [0] * 7 + [1] * 3
    assert found.target.ids.name == "at" and len(set(found.target.ids.values)) == 10


def test_a_saved_model_cuts_a_new_log_alike_whatever_its_labels(tmp_path):
    found = domains(saved(tmp_path / "a.csv", log()), window=8, hop=6, numeric=("row",))
    new = saved(tmp_path / "b.csv", log()[["other", "row", "at"]])
    read, inputs = for_model(found, new)
    np.testing.assert_array_equal(inputs, fitted(found).target)
    assert read.ids.values[:2] == ["2024-03-13 23:59:59.000", "2024-03-14 00:00:00.500"]
    assert for_model(found, new, hop=20)[0].names == [0, 20, 40]
    with pytest.raises(ArtnError, match="takes windows of 8 rows"):
        for_model(found, new, window=16)
    slower = for_model(found, saved(tmp_path / "c.csv", log(np.arange(64))))[0]
    assert "are 1 apart in time, and the source's 0.25" in slower.warnings[0]


@pytest.mark.parametrize("order", ["interleaved", "newest first", "shuffled"])
def test_windows_keep_to_a_group_and_follow_time(tmp_path, order):
    frame = log(np.arange(64) // 2).assign(unit=[7, 9] * 32, label=["a", "b"] * 32)
    frame = {"interleaved": frame, "newest first": frame[::-1]}.get(
        order, frame.sample(frac=1, random_state=0)
    )
    path = saved(tmp_path / "a.csv", frame)
    found = domains(path, window=16, group_column="unit", time_column="at")
    windows = rows_of(fitted(found).source)
    assert sorted(windows) == [list(range(start, start + 32, 2)) for start in (0, 1, 32, 33)]
    assert [frame.row.iloc[row] - 0.5 for row in found.source.names] == [x[0] for x in windows]
    assert len({(group, x[0] % 2) for group, x in zip(found.groups, windows, strict=True)}) == 2


def test_a_clock_that_is_set_back_and_a_second_source_start_new_windows(tmp_path):
    path = saved(tmp_path / "a.csv", log(np.arange(64) % 27))
    found = domains(path, path, path, window=8, time_column="at")
    assert rows_of(fitted(found).source) == runs(0, 8, 16, 27, 35, 44, 54) * 2
    assert found.spans[7].tolist() == [64, 72] and found.origins.tolist() == [0] * 7 + [1] * 7


@pytest.mark.parametrize(
    "options, wanted",
    [
        ({"window": 30}, "longest.* has 24. Give a shorter --window"),
        ({"window": 4}, "at least 8"),
        ({"hop": 4}, "Add --window"),
        ({"window": 8, "kind": "table"}, "--window makes signals"),
        ({"window": 8, "time_column": "when"}, "--time-column names when"),
    ],
)
def test_windows_that_cannot_be_cut(tmp_path, options, wanted):
    with pytest.raises(ArtnError, match=wanted):
        domains(saved(tmp_path / "a.csv", log()), **options)


def test_a_log_is_not_taken_for_windows_nor_windows_for_a_log(tmp_path):
    waves = np.sin(np.arange(64)[:, None] / 5 + np.random.default_rng(0).uniform(0, 6, 64))
    for name, x in (("log", waves[:, :9]), ("windows", waves.T)):
        saved(tmp_path / f"{name}.csv", pd.DataFrame(x).add_prefix("c").assign(label=log().label))
    with pytest.raises(ArtnError, match="one instant of 9 channels.*--window"):
        fitted(domains(tmp_path / "log.csv", kind="signal"))
    assert fitted(domains(tmp_path / "windows.csv", kind="signal")).source.shape == (64, 64, 1)


def test_groups_and_times_are_carried_and_are_no_features(tmp_path):
    path = table(tmp_path, who=["p1", "P1", "", "p2", ""], day=[3, 1, 2, "", 9])
    found = domains(
        path, path, table(tmp_path, "b.csv", x=[1, 2]), group_column="who", time_column="day"
    )
    assert fitted(found).preprocessor.input_names() == ["n"]
    assert pd.factorize(found.groups)[0].tolist() == [0, 0, 1, 2, 3, 0, 0, 4, 2, 5]
    np.testing.assert_array_equal(found.times, [3, 1, 2, np.nan, 9] * 2)


def test_dates_that_could_start_with_the_day_or_the_month_are_refused(tmp_path):
    with pytest.raises(ArtnError, match="'01/02/2024' could start with the day"):
        domains(table(tmp_path, at=["01/02/2024", "02/01/2024"]), time_column="at")
    found = domains(table(tmp_path, at=["01/02/2024", "13/02/2024"]), time_column="at")
    assert np.diff(found.times).tolist() == [12 * 86_400]


@pytest.mark.parametrize("part", ["hour", "weekday", "month", None, "trend"])
def test_the_parts_of_a_date_are_features_only_where_they_help_later(tmp_path, part):
    rng = np.random.default_rng(0)
    at = pd.Series(START + pd.to_timedelta(rng.integers(24 * 1100, size=600), "h"))
    values = {"hour": at.dt.hour, "weekday": at.dt.day_of_week, "month": at.dt.month}
    if part in values:
        labels = values[part] >= 5
    else:
        labels = at > at.median() if part else rng.random(600) < 0.5
    frame = pd.DataFrame({"at": at, "n": rng.normal(size=600), "label": labels})
    path = saved(tmp_path / "a.csv", frame)
    found = domains(path)
    parts = [column["part"] for column in found.source.survey.columns if "part" in column]
    if part in (None, "trend"):
        assert not parts and "at (dates)" in said(found)
        return
    assert parts == [part] and f"at ({part})" in said(found)
    new = saved(tmp_path / "b.csv", frame.assign(at=at.dt.strftime("%d.%m.%Y %H:%M")))
    names, inputs = fitted(found).preprocessor.input_names(), for_model(found, new)[1]
    np.testing.assert_array_equal(inputs[:, names.index(f"at ({part})=5")], values[part] == 5)
    assert fitted(domains(path, ignore=("at",))).source.shape == (600, 1)
    assert fitted(domains(path, saved(tmp_path / "c.csv", frame[["n"]]))).source.shape == (600, 1)


def test_a_coarse_clock_that_runs_newest_first(tmp_path):
    path = saved(tmp_path / "a.csv", log(np.arange(64) // 16)[::-1])
    found = domains(path, window=8, time_column="at")
    assert sorted(rows_of(fitted(found).source)) == runs(0, 8, 16, 24, 32, 44, 52)


def test_aligned_windows_that_are_sorted_by_class_are_no_log(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(60) // 20
    x = rng.normal(size=(3, 40))[labels] + 0.3 * rng.normal(size=(60, 40))
    np.savez(tmp_path / "a.npz", X=x, y=labels)
    assert fitted(domains(tmp_path / "a.npz", kind="signal")).source.shape == (60, 40, 1)
