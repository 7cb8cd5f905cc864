"""What the plain choice for a table would score, so that a user can see it beside ours."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from artn_jax.data.task import Task

# Columns times trees in a round, and rows. Beyond these it would take longer than `adapt` does.
_MOST_WORK, _MOST_ROWS = 600, 20_000


def boosting(task: Task, vectors: str | None) -> float | None:
    """The held-out source accuracy of scikit-learn's gradient boosting, with its usual trees."""
    x, held_out, classes = task.source.inputs, task.source_test, len(task.classes)
    if vectors != "measurements" or task.preprocessor.kind not in ("table", "vectors"):
        return None
    if held_out is None or not isinstance(x, np.ndarray) or len(x) > _MOST_ROWS:
        return None
    if x.shape[1] * (classes if classes > 2 else 1) > _MOST_WORK:
        return None
    used = ~np.isnan(x).all(0)
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    with threadpool_limits(1, "openmp"):  # On a busy machine, its threads wait for each other.
        model.fit(x[:, used], task.source.labels, task.source.weights)
        return float(model.score(np.asarray(held_out.inputs)[:, used], held_out.labels))
