"""Groups, times, windows and weights, from a file to what is trained on and predicted."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from artn_jax.adapt.committee import make_problem, weights
from artn_jax.adapt.folder.answers import Index, read_answers
from artn_jax.adapt.held_out import Dependence, describe, split, validation_sides
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.data.readers.meaning import opening
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError

ROWS = np.arange(120)


@pytest.mark.parametrize("seed", range(10))
def test_a_group_stays_on_one_side(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(20, size=120)
    labels = groups % 3 if seed % 2 else rng.integers(3, size=120)
    trained, held = split(labels, ROWS, Dependence(groups))
    assert sorted([*trained, *held]) == list(ROWS) and 9 <= len(held) <= 40
    assert not set(groups[trained]) & set(groups[held])
    assert set(labels[trained]) == set(labels[held]) == {0, 1, 2}


def test_a_class_with_one_group_is_split_with_a_warning():
    dependence = Dependence(ROWS % 2)
    trained, held = split(ROWS % 2, ROWS, dependence)
    assert len(held) == 12 and "No whole group" in describe(trained, held, dependence)[1][0]


def test_the_latest_rows_are_held_out_or_those_of_each_class():
    dependence = Dependence(times=-ROWS.astype(float))
    assert sorted(split(ROWS % 3, ROWS, dependence)[1]) == list(range(12))
    assert sorted(split(ROWS // 60, ROWS, dependence)[1]) == [*range(6), *range(60, 66)]


def test_no_trained_window_overlaps_a_held_out_one():
    labels, starts = ROWS // 60, 2 * ROWS + 10 * (ROWS >= 60)
    dependence = Dependence(spans=np.stack([starts, starts + 8], 1))
    trained, held = split(labels, ROWS, dependence)
    assert sorted(held) == [*range(54, 60), *range(114, 120)]
    assert sorted(trained) == [*range(51), *range(60, 111)]
    sides = validation_sides(labels, trained, dependence)
    assert np.abs(starts[trained[sides == 0], None] - starts[trained[sides == 1]]).min() == 8


def test_the_committee_scores_its_families_on_whole_groups():
    rng, groups = np.random.default_rng(0), np.arange(600) // 10
    x = (rng.normal(size=(60, 8))[groups] + 0.01 * rng.normal(size=(600, 8))).astype("f4")
    labels = rng.integers(2, size=60)[groups]  # Only having seen a group tells its label.
    found = []
    for sides in (None, validation_sides(labels, np.arange(600), Dependence(groups))):
        problem = make_problem(x, labels, x, 2, "measurements", sides=sides)
        found.append(weights._held_out_scores(x, problem)["trees"][0])
    assert found[0] > 0.95 and found[1] < 0.8


def test_a_files_weights_reach_training(tmp_path):
    rows = "".join(f"{row}.5,{'ab'[row % 2]},{{{1 + 2 * (row % 2)}}}\n" for row in range(4))
    (tmp_path / "a.arff").write_text(f"@attribute n real\n@attribute k {{a,b}}\n@data\n{rows}")
    [read] = opening.read([tmp_path / "a.arff"])
    source = make_plan([read], read, Options())[0].task.source
    assert source.weights.tolist() == (0.5 + source.labels).tolist()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_answer_whose_input_is_a_spreadsheets_error_is_named(tmp_path, suffix):
    def read(*rows):
        path, book = tmp_path / f"a.{suffix}", openpyxl.Workbook()
        for row in [("input", "label"), *rows]:
            book.active.append(row)
        if suffix == "xlsx":
            book.save(path)
        else:
            path.write_text("".join(f"{name},{label}\n" for name, label in book.active.values))
        return read_answers(path, Index(range(5)), ["cat"], Reading()).labels

    assert read((1, "cat"), (2, "#N/A")) == {1: "cat"}
    for error in ("#REF!", "#VALUE!"):
        with pytest.raises(ArtnError, match=f"line 3.*'cat' is the spreadsheet's error {error}"):
            read((1, "cat"), (error, "cat"), (2, "cat"))


def test_a_log_from_adapt_to_predict(artn, refused, tmp_path):
    rows, rng = np.arange(1280), np.random.default_rng(0)
    is_fast = rows // 320 % 2 == 1
    log = pd.DataFrame(
        {
            "at": (rows + 500 * (rows >= 1000)) / 4,
            "x": np.sin(rows * np.where(is_fast, 2, 0.4)) + 0.1 * rng.normal(size=1280),
            "label": np.where(is_fast, "run", "walk"),
        }
    )
    log.loc[5, "label"] = None
    path, run = tmp_path / "log.csv", tmp_path / "run"
    log.to_csv(path, index=False)
    printed = artn("adapt", path, path, "--workdir", run, "--steps=60", "--window=32", "--hop=16")
    written = pd.read_csv(run / "predictions.csv")
    firsts = [*range(0, 969, 16), *range(1000, 1249, 16)]
    assert written.input.tolist() == firsts and written["at"].tolist() == log["at"][firsts].tolist()
    assert (written.label.to_numpy() == log.label[np.add(firsts, 16)].to_numpy()).mean() > 0.9
    assert "no window that overlaps them is trained on" in printed.err

    again = pd.read_csv(io.StringIO(artn("predict", run, path, path).out))
    assert again.input.tolist() == [*firsts, *np.add(firsts, 1280)]
    assert again.label.tolist() == written.label.tolist() * 2
    assert "--ignore cannot" in refused(
        "adapt", run, path, "--workdir", tmp_path / "b", "--ignore=x"
    )
