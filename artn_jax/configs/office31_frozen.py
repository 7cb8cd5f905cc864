"""Office-31 on the cached features of a frozen backbone. This is not the papers' setting.

artn train --config=office31_frozen[:METHOD] --config.data.source=dslr --config.data.target=amazon
artn train --config=office31_frozen --config.model.backbone=resnet50
"""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import make_config

_TASK = {
    "data.benchmark": "office31",
    "data.source": "amazon",
    "data.target": "webcam",
    "data.crop": 1.0,
    "model.backbone": "dinov2_small",
}
_OWN_KEYS: dict[str, tuned.Keys] = {
    "mcc": {"objective.temperature": 1.0},  # Smoothed labels have softened the predictions already.
    "mcd": {"objective.discrepancy_weight": 10.0},  # The discrepancy is a mean over 31 classes.
}


def get_config(method: str = "joint_plus") -> ConfigDict:
    own = _OWN_KEYS.get(method, {})
    return make_config(method, _TASK, tuned.PHOTOGRAPHS, tuned.head_keys(method), own)
