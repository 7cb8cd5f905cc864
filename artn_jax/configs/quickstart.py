"""Plain digits to digits on photographs, from data that scikit-learn ships. Needs no network.

artn train --config=quickstart[:METHOD]
"""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import make_config


def get_config(method: str = "joint_plus") -> ConfigDict:
    task = {"data.source": "plain_digits", "data.target": "photo_digits", "data.size": 20}
    small = {"steps": 2000, "augment.invert": 0.04, "checkpoint_every": 200, "compare": True}
    return make_config(method, tuned.DIGITS, task, small)
