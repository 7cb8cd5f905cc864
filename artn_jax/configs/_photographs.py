"""The papers' two recipes for fine-tuning a ResNet: shortened, at full size, and as printed."""

from ml_collections import ConfigDict

from artn_jax import tuned
from artn_jax.config import PUBLISHED, make_config
from artn_jax.methods.table import CLOSED_FORMS
from artn_jax.models.resnet import stages_through_conv3

_ARTN: tuned.Keys = {
    "model.backbone": "resnet34",
    "model.weights": "original",
    "model.classifier": (256,),  # With the bottleneck and the output, three layers.
    "batch_size": 40,
    "objective.reversal": 0.6,
}
_DART = {
    "model.backbone": "resnet50",
    "model.weights": "original",
    "optimizer.schedule": "stepwise",
}

# Both ResNets have 17 stages, so this trains the last residual block and the new layers.
_LAST_BLOCK = {"model.frozen_stages": 16, "data.cache_frozen": True}
_SHORT_ARTN = _LAST_BLOCK | {"steps": 200}
_SHORT_DART = _LAST_BLOCK | {
    "steps": 600,
    "model.discriminator": (256,),
    "objective.ramp": 2.5,  # In a short run, a fast rise fixes the first mistakes in place.
    "optimizer.learning_rate": 2.5e-4,
    "optimizer.new_layer_rate": 40.0,
}
# DART's slow ramp and small discriminator leave these near source only, so they get their own.
_BASELINES: dict[str, tuned.Keys] = {
    "dann": {"objective.ramp": 10, "objective.reversal": 1, "model.discriminator": (1024, 1024)},
    "dan": {"objective.ramp": 10, "objective.discrepancy_weight": 4},
    "jan": {"objective.ramp": 10, "objective.discrepancy_weight": 3},
}
_FULL_DART = {"steps": 30_000, "model.frozen_stages": stages_through_conv3(50)}
# The paper refers back to its digits' SGD, and names no schedule, decay or rate for the backbone.
_PRINTED_ARTN = {
    "optimizer.learning_rate": 0.01,
    "optimizer.new_layer_rate": 1.0,
    "optimizer.schedule": "constant",
    "optimizer.weight_decay": 0.0,
}
_PRINTED_DART = {
    # Both of these collapsed the target's predictions on frozen features.
    "objective.ramp_entropy": False,
    "optimizer.residual_rate": 1.0,
}


def photographs_config(method: str, task: tuned.Keys, largest: int, reversal: float) -> ConfigDict:
    """`artn` gets ARTN's recipe, and every other method DART's.

    `largest` is the size of the largest domain, and `reversal` is DART's lambda for the data set.
    """
    artn = tuned.FINE_TUNING | task | _ARTN
    dart = tuned.FINE_TUNING | task | _DART | {"objective.reversal": reversal}
    if method == "artn":
        return make_config(method, artn, _SHORT_ARTN)
    thirty_epochs = {"steps": 30 * largest // artn["batch_size"]}
    if method == "full_artn":
        return make_config("artn", artn, thirty_epochs)
    if method == "published_artn":
        return make_config("artn", artn, thirty_epochs, _PRINTED_ARTN)
    if method == "full":
        return make_config("dart", dart, _FULL_DART)
    if method == PUBLISHED:
        return make_config("dart", dart, _FULL_DART, _PRINTED_DART)
    if method == "joint_plus":
        return make_config(method, dart, _SHORT_DART, tuned.PHOTOGRAPH_CHANGES)
    if method in CLOSED_FORMS:
        return make_config(method, dart, _SHORT_DART, {"model.frozen_stages": -1})
    return make_config(method, dart, _SHORT_DART, _BASELINES.get(method, {}))
