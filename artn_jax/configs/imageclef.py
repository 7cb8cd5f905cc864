"""ImageCLEF-DA (c, i, p), on the papers' ResNets, whose last block is trained.

artn train --config=imageclef[:METHOD] --config.data.source=c --config.data.target=i
artn train --config=imageclef:published         DART at full length, for an accelerator
artn train --config=imageclef:published_artn    ARTN at full length
"""

from ml_collections import ConfigDict

from artn_jax.configs._photographs import photographs_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.benchmark": "imageclef", "data.source": "i", "data.target": "p"}
    return photographs_config(method, task, largest=600, reversal=1.0)
