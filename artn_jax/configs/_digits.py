"""What the digit presets share."""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import PUBLISHED, make_config

_PLAIN = {"data.normalize": "none", "data.align_digits": False, "optimizer.name": "sgd"}
_PUBLISHED = {
    # The paper gives no budget.
    "artn": _PLAIN
    | {
        "steps": 10_000,
        "batch_size": 128,
        "model.hidden": (),
        "model.classifier": (100, 100),
        "model.discriminator": (100,),
        "optimizer.learning_rate": 0.01,
        "optimizer.schedule": "constant",
    },
    "dart": _PLAIN
    | {
        "steps": 30_000,
        "objective.ramp": 2.5,
        "objective.ramp_entropy": False,
        "optimizer.learning_rate": 0.01,
        "optimizer.schedule": "stepwise",
    },
}


def digits_config(
    method: str, paper: str, task: tuned.Keys, working: tuned.Keys, published: tuned.Keys
) -> ConfigDict:
    """`task` picks the data. `working` and `published` hold what differs from task to task."""
    if method == PUBLISHED:
        return make_config(paper, task, _PUBLISHED[paper], published)
    if method == "joint_plus":
        return make_config(method, task, tuned.DIGITS_PLUS)
    return make_config(method, task, tuned.DIGITS, working)
