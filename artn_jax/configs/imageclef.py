"""ImageCLEF-DA (c, i, p), fine-tuned as in the papers. Full runs need an accelerator.

artn train --config=imageclef[:METHOD] --config.data.source=c --config.data.target=i
"""

from ml_collections import ConfigDict

from artn_jax.configs._photographs import photographs_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.benchmark": "imageclef", "data.source": "i", "data.target": "p"}
    return photographs_config(method, task, largest=600, reversal=1.0)
