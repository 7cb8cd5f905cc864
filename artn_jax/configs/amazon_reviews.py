"""Sentiment across books, dvd, electronics and kitchen, from the ARTN paper.

artn train --config=amazon_reviews[:METHOD] --config.data.source=dvd --config.data.target=books
artn train --config=amazon_reviews:published
"""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import PUBLISHED, make_config

_TASK = {
    "data.benchmark": "amazon_reviews",
    "data.source": "books",
    "data.target": "kitchen",
    "data.normalize": "none",
    "model.backbone": "mlp",
    "model.hidden": (100,),
}
_WEIGHTS = {"objective.reversal": 0.5}
_PUBLISHED = {
    "steps": 300,  # The paper gives no budget.
    "batch_size": 128,
    "data.weighting": "counts",
    "model.discriminator": (),
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 1e-3,
    "optimizer.schedule": "constant",
}
_OWN_KEYS: dict[str, tuned.Keys] = {
    # CMD compares each feature's moments. Separate batch norm already equals the first two, and in
    # a small batch the higher ones are mostly noise.
    "cmd": {
        "steps": 150,
        "batch_size": 2000,
        "objective.statistics": "pooled",
        "objective.discrepancy_weight": 1,
        "optimizer.weight_decay": 0.3,
    },
}


def get_config(method: str = "artn") -> ConfigDict:
    if method == "joint_plus":
        return make_config(method, _TASK, tuned.COUNTS_PLUS, {"data.weighting": "discounted"})
    settings = _PUBLISHED if method == PUBLISHED else tuned.COUNTS
    method = "artn" if method == PUBLISHED else method
    cosine = {"objective.cosine": 0.1} if method in ("artn", "joint") else {}
    return make_config(method, _TASK, _WEIGHTS, cosine, settings, _OWN_KEYS.get(method, {}))
