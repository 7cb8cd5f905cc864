"""SVHN to MNIST, from the ARTN paper.

artn train --config=svhn_mnist[:METHOD]
artn train --config=svhn_mnist:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import HOUSE_NUMBERS, HOUSE_NUMBERS_PUBLISHED, digits_config


def get_config(method: str = "artn") -> ConfigDict:
    task = {"data.source": "svhn", "data.target": "mnist", "data.channels": 1}
    working = HOUSE_NUMBERS | {"steps": 10_000, "data.balance": True, "objective.reversal": 0.5}
    if method in ("artn", "dann", "cmd"):
        # MNIST's own batch-norm statistics cost more here than aligning gains.
        working["objective.statistics"] = "source"
    return digits_config(method, "artn", task, working, HOUSE_NUMBERS_PUBLISHED)
