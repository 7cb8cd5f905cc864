"""MNIST to MNIST-M, from the ARTN paper.

artn train --config=mnist_mnistm[:METHOD]
artn train --config=mnist_mnistm:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import digits_config


def get_config(method: str = "artn") -> ConfigDict:
    task = {"data.source": "mnist", "data.target": "mnist_m", "data.channels": 3}
    working = {
        "objective.reversal": 3.0,
        "optimizer.momentum": 0.5,
        "augment.target": False,
        "augment.invert": 0.5,
        "augment.colour": 0.2,
        "augment.blend": 0.5,
    }
    return digits_config(method, "artn", task, working, published={})
