"""Examples of no source class: `novelty` and `--unknown`."""

import io
import os

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from artn_jax import DomainAdaptationClassifier, Model
from artn_jax.adapt import novelty
from artn_jax.adapt.committee import make_problem
from artn_jax.adapt.hints import make_hints
from artn_jax.adapt.rules import RULES
from artn_jax.errors import ArtnError
from tests.helpers import results

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

STEPS = "--steps=100"


def features(classes, seed, each=30, style=0.0):
    """Like a backbone's: 256 columns on one scale. `style` moves every class alike."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means, move = fixed.normal(size=(8, 256)), fixed.normal(size=256)
    labels = rng.permutation(np.repeat(classes, each))
    x = means[labels] + style * move + 0.7 * rng.normal(size=(len(labels), 256))
    return x.astype(np.float32), labels


def fitted(target):
    source, labels = features(range(4), 1)
    space = novelty.of_directions(np.ones(256))
    return novelty.fit_novelty(space, source, labels, target, 0, RULES)


@pytest.mark.parametrize("seed", range(3))
def test_novel_examples_score_above_one_half_in_new_data_too(seed):
    found = fitted(features(range(7), seed + 2, style=0.5)[0])
    x, labels = features(range(8), seed + 9, style=0.5)  # The last class was in neither domain.
    assert found.has_group and not found.class_is_missing
    np.testing.assert_array_equal(found.novelty.score(x) > 0.5, labels >= 4)


def test_a_target_without_novel_examples_is_not_split():
    target, _ = features(range(4), 2, style=0.5)
    found = fitted(target)
    assert not found.has_group and found.novelty.score(target).max() < 0.5


def test_no_example_is_stored():
    source, labels = features(range(4), 1)
    labels[0], target = 4, features(range(4), 2)[0][:1]
    space = novelty.of_directions(np.ones(256))
    found = novelty.fit_novelty(space, source, labels, target, 0, RULES).novelty
    stored = np.vstack([found.prototypes, found.anchors])
    assert (stored @ found.place(np.vstack([source, target])).T).max() < 0.97


def test_novel_examples_are_flagged_and_then_labelled_everywhere(artn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (x, y), (target, truth) = features(range(4), 1), features(range(6), 2, style=0.5)
    np.savez("a.npz", X=x, y=y)
    np.savez("b.npz", X=target, y=truth)
    strange, command = truth >= 4, ("adapt", "a.npz", "b.npz", "--workdir=run", STEPS)

    assert "About 33% of the target is unlike" in artn(*command).out
    found = pd.read_csv("run/predictions.csv")
    assert (
        roc_auc_score(strange, found.novelty) == 1 and results(tmp_path / "run")["strangers"] == 60
    )
    assert found.confidence[strange].max() < 0.6 < found.confidence[~strange].min()
    assert strange[pd.read_csv("run/to_label.csv").input].sum() == 10  # A third of the questions.

    assert "labelled unknown" in artn(*command, "--unknown").out
    wanted = np.where(strange, "unknown", truth.astype(str))
    written = pd.read_csv("run/predictions.csv")
    np.testing.assert_array_equal(written.label, wanted)
    again = pd.read_csv(io.StringIO(artn("predict", "run", "b.npz").out))
    pd.testing.assert_frame_equal(again, written)
    assert "Accuracy: 100.00% (180 of 180)" in artn("evaluate", "run", "b.npz").out
    assert results(tmp_path / "run")["target_recalls"]["unknown"] == 1

    model = Model.load("run")
    model.export("model.onnx", "onnx")
    model.export("model.hlo", "stablehlo")
    hlo = jax.export.deserialize((tmp_path / "model.hlo").read_bytes())
    onnx = onnxruntime.InferenceSession("model.onnx")
    for probabilities, _ in (onnx.run(None, {"input": target}), hlo.call(target)):
        np.testing.assert_array_equal(np.array(model.classes)[np.argmax(probabilities, 1)], wanted)
        np.testing.assert_allclose(np.sum(probabilities, 1), 1, atol=1e-5)


@pytest.mark.slow
def test_the_estimator_labels_novel_examples_in_the_type_of_its_classes(tmp_path):
    (x, y), (target, truth) = features(range(4), 1), features(range(6), 2, style=0.5)
    given = np.full(len(truth), -1)
    rows = np.flatnonzero(truth == 4)[:6]
    given[rows] = 4  # These make a class of one group of novel examples.
    with pytest.warns(UserWarning, match="added as a new class"):
        estimator = DomainAdaptationClassifier(steps=100, unknown=True).fit(x, y, target, given)
    estimator.save(tmp_path)
    loaded = DomainAdaptationClassifier.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict(target), np.where(truth == 5, -1, truth))
    np.testing.assert_array_equal(loaded.novelty(target) > 0.5, truth == 5)
    with pytest.raises(ArtnError, match="label of unknown examples"):
        DomainAdaptationClassifier(unknown=2).fit(x, y, target)


def test_unknown_labels_come_with_a_warning_where_the_score_is_weak():
    hints = make_hints(("a", "b"), np.array([0.5, 0.5]), 4, {}, None, True)
    set_aside = np.array([True, True, False, False])
    (warning,) = novelty.warnings(novelty.Screening(None, 0.5, set_aside, False), hints)
    assert warning.startswith("2 target examples") and "with `--no-unknown`" in warning
    assert not novelty.warnings(novelty.Screening(None, 0.5, set_aside, True), hints)


def test_a_mere_shift_is_not_novel_and_gets_no_advice():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    source = rng.normal(size=(600, 6)) + 3 * labels[:, None] * np.eye(6)[0]
    target = source[::-1] * rng.lognormal(0.5, 0.5, (600, 1))
    problem = make_problem(source.astype("f4"), labels, target.astype("f4"), 2, "measurements")
    hints = make_hints(("a", "b"), np.array([0.5, 0.5]), 600, {})
    found = novelty.screen(problem, None, hints, is_frozen=False)
    assert found.share < 0.04 and not novelty.warnings(found, hints)
    asked = make_hints(("a", "b"), np.array([0.5, 0.5]), 600, {}, None, True)
    assert novelty.screen(problem, None, asked, is_frozen=False).share < 0.04


@pytest.mark.parametrize("is_in_the_source", [False, True])
def test_a_far_group_in_a_table_is_novel_only_if_the_source_has_none(is_in_the_source):
    rng = np.random.default_rng(0)
    centres, groups = 4 * rng.normal(size=(5, 10)), np.arange(600) % 5
    x, z = (centres[groups] + rng.normal(size=(600, 10)) for _ in range(2))
    labels, kept = np.where(groups < 4, groups, np.arange(600) % 4), (groups < 4) | is_in_the_source
    problem = make_problem(x[kept].astype("f4"), labels[kept], z.astype("f4"), 4, "measurements")
    hints = make_hints("abcd", np.full(4, 0.25), 600, {})
    found = novelty.screen(problem, None, hints, is_frozen=False)
    assert bool(novelty.warnings(found, hints)) != is_in_the_source
