"""How far a saved model moves toward a newly labelled batch."""

from dataclasses import dataclass

import numpy as np
import pytest

from artn_jax.adapt import update
from artn_jax.data.task import Examples


@dataclass(frozen=True)
class Constant:
    """It gives every row one probability of the second class."""

    variables: dict
    classes: tuple = ("no", "yes")


@pytest.mark.parametrize(("share", "wanted"), [(0.1, 0.1), (0.3, 0.1), (0.6, 0.5), (0.9, 0.9)])
def test_each_step_from_the_old_model_must_prove_itself(monkeypatch, share, wanted):
    def predict_all(model, x):
        chance = model.variables["params"]
        return np.tile([1 - chance, chance], (len(x), 1)), None

    monkeypatch.setattr(update, "predict_all", predict_all)
    held_out = Examples(np.zeros((100, 1)), (np.arange(100) < 100 * share).astype(int))
    found = update.chosen(Constant({"params": 0.1}), Constant({"params": 0.9}), held_out)
    assert found.variables["params"] == wanted
