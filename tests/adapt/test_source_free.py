"""`artn adapt RUN NEW_TARGET`, and the summaries that it rests on."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from artn_jax import Model
from artn_jax.inference.summaries import Gaussians, WordRates
from tests.adapt.committee.problems import blobs
from tests.adapt.conftest import STEPS, read_csv
from tests.adapt.test_kinds import hums
from tests.helpers import results, weights


@pytest.fixture
def drifted(tables, tmp_path):
    """The first run's target, after its instrument has changed again."""
    frame = pd.read_csv(tables / "labelled.csv", sep=";", decimal=",", dtype={"label": str})
    frame[frame.columns[24:64]] = frame[frame.columns[24:64]] * 4 + 30
    frame.to_csv(tmp_path / "later.csv", index=False)
    return tmp_path / "later.csv"


def test_made_up_rows_have_the_classes_moments_and_are_no_examples():
    x, labels = blobs([300, 300, 1], seed=1)
    x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    x[:, 2] = labels == 0
    x[::4, 3] = np.nan
    found = Gaussians.fit(x, labels, 4, numeric=np.arange(12) != 2)
    made = found.sample(np.random.default_rng(0), np.zeros(3000, int))
    np.testing.assert_allclose(np.nanmedian(made, 0), np.nanmedian(x[labels == 0], 0), atol=0.4)
    assert np.corrcoef(made[:, :2].T)[0, 1] > 0.9 and (made[:, 2] == 1).all()
    assert np.isnan(made[:, 3]).mean() == pytest.approx(0.25, abs=0.03)
    plain = Gaussians.fit(np.nan_to_num(x), labels, 3, numeric=None)
    assert np.abs(plain.means[2] - np.nan_to_num(x[labels == 2])).mean() > 0.2


def test_words_that_few_examples_have_are_forgotten():
    x = np.zeros((20, 3))
    x[:10, 0], x[10:, 1], x[0, 2] = 2, 1, 9
    found = WordRates.fit(sparse.csr_array(x), np.repeat([0, 1], 10), 2)
    np.testing.assert_array_equal(found.means, [[2, 0, 0], [0, 1, 0]])


@pytest.mark.slow
def test_a_model_alone_adapts_and_takes_labels(artn, finished, drifted, truth, tmp_path):
    new = tmp_path / "new"
    command = ("adapt", finished[0] / "model", drifted, "--workdir", new, STEPS)
    artn(*command)
    found = results(new)
    assert found["source_only"]["target_accuracy"] < 0.8 and found["target_accuracy"] > 0.9
    assert found["verdict"] == "likely_helped" and found["source_train_examples"] == 0
    assert found["source_accuracy"] is None  # Made-up rows would give a made-up figure.
    assert artn("predict", new, drifted).out.encode() == (new / "predictions.csv").read_bytes()
    assert Model.load(new).summaries.counts.sum() == len(truth)

    pd.DataFrame({"input": range(10), "label": truth[:10]}).to_csv(new / "a.csv", index=False)
    artn(*command, "--labels", new / "a.csv")
    assert results(new)["target_test_examples"] == len(truth) - 10
    assert (read_csv(new / "predictions.csv").label == truth)[:10].all()


@pytest.mark.slow
def test_shot_starts_from_the_saved_weights_and_keeps_the_classifier(
    artn, finished, drifted, tmp_path
):
    artn(
        "adapt",
        finished[0],
        drifted,
        "--workdir",
        tmp_path / "new",
        "--method=shot",
        "--keep=adapted",
    )
    found, old, new = results(tmp_path / "new"), weights(finished[0]), weights(tmp_path / "new")
    assert found["target_accuracy"] > max(found["source_only"]["target_accuracy"], 0.9)
    name = "params/classifier/output/kernel"
    np.testing.assert_allclose(new[name] * found["temperature"], old[name], rtol=1e-4)


def test_a_model_of_format_1_adapts_but_vouches_for_nothing(artn, released):
    from tests.released.write_format1 import TABLE_RUN

    frame = pd.read_csv(TABLE_RUN[2])
    numbers = frame.select_dtypes("number").columns
    frame[numbers] = frame[numbers] * 3 + 1
    frame.to_csv("later.csv", index=False)
    assert "holds no summaries" in artn("adapt", "table", "later.csv", "--workdir=new", STEPS).err
    found = results(released / "new")
    assert found["kept"] == "adapted" and found["verdict"] == "unsure"
    # That model was trained briefly, so the most to expect is its answers from before the shift.
    before, after = (pd.read_csv(f"{name}/predictions.csv").label for name in ("table", "new"))
    assert np.mean(before == after) > 0.7 > found["agreement"]


@pytest.mark.slow
def test_a_network_on_raw_inputs_is_adapted_by_shot(artn, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (x, y) in {"a": hums(90, 0), "b": hums(60, 1), "c": hums(60, 2, gain=8)}.items():
        np.savez(name, X=x, y=y)
    artn("adapt", "a.npz", "b.npz", "--workdir=old", "--backbone=conv1d", "--steps=100")
    command = ("adapt", "old", "c.npz", "--workdir=new", "--steps=50", "--keep=adapted")
    assert "only shot adapts" in refused(*command, "--method=artn")
    artn(*command)
    assert results(tmp_path / "new")["method"] == "shot"
    assert results(tmp_path / "new")["target_accuracy"] > 0.95
    (tmp_path / "a.csv").write_text(f"input,label\n0,{y[0]}\n1,{y[1]}\n")
    artn(*command, "--labels=a.csv", "--unknown")
    assert pd.read_csv("new/predictions.csv", dtype=str).label[:2].tolist() == [*map(str, y[:2])]
    (tmp_path / "a.csv").write_text("input,label\n3,other\n")
    assert "cannot add the class" in refused(*command, "--labels=a.csv")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["run/model", "labelled.csv", "--workdir=new"], "are both saved models"),
        (["labelled.csv", "--workdir=run"], "holds the model to adapt"),
        (["labelled.csv", "--workdir=new", "--config.model.hidden=(8,)"], "keeps its network"),
    ],
)
def test_what_cannot_be_done_is_named(refused, finished, tables, monkeypatch, more, message):
    monkeypatch.chdir(tables)
    assert message in refused("adapt", "run", *more)


def bookings(seed, count=900):
    """Two classes that overlap, in columns that no Gaussian describes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.gamma(2, 10, (count, 3)).round(1), columns=["lead", "rate", "age"])
    frame["visits"] = rng.poisson(9, count) * (rng.random(count) < 0.04)
    return frame.assign(label=np.where(frame.lead + rng.normal(0, 12, count) > 20, "gone", "came"))


@pytest.mark.slow
def test_where_classes_overlap_only_a_new_unit_replaces_a_saved_model(artn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    later = bookings(2)
    tables = [bookings(0), bookings(1), later.assign(age=later.age + 40)]
    for name, frame in zip("abcd", [*tables, later.assign(lead=later.lead * 24)], strict=True):
        frame.to_csv(f"{name}.csv", index=False)
    artn("adapt", "a.csv", "b.csv", "--workdir=first", STEPS)
    for name in "cd":
        artn("adapt", "first", f"{name}.csv", "--workdir", name, STEPS)
    assert [results(tmp_path / name)["kept"] for name in "cd"] == ["source_only", "adapted"]
    assert results(tmp_path / "d")["target_accuracy"] > 0.7
    # An adapted model's own answers overlap far less than the classes did.
    kappas = {float(Model.load(name).summaries.kappa) for name in ("first", "d")}
    assert max(kappas) < 0.5 and min(kappas) > 0.1
