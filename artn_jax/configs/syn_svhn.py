"""SynDigits to SVHN, from the ARTN paper. SynDigits is a manual download.

artn train --config=syn_svhn[:METHOD]
artn train --config=syn_svhn:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import HOUSE_NUMBERS, HOUSE_NUMBERS_PUBLISHED, digits_config


def get_config(method: str = "artn") -> ConfigDict:
    task = {"data.source": "syn_digits", "data.target": "svhn", "data.channels": 1}
    return digits_config(method, "artn", task, HOUSE_NUMBERS, HOUSE_NUMBERS_PUBLISHED)
