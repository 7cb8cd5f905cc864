"""Settings that measured well, as dotted keys. The presets and `artn adapt` build on them."""

from typing import Any

Keys = dict[str, Any]

# The papers' methods and the baselines on digits.
DIGITS: Keys = {
    "steps": 4000,
    "batch_size": 32,
    "optimizer.learning_rate": 3e-3,
    "optimizer.weight_decay": 0.05,
    "augment.target": True,
    "augment.affine": 0.1,
    "augment.zoom": 0.15,
    "augment.shift": 0.06,
    "augment.blur": 0.7,
    "augment.texture": 0.3,
}

# Self-training learns only from what augmentation changes.
_STRONG_CHANGES: Keys = DIGITS | {
    "augment.affine": 0.15,
    "augment.gamma": 1.0,
    "augment.contrast": 1.0,
    "augment.invert": 0.5,
    "augment.blend": 0.6,
    "augment.colour": 0.2,
}

# joint_plus on every digit task.
DIGITS_PLUS: Keys = _STRONG_CHANGES | {
    "steps": 6000,
    "model.backbone": "conv4",
    "model.hidden": (256,),
    "objective.pretrain": 0.25,
    "objective.refine": 0.25,
    "objective.average": 0.99,
    "objective.threshold": 0.7,
    "objective.align": 2.0,
    "objective.shares": 0.0,
    "optimizer.weight_decay": 0.25,
}

# The image translators. Their papers use no augmentation.
TRANSLATION: Keys = {
    "steps": 5000,
    "batch_size": 32,
    "model.hidden": (256,),
    "model.discriminator": (256, 256),
    "optimizer.learning_rate": 2e-3,
    "optimizer.momentum": 0.5,
    "optimizer.schedule": "restarting",
    "optimizer.weight_decay": 0.05,
}

# Users' tiny images, whose two domains may also differ in scale, and in their class shares.
TINY_IMAGES: Keys = _STRONG_CHANGES | {
    "steps": 5000,
    "objective.shares": 1.0,
    "objective.release": 0.5,
    "augment.zoom": 0.35,
}

# joint_plus on word counts: a linear model under heavy dropout.
COUNTS_PLUS: Keys = {
    "steps": 800,
    "batch_size": 64,
    "steps_per_call": 50,
    "evaluations": 1,
    "model.hidden": (),
    "objective.shares": 3.0,
    "objective.smoothing": 0.1,
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 0.02,
    "optimizer.weight_decay": 0.01,
    "augment.dropout": 0.7,
}

# The other methods need a hidden layer to adapt.
COUNTS: Keys = COUNTS_PLUS | {
    "steps": 400,
    "model.hidden": (50,),
    "objective.reversal": 2.0,
    "optimizer.weight_decay": 0.1,
    "augment.dropout": 0.0,
}

# Users' tables of measurements and categories.
TABLES: Keys = {
    "steps": 800,
    "batch_size": 128,
    "steps_per_call": 50,
    "objective.smoothing": 0.05,
    "objective.shares": 3.0,
    "optimizer.learning_rate": 3e-3,
    "optimizer.weight_decay": 0.05,
    "augment.noise": 0.2,
    "augment.dropout": 0.1,
    "augment.target": True,
}

# Every method on the features of a frozen backbone.
EMBEDDINGS: Keys = {
    "steps": 600,
    "batch_size": 128,
    "steps_per_call": 50,
    "evaluations": 1,
    "model.frozen_stages": -1,
    "objective.smoothing": 0.1,
    "optimizer.learning_rate": 3e-3,
    "optimizer.weight_decay": 0.05,
    "augment.dropout": 0.7,
    "augment.target": True,
}
EMBEDDINGS_PLUS: Keys = EMBEDDINGS | {
    "objective.entropy": 1.0,
    "objective.shares": 3.0,
    "objective.temperature": 1.0,
    "objective.neighbours": 4,
    "batch_size": 256,
    "model.hidden": (256,),
    "augment.dropout": 0.8,
}

