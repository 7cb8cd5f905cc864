"""Font-rendered digits to SVHN. It needs no manual download, and is not a task of the papers.

artn train --config=fonts_svhn[:METHOD]
artn train --config=fonts_svhn:published
"""

from ml_collections import ConfigDict

from artn_jax.configs._digits import HOUSE_NUMBERS, HOUSE_NUMBERS_PUBLISHED, digits_config


def get_config(method: str = "artn") -> ConfigDict:
    task = {"data.source": "font_digits", "data.target": "svhn", "data.channels": 1}
    return digits_config(method, "artn", task, HOUSE_NUMBERS, HOUSE_NUMBERS_PUBLISHED)
