"""The papers' two recipes for fine-tuning a ResNet."""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import PUBLISHED, make_config
from artn_jax.models.resnet import stages_through_conv3

_ARTN = {
    "model.backbone": "resnet34",
    "model.classifier": (256,),  # With the bottleneck and the output, three layers.
    "batch_size": 40,
    "objective.reversal": 0.6,
}
_DART = {
    "model.backbone": "resnet50",
    "model.frozen_stages": stages_through_conv3(50),
    "steps": 30_000,
    "optimizer.schedule": "stepwise",
}


def photographs_config(method: str, task: tuned.Keys, largest: int, reversal: float) -> ConfigDict:
    """`artn` gets ARTN's recipe, and every other method DART's.

    `largest` is the size of the largest domain, and `reversal` is DART's lambda for the data set.
    """
    if method == "artn":
        return make_config(method, tuned.FINE_TUNING, task, _ARTN, {"steps": 30 * largest // 40})
    dart = tuned.FINE_TUNING | task | _DART | {"objective.reversal": reversal}
    if method == PUBLISHED:
        # Both of these collapsed the target's predictions on frozen features.
        as_printed = {"objective.ramp_entropy": False, "optimizer.residual_rate": 1.0}
        return make_config("dart", dart, as_printed)
    if method == "joint_plus":
        return make_config(method, dart, tuned.PHOTOGRAPH_CHANGES)
    return make_config(method, dart)
