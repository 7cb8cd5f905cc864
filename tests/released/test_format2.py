"""What `artn adapt` and the estimator wrote in format 2, through the public interface alone."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from artn_jax import DomainAdaptationClassifier, Model
from tests.helpers import results
from tests.released.write_format2 import RUNS, command, round_alike_on_any_processor
from tests.small_encoder import make_shallow

FINISHED = [name for name in RUNS if name != "interrupted"]


def quick(*names):
    return [pytest.param(n, marks=() if n in names else pytest.mark.slow) for n in FINISHED]


@pytest.fixture(autouse=True)
def format2(unpack_release, monkeypatch):
    unpack_release(2)
    make_shallow(monkeypatch)
    round_alike_on_any_processor(monkeypatch)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def predictions(folder):
    return pd.read_csv(Path(folder, "predictions.csv"))


def truth(name):
    target = RUNS[name][1]
    return np.load(target)["y"] if target.endswith(".npz") else pd.read_csv(target).label.to_numpy()


def assert_predicts(artn, model, name, wanted):
    found = pd.read_csv(io.StringIO(artn("predict", model, RUNS[name][1]).out))
    pd.testing.assert_frame_equal(found[wanted.columns], wanted, atol=2e-4)


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_opens_whole_and_predicts_what_it_did(artn, name):
    folder = Path(name)
    before, old = contents(folder), results(folder)
    assert_predicts(artn, folder, name, predictions(folder))
    assert f"{old['target_accuracy']:.2%}" in artn("evaluate", folder, RUNS[name][1]).out
    artn("report", folder)
    page = (folder / "report.html").read_text()
    assert f"{old['target_accuracy']:.1%}" in page
    assert old["reason"].replace("'", "&#39;") in page
    for path in folder.rglob("model.json"):
        assert len(Model.load(path.parent).classes) == len(set(truth(name)))
    model = Model.load(folder)
    assert model.novelty is not None and model.summaries is not None
    assert before.items() <= contents(folder).items()


def test_an_earlier_round_predicts_what_it_did(artn):
    assert_predicts(artn, "labelled/rounds/0", "labelled", predictions("table"))


@pytest.mark.parametrize("name", quick("table"))
def test_a_finished_run_exports(artn, name):
    for form in ("onnx", "stablehlo"):
        assert "match ours" in artn("export", name, f"--format={form}", f"--output={form}").out


@pytest.mark.parametrize("name", quick("table", "dart"))
def test_a_repeated_command_changes_nothing_and_labels_start_a_further_round(artn, name):
    folder = Path(name)
    old, written = results(folder), predictions(folder)
    artn(*command(name))
    for key in ("method", "kept", "verdict", "round", "given_labels", "target_accuracy"):
        assert results(folder)[key] == old[key]
    pd.testing.assert_frame_equal(predictions(folder)[written.columns], written, atol=2e-4)
    assert_predicts(artn, folder, name, written)

    rows = pd.read_csv(folder / "to_label.csv").input[:4].to_numpy()
    pd.DataFrame({"input": rows, "label": truth(name)[rows]}).to_csv("more.csv", index=False)
    artn(*command(name), "--labels=more.csv")
    new = results(folder)
    assert (new["round"], new["given_labels"]) == (old["round"] + 1, old["given_labels"] + 4)
    assert new["target_accuracy"] > old["target_accuracy"] - 0.1
    assert_predicts(artn, folder, name, predictions(folder))
    assert_predicts(artn, folder / "rounds" / str(old["round"]), name, written)


def test_other_data_is_refused_with_both_possible_causes(refused):
    pd.read_csv("target.csv").assign(ash=2.0).to_csv("target.csv", index=False)
    message = refused(*command("table"))
    assert "data has changed" in message and "another kind of processor" in message


@pytest.mark.slow
def test_a_text_run_keeps_its_limit_of_tokens_whatever_its_encoder_states(artn):
    Path("encoder/sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    pd.DataFrame({"input": [0, 1], "label": truth("text")[:2]}).to_csv("more.csv", index=False)
    assert "reach the limit" not in artn(*command("text"), "--labels=more.csv").err
    assert results(Path("text"))["round"] == 1
    new = [word.replace("--workdir=text", "--workdir=new") for word in command("text")]
    assert "reach the limit of 8 tokens" in artn(*new).err
    assert_predicts(artn, "new", "text", predictions("new"))


def test_an_interrupted_run_goes_on_from_its_checkpoint_and_then_takes_labels(artn):
    folder = Path("interrupted")
    assert "from step 150" in artn(*command("interrupted")).err
    # The same command, never stopped, wrote the folder "table".
    assert np.mean(predictions(folder).label == predictions("table").label) > 0.95
    assert results(folder)["kept"] == results(Path("table"))["kept"]
    artn(*command("interrupted"), "--labels=labels.csv")
    assert results(folder)["given_labels"] == 6 and results(folder / "rounds/0")["round"] == 0


@pytest.mark.slow
def test_a_saved_model_adapts_without_its_source(artn):
    artn(*(word.replace("=source_free", "=new") for word in command("source_free")))
    wanted = results(Path("source_free"))
    assert results(Path("new"))["source_only"]["target_accuracy"] == pytest.approx(
        wanted["source_only"]["target_accuracy"]
    )
    assert results(Path("new"))["target_accuracy"] > wanted["target_accuracy"] - 0.1


def test_a_saved_estimator_predicts_as_it_did_and_can_be_saved_again():
    x, wanted = pd.read_csv("target.csv").drop(columns="label"), pd.read_csv("estimator.csv")
    DomainAdaptationClassifier.load("estimator").save("copy")
    for folder in ("estimator", "copy"):
        estimator = DomainAdaptationClassifier.load(folder)
        np.testing.assert_allclose(estimator.predict_proba(x), wanted, atol=1e-5)
        assert estimator.classes_.tolist() == ["class_0", "class_1", "class_2"]
        assert estimator.feature_names_in_.tolist() == list(x) and estimator.steps == 200
        assert estimator.adapted_ and estimator.verdict_.endswith(".")
    assert Model.load("estimator").export("model.onnx", "onnx") < 1e-3


def test_the_estimator_opens_a_run_folder():
    x = pd.read_csv("target.csv").drop(columns="label")
    found = DomainAdaptationClassifier.load("table").predict(x)
    assert found.tolist() == predictions("table").label.tolist()
