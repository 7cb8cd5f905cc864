"""What the digit presets share."""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import PUBLISHED, make_config
from artn_jax.methods.table import TRANSLATORS

_AS_THEY_COME = {"data.normalize": "none", "data.align_digits": False}
# For the translators. Augmentation stands in for the half million further images that SVHN has.
_FOR_SVHN = {
    "steps": 10_000,
    "model.backbone": "conv4",
    "data.balance": True,
    "augment.affine": 0.15,
    "augment.zoom": 0.15,
    "augment.shift": 0.06,
    "augment.blur": 0.7,
    "augment.gamma": 1.0,
    "augment.contrast": 1.0,
    "augment.invert": 0.5,
}
_DEEP_DART = {
    "steps": 10_000,
    "model.backbone": "conv4",
    "model.hidden": (256,),
    "data.balance": True,
    "objective.reversal": 0.3,
    "optimizer.weight_decay": 0.25,
    "augment.affine": 0.15,
    "augment.gamma": 1.0,
    "augment.contrast": 1.0,
}
_PLAIN = _AS_THEY_COME | {"optimizer.name": "sgd"}
_PUBLISHED = {
    # The paper gives no budget. This one sees as many examples as the working settings do.
    "artn": _PLAIN
    | {
        "steps": 1250,
        "batch_size": 128,
        "model.hidden": (),
        "model.classifier": (100, 100),
        "model.discriminator": (100,),
        "optimizer.learning_rate": 0.01,
        "optimizer.schedule": "constant",
    },
    "dart": _PLAIN
    | {
        "steps": 30_000,
        "objective.ramp": 2.5,
        "objective.ramp_entropy": False,
        "optimizer.learning_rate": 0.01,
        "optimizer.residual_rate": 1.0,
        "optimizer.schedule": "stepwise",
    },
}

# What the three tasks with SVHN on one side add to the working and to the published settings.
HOUSE_NUMBERS = {
    "steps": 5000,
    "model.backbone": "conv3",
    "model.hidden": (256,),
    "model.discriminator": (256,),
    "objective.reversal": 3.0,
    "optimizer.learning_rate": 1e-3,
    "optimizer.momentum": 0.5,
    "augment.affine": 0.15,
    "augment.texture": 0.0,
    "augment.gamma": 1.0,
    "augment.contrast": 1.0,
    "augment.invert": 0.5,
}
HOUSE_NUMBERS_PUBLISHED = {
    "data.channels": 3,
    "data.size": 32,
    "model.backbone": "conv3",
    "model.discriminator": (1024, 1024),
}


def digits_config(
    method: str, paper: str, task: tuned.Keys, working: tuned.Keys, published: tuned.Keys
) -> ConfigDict:
    """`task` picks the data. `working` and `published` hold what differs from task to task."""
    if method == PUBLISHED:
        return make_config(paper, task, _PUBLISHED[paper], published)
    if method == "deep" and paper == "dart":
        return make_config(paper, task, tuned.DIGITS, _DEEP_DART)
    if method == "joint_plus":
        return make_config(method, task, tuned.DIGITS_PLUS)
    if method in TRANSLATORS:
        if "svhn" not in task.values():
            return make_config(method, task, tuned.TRANSLATION, _AS_THEY_COME)
        longer = {"objective.pretrain": 0.5} if method == "cycada" else {}
        return make_config(method, task, tuned.TRANSLATION, _FOR_SVHN, longer)
    stronger = {"objective.discrepancy_weight": 1.0} if method == "cmd" else {}
    return make_config(method, task, tuned.DIGITS, working, stronger)
