"""USPS to MNIST, from the DART paper.

artn train --config=usps_mnist[:METHOD]
artn train --config=usps_mnist:deep         DART on a deeper network, for longer
artn train --config=usps_mnist:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import digits_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.source": "usps", "data.target": "mnist", "data.channels": 1}
    return digits_config(method, "dart", task, working={}, published={})
