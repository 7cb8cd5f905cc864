"""Office-31 (amazon, dslr, webcam), fine-tuned as in the papers. Full runs need an accelerator.

artn train --config=office31[:METHOD] --config.data.source=dslr --config.data.target=amazon
"""

from ml_collections import ConfigDict

from artn_jax.configs._photographs import photographs_config


def get_config(method: str = "dart") -> ConfigDict:
    task = {"data.benchmark": "office31", "data.source": "amazon", "data.target": "webcam"}
    return photographs_config(method, task, largest=2817, reversal=1.3)
