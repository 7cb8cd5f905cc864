"""The scikit-learn interface: `artn adapt` for arrays, data frames and lists of texts."""

from artn_jax.estimator.classifier import DomainAdaptationClassifier
from artn_jax.estimator.regressor import DomainAdaptationRegressor

__all__ = ["DomainAdaptationClassifier", "DomainAdaptationRegressor"]