# A convolutional network that is trained on raw windows of signals.
SIGNALS: Keys = {
    "steps": 600,
    "batch_size": 32,
    "model.hidden": (64,),
    "objective.smoothing": 0.05,
    "objective.shares": 3.0,
    "optimizer.learning_rate": 3e-3,
    "optimizer.weight_decay": 0.05,
    "augment.target": True,
    "augment.shift": 0.5,
    "augment.gain": 0.3,
}

PHOTOGRAPHS: Keys = {"data.size": 224, "data.normalize": "imagenet"}

# A pretrained backbone that is trained on, as in both papers.
FINE_TUNING: Keys = PHOTOGRAPHS | {
    "batch_size": 32,
    "checkpoint_every": 200,
    "log_every": 10,
    "data.crop": 224 / 256,
    "model.hidden": (256,),
    "model.discriminator": (1024, 1024),
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 1e-3,
    "optimizer.weight_decay": 5e-4,
    "optimizer.new_layer_rate": 10.0,
}

# Self-training's teacher and student get the same crop, so only these changes set them apart.
PHOTOGRAPH_CHANGES: Keys = {
    "augment.affine": 0.1,
    "augment.zoom": 0.25,
    "augment.shift": 0.1,
    "augment.blur": 0.7,
    "augment.colour": 0.15,
    "augment.erase": 0.25,
}
FINE_TUNING_PLUS: Keys = FINE_TUNING | PHOTOGRAPH_CHANGES


# SHOT, from a saved model. Its rate is `objective.target_rate` times the learning rate.
SHOT: Keys = {
    "steps": 500,
    "batch_size": 64,
    "optimizer.learning_rate": 3e-3,
    "optimizer.weight_decay": 0.0,
}
SHOT_ON_VECTORS: Keys = SHOT | {"batch_size": 128, "steps_per_call": 50}
SHOT_FINE_TUNING: Keys = {
    "steps": 500,
    "batch_size": 32,
    "checkpoint_every": 100,
    "log_every": 10,
    "objective.target_rate": 1.0,
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 1e-3,
    "optimizer.new_layer_rate": 10.0,
}


def reversal_keys(method: str) -> Keys:
    """For text and signals, where DART's discriminator at full strength undoes the classes."""
    return {"objective.reversal": 0.1} if method in ("dart", "joint") else {}


def head_keys(method: str) -> Keys:
    """The settings of a head on frozen features."""
    return EMBEDDINGS_PLUS if method == "joint_plus" else EMBEDDINGS


# A user's own module, on arrays of whose units and meaning nothing is known.
OWN_MODULE: Keys = TABLES | {
    "batch_size": 64,
    "steps_per_call": 0,
    "model.backbone": "mlp",
    "data.normalize": "none",
    "objective.shares": 1.0,
    "augment.noise": 0.0,
    "model.dropout": 0.2,
}


# `auto` on measurements. The ensemble's members add their own noise.
TABLE_ENSEMBLE: Keys = {
    "steps": 600,
    "batch_size": 64,
    "model.ensemble": True,
    "model.hidden": (64, 64),
    "objective.smoothing": 0.02,
    "optimizer.learning_rate": 5e-3,
    "augment.noise": 0.0,
    "augment.dropout": 0.0,
}

# `auto` on a small table, with one network. Heavy noise keeps it from leaning on a few columns,
# which may be the ones that move. On a large table it would hide detail that the rows can teach.
SMALL_TABLES: Keys = {"augment.noise": 0.4, "augment.dropout": 0.3}


def for_distillation(keys: Keys) -> Keys:
    """Turns the settings of joint_plus on vectors into those of `auto`."""
    own = {key: value for key, value in keys.items() if not key.startswith("objective.")}
    smoothing = keys.get("objective.smoothing", 0.0)
    # The network must give the committee's answers for the target's rows as they are.
    return own | {"objective.smoothing": smoothing, "augment.target": False}
