"""ImageCLEF-DA (c, i, p), on the papers' ResNets, whose last block is trained.

artn train --config=imageclef[:METHOD] --config.data.source=c --config.data.target=i
artn train --config=imageclef:full              DART at the paper's size, for an accelerator
artn train --config=imageclef:full_artn         ARTN at the paper's size
artn train --config=imageclef:published         DART as printed, which can collapse
artn train --config=imageclef:published_artn    ARTN as printed
"""

from ml_collections import ConfigDict

from artn_jax.configs._photographs import photographs_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.benchmark": "imageclef", "data.source": "i", "data.target": "p"}
    return photographs_config(method, task, largest=600, reversal=1.0)
