import warnings
from pathlib import Path

import flax.linen as nn
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from artn_jax import ArtnError, DomainAdaptationClassifier, Term, get_method, linear_mmd
from tests.helpers import python_blocks

X, Y = load_wine(return_X_y=True)
Y = np.array([70, -1, 5])[Y]
TARGET = X[1::2] * np.where(np.arange(13) % 2, 1, 10)  # Half of the columns are in another unit.


def test_fit_predict_transform_save_and_load(tmp_path):
    model = clone(DomainAdaptationClassifier(steps=100)).fit(X[::2], Y[::2], X_target=TARGET)
    unadapted = clone(model).fit(X[::2], Y[::2])
    assert model.score(TARGET, Y[1::2]) > 0.9 > unadapted.score(TARGET, Y[1::2])
    assert model.classes_.tolist() == [-1, 5, 70] and model.transform(TARGET).shape == (89, 384)
    np.testing.assert_allclose(model.predict_proba(TARGET).sum(1), 1, 1e-5)
    model.save(tmp_path)
    loaded = DomainAdaptationClassifier.load(tmp_path)
    assert loaded.get_params() == model.get_params() and loaded.adapted_
    assert loaded.estimated_accuracy_ == model.estimated_accuracy_
    assert loaded.verdict_name_ == model.verdict_name_ != unadapted.verdict_name_ == "not_adapted"
    assert model.estimated_accuracy_["high"] > 0.9 and len(set(model.to_label_)) == 30
    np.testing.assert_array_equal(loaded.predict(TARGET), model.predict(TARGET))
    with pytest.raises(ValueError, match="has 5 columns"):
        model.predict(X[:, :5])
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_a_pipeline_transforms_the_target_too():
    steps = [("scale", StandardScaler()), ("adapt", DomainAdaptationClassifier(steps=100))]
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = Pipeline(steps, transform_input=["X_target"])
        pipeline.fit(X[::2], Y[::2], X_target=TARGET)
        assert pipeline.score(TARGET, Y[1::2]) > 0.9


def test_data_frames_are_matched_by_name():
    source, target = (pd.DataFrame(x).add_prefix("c") for x in (X[::2], TARGET))
    model = DomainAdaptationClassifier(steps=100).fit(source, Y[::2].astype(str), X_target=target)
    assert model.score(target.iloc[:, ::-1], Y[1::2].astype(str)) > 0.9
    assert list(model.feature_names_in_) == list(source.columns)
    np.testing.assert_array_equal(model.predict(TARGET), model.predict(target))


def test_the_order_of_the_sources_rows_changes_nothing():
    first, second = (
        DomainAdaptationClassifier(steps=100).fit(X[::2][rows], Y[::2][rows], TARGET)
        for rows in (np.arange(89), np.arange(89)[::-1])
    )
    np.testing.assert_array_equal(first.predict_proba(TARGET), second.predict_proba(TARGET))


def test_target_labels_train_the_model_and_may_add_a_class():
    given = np.full(89, np.nan)
    given[:8], given[-3:] = 0, Y[1::2][-3:]
    with pytest.warns(UserWarning, match="added as a new class.*y_target"):
        model = DomainAdaptationClassifier(steps=300).fit(X[::2], Y[::2], TARGET, given)
    assert model.classes_.tolist() == [-1, 0, 5, 70] and model.classes_.dtype.kind == "i"
    known = ~np.isnan(given)
    np.testing.assert_array_equal(model.predict(TARGET)[known], given[known])
    assert not known[model.to_label_].any()


def test_weights_find_a_rare_class():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(1500) < 0.06, "fault", "ok")
    x = rng.normal(size=(1500, 13)) + 0.45 * (y == "fault")[:, None]

    def recall(weights=None, **parameters):
        model = DomainAdaptationClassifier(steps=100, **parameters)
        model.fit(x[:1000], y[:1000], sample_weight=weights)
        return np.mean(model.predict(x[1000:])[y[1000:] == "fault"] == "fault")

    with pytest.warns(UserWarning, match="imbalanced.*class_weight='balanced'"):
        assert recall() < 0.35
    assert recall(class_weight="balanced") > 0.55
    assert recall(np.where(y[:1000] == "fault", 1, 0.06)) > 0.55


class Pooled(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.relu(nn.Dense(8)(x)).mean(1)


def test_own_module_and_term_on_windows(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    x = rng.normal(size=(120, 12, 2)) + y[:, None, None] * [2, 0]
    term = Term("gap", lambda c: linear_mmd(c.source.features, c.target.features), 0.01)
    model = DomainAdaptationClassifier(
        get_method("adabn").with_term(term), 150, extractor=Pooled(), keep="adapted"
    )
    clone(model).fit(x[:60], y[:60], x[60:]).save(tmp_path)
    with pytest.raises(ArtnError, match="your own module, Pooled"):
        DomainAdaptationClassifier.load(tmp_path)
    loaded = DomainAdaptationClassifier.load(tmp_path, extractor=Pooled())
    assert loaded.score(x[60:], y[60:]) > 0.9 and loaded.transform(x).shape == (120, 8)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"keep": "both"}, {}, "Unknown keep"),
        ({"method": "dan_"}, {}, "Did you mean 'dan'"),
        ({}, {"y_target": Y}, "need a target"),
        ({}, {"X_target": TARGET, "y_target": [1]}, "89 rows"),
        ({}, {"X_target": TARGET, "y_target": ["a"] * 89}, "same type"),
        ({}, {"X_target": TARGET[:, :4]}, "4 columns"),
        ({}, {"sample_weight": -np.ones(178)}, "at least 0"),
        ({"target_shares": {3: 0.5}}, {"X_target": TARGET}, "names '3'"),
    ],
)
def test_bad_arguments_are_refused(parameters, arguments, message):
    with pytest.raises(ArtnError, match=message):
        DomainAdaptationClassifier(**parameters).fit(X, Y, **arguments)


@pytest.mark.slow
def test_scikit_learns_checks():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(DomainAdaptationClassifier(steps=100))


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks("estimator.md"):
        exec(block, names)
    assert names["model"].score(names["X_target"], names["y"][1::2]) > 0.9


def test_a_column_that_is_taken_for_an_id_is_warned_of_and_can_be_kept():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"reynolds_number": rng.permutation(5000)[:300], "t": rng.random(300)})
    y, model = frame.reynolds_number > 2300, DomainAdaptationClassifier(steps=100)
    with pytest.warns(UserWarning, match="Left out: reynolds_number.*numeric="):
        assert model.fit(frame, y).score(frame, y) < 0.7
    model.set_params(numeric=["reynolds_number"]).fit(frame, y)
    assert model.score(frame, y) > 0.9 and not model.warnings_
    with pytest.warns(UserWarning, match="reynolds_number"):
        model.predict(frame.assign(reynolds_number=np.nan))


def test_save_leaves_a_runs_model_alone_unless_asked(released):
    model, path = DomainAdaptationClassifier.load("estimator"), Path("table/model/model.json")
    before = path.read_bytes()
    for folder, message in (("table", "overwrite=True"), ("table/model", "model's own folder")):
        with pytest.raises(ArtnError, match=message):
            model.save(folder)
    model.save("estimator")
    assert path.read_bytes() == before
    model.save("table", overwrite=True)
    assert DomainAdaptationClassifier.load("table").classes_.tolist() == [0, 10, 20]
