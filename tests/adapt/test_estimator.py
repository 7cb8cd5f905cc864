import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from artn_jax import DomainAdaptationClassifier

X, Y = load_wine(return_X_y=True)
Y = np.array([70, -1, 5])[Y]
TARGET = X[1::2] * np.where(np.arange(13) % 2, 1, 10)  # Half of the columns are in another unit.


def test_fit_predict_transform_save_and_load(tmp_path):
    model = clone(DomainAdaptationClassifier(steps=100)).fit(X[::2], Y[::2], X_target=TARGET)
    unadapted = clone(model).fit(X[::2], Y[::2])
    assert model.score(TARGET, Y[1::2]) > 0.9 > unadapted.score(TARGET, Y[1::2])
    assert model.classes_.tolist() == [-1, 5, 70] and model.transform(TARGET).shape == (89, 128)
    np.testing.assert_allclose(model.predict_proba(TARGET).sum(1), 1, 1e-5)
    model.save(tmp_path)
    loaded = DomainAdaptationClassifier.load(tmp_path)
    assert loaded.get_params() == model.get_params() and loaded.adapted_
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
