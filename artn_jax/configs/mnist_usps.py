"""MNIST to USPS, from the DART paper.

artn train --config=mnist_usps[:METHOD]
artn train --config=mnist_usps:deep         DART on a deeper network, for longer
artn train --config=mnist_usps:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import digits_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.source": "mnist", "data.target": "usps", "data.channels": 1}
    return digits_config(method, "dart", task, working={}, published={})
