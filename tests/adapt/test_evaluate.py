"""`artn evaluate` and `artn predict --probabilities`."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from artn_jax.inference.probability_scores import calibration, ranking
from tests.adapt.conftest import read_csv


def test_of_two_classes_the_rarer_is_ranked_and_an_absent_one_is_not():
    first = np.array([0.9, 0.8, 0.6, 0.3, 0.1])
    found = ranking(np.array([0, 1, 0, 1, 1]), np.c_[first, 1 - first])
    assert (found.positive, found.auc) == (0, pytest.approx(5 / 6))
    assert found.average_precision == pytest.approx((1 + 2 / 3) / 2)
    assert ranking(np.array([0, 1]), np.eye(3)[:2]).aucs == (1, 1, None)
    assert ranking(np.array([1, 1]), np.eye(2)).auc is None


def test_errors_of_calibration_in_opposite_directions_do_not_cancel():
    found = calibration(np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, True]))
    assert found.error == pytest.approx(0.45) and found.mean_confidence == pytest.approx(0.75)


def test_the_figures_are_those_of_the_predicted_probabilities(artn, finished, tables, truth):
    written = artn("predict", finished[0], tables / "target.csv", "--probabilities").out
    table = read_csv(io.StringIO(written))
    each = table.filter(like="probability_").rename(columns=lambda x: x.partition("_")[2])
    assert each.idxmax(axis=1).equals(table.label) and np.allclose(each.sum(axis=1), 1, atol=1e-4)

    artn("evaluate", finished[0], tables / "labelled.csv", "--json", tables / "all.json")
    found, hits = json.loads((tables / "all.json").read_text()), (table.label == truth).sum()
    low, high = binomtest(hits, 450).proportion_ci()
    assert found["accuracy"] == pytest.approx({"low": low, "value": hits / 450, "high": high})
    aucs = [roc_auc_score(truth == name, each[name]) for name in each]
    assert found["auc"] == pytest.approx(np.mean(aucs), abs=1e-4)


def test_only_inputs_or_ids_and_labels_give_the_same_figures(artn, refused, run, tables, truth):
    def figures(path):
        artn("evaluate", run, path, "--json", run.parent / "a.json")
        found = json.loads((run.parent / "a.json").read_text())
        overall = [found[key] for key in ("examples", "auc", "average_precision")]
        return [*overall, found["accuracy"]["low"], found["calibration"]["error"]]

    wanted, path = figures(tables / "labelled.csv"), run.parent / "labels.csv"
    truth[::-1].to_csv(path, index_label="input")
    assert figures(path) == pytest.approx(wanted, abs=1e-4)

    serials = [f"s{999 - row}" for row in truth.index]
    stored = pd.read_csv(run / "predictions.csv", dtype=str)
    stored.assign(serial=serials).to_csv(run / "predictions.csv", index=False)
    pd.DataFrame({"Serial": serials, "label": truth})[::-1].to_csv(path, index=False)
    assert figures(path) == pytest.approx(wanted, abs=1e-4)

    (run / "probabilities.npy").unlink()
    assert figures(path)[:3] == [450, None, None]
    assert "--json" in refused("evaluate", run, path, "--json", run / "results.json")
    path.write_text("serial,label\nx1,007\n")
    assert "ids that the target lacks" in refused("evaluate", run, path)
