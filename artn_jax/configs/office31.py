"""Office-31 (amazon, dslr, webcam), on the papers' ResNets, whose last block is trained.

artn train --config=office31[:METHOD] --config.data.source=dslr --config.data.target=amazon
artn train --config=office31:full              DART at the paper's size, for an accelerator
artn train --config=office31:full_artn         ARTN at the paper's size
artn train --config=office31:published         DART as printed, which can collapse
artn train --config=office31:published_artn    ARTN as printed
"""

from ml_collections import ConfigDict

from artn_jax.configs._photographs import photographs_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.benchmark": "office31", "data.source": "amazon", "data.target": "webcam"}
    return photographs_config(method, task, largest=2817, reversal=1.3)
