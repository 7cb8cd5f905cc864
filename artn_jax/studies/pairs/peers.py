"""What other libraries score on the vectors that `adapt` saw, with their default settings."""

import importlib.util
import warnings

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from artn_jax.adapt.request import Options
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.studies.pairs.trial import Trial, measurements

PEERS = {
    "logistic": "Logistic regression",
    "boosting": "Gradient boosting",
    "plain_mean": "Mean of four plain models",
    "skada_coral": "SKADA's CORAL",
    "skada_subspace": "SKADA's subspace alignment",
}


def peer_scores(source: Collection, target: Collection, options: Options) -> dict[str, float]:
    """Only for tables of measurements. SKADA's methods run if it is installed."""
    if not (found := measurements(source, target, options)):
        return {}
    task, truth = found
    scaler = _scaler().fit(task.source.inputs)
    x, z, y = (
        scaler.transform(task.source.inputs),
        scaler.transform(task.target),
        task.source.labels,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about the peers' own defaults.
        forests = RandomForestClassifier(random_state=0), ExtraTreesClassifier(random_state=0)
        models = _logistic(), HistGradientBoostingClassifier(random_state=0), *forests
        with threadpool_limits(1, "openmp"):  # On a busy machine, boosting's threads stall.
            answers = [model.fit(x, y).predict_proba(z) for model in models]
        found_by = {"logistic": answers[0], "boosting": answers[1], "plain_mean": sum(answers)}
        predictions = {name: np.unique(y)[p.argmax(1)] for name, p in found_by.items()}
        if importlib.util.find_spec("skada"):
            predictions |= _skada(x, y, z)
    return {
        name: 100 * float(np.mean(predicted == truth)) for name, predicted in predictions.items()
    }


def labels_alone(trial: Trial) -> dict[str, float]:
    """The score of logistic regression on the given labels, without the source."""
    target, given = trial.target, ~trial.scored
    if not isinstance(target, np.ndarray) or target.ndim != 2 or len(set(trial.truth[given])) < 2:
        return {}
    z = _scaler().fit_transform(target)
    return {
        "labels_alone": trial.accuracy(_logistic().fit(z[given], trial.truth[given]).predict(z))
    }


def _scaler() -> Pipeline:
    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())


def _logistic() -> LogisticRegression:
    return LogisticRegression(max_iter=1000)


def _skada(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> dict[str, np.ndarray]:
    import skada

    both, labels = np.vstack([x, z]), np.r_[y, np.full(len(z), -1)]
    domains = np.repeat([1, -1], [len(x), len(z)])
    models = {
        "skada_coral": skada.CORAL(_logistic()),
        "skada_subspace": skada.SubspaceAlignment(_logistic(), min(20, *x.shape, len(z))),
    }
    return {
        name: model.fit(both, labels, sample_domain=domains).predict(z)
        for name, model in models.items()
    }
