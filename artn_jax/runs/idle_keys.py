"""Finds the config keys that a user has set, and that can have no effect on this run."""

from dataclasses import replace

from artn_jax.errors import ArtnError
from artn_jax.methods.method import Method
from artn_jax.methods.table import build_method
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.network import is_embedded
from artn_jax.runs.recipes import method_of
from artn_jax.runs.settings import Settings, origin_of, to_flat

_VECTOR_CHANGES = ("dropout", "noise")
_IMAGE_CHANGES = (
    *("affine", "zoom", "shift", "blur", "gamma", "contrast"),
    *("colour", "blend", "invert", "texture", "erase"),
)
# The benchmarks that read each key.
_READ_BY = {
    "data.source": ("digits", "amazon_reviews", "office31", "imageclef"),
    "data.target": ("digits", "amazon_reviews", "office31", "imageclef"),
    "data.dir": ("digits", "amazon_reviews", "office31", "imageclef"),
    "data.evaluate_on": ("digits", "amazon_reviews"),
    "data.align_digits": ("digits",),
    "data.balance": ("digits", "own"),
    "data.target_noise": ("digits",),
    "data.weighting": ("amazon_reviews",),
    "data.crop": ("office31", "imageclef", "own"),
    "data.keep_aspect": ("office31", "imageclef", "own"),
    "data.cache_frozen": ("office31", "imageclef"),
    "compare": ("digits", "amazon_reviews", "office31", "imageclef"),
}


def warnings_for(
    settings: Settings, input_shape: tuple[int, ...], method: Method | None = None
) -> list[str]:
    """A sentence for each such key. `input_shape` is one example's, before any embedding."""
    used = method_of(settings, method)
    reasons = _by_data(settings, input_shape) | _by_network(settings, used)
    defaults, warnings = origin_of(settings).defaults, []
    for key, value in to_flat(settings).items():
        if value == defaults[key]:
            continue
        if key.startswith("objective.") and _leaves_the_method_alone(settings, key, method):
            reasons[key] = f"{used.name} does not use it, with these settings"
        if key in reasons:
            warnings.append(f"{key}={value} has no effect, because {reasons[key]}.")
    augments = any(
        getattr(settings.augment, name) and f"augment.{name}" not in reasons
        for name in (*_VECTOR_CHANGES, *_IMAGE_CHANGES, "gain")
    )
    if used.teacher and not (augments or used.teacher.neighbours or settings.model.dropout):
        warnings.append(
            f"{used.name} learns from what augmentation changes, and there is none. "
            "Set some augment.* keys."
        )
    if used.name != "source_only" and not used.uses_target:
        warnings.append(f"With these objective.* keys, {used.name} never looks at the target.")
    return warnings


def _leaves_the_method_alone(settings: Settings, key: str, given: Method | None) -> bool:
    default = {key.removeprefix("objective."): origin_of(settings).defaults[key]}
    before = replace(settings, objective=replace(settings.objective, **default))
    try:
        build_method(before.method, before.objective)
    except ArtnError:  # Without this key, the others do not fit together.
        return False
    return method_of(before, given) == method_of(settings, given)


def _by_data(settings: Settings, shape: tuple[int, ...]) -> dict[str, str]:
    benchmark = settings.data.benchmark
    what = "your own data" if benchmark == "own" else f"the benchmark {benchmark}"
    reasons = {key: f"it is not for {what}" for key in _READ_BY if benchmark not in _READ_BY[key]}
    if len(shape) != 3:
        for key in ("data.size", "data.crop", "data.keep_aspect", "data.channels"):
            reasons[key] = "the inputs are not images"
    if len(shape) == 3 and not is_embedded(settings.model):
        for key in (*(f"augment.{name}" for name in _VECTOR_CHANGES), "objective.neighbours"):
            reasons[key] = "it is for vectors, and the inputs are images"
        if shape[-1] != 3:
            reasons["augment.colour"] = reasons["augment.blend"] = "the images have no colour"
    elif len(shape) == 1 or is_embedded(settings.model):
        for name in _IMAGE_CHANGES:
            reasons[f"augment.{name}"] = "it is for images, and the trained layers see vectors"
    else:
        for name in set(_IMAGE_CHANGES) - {"shift"}:
            reasons[f"augment.{name}"] = "it is for images, and the inputs are signals"
    if BACKBONES[settings.model.backbone].takes != "text":
        reasons["data.tokens"] = "the inputs are not text"
    if len(shape) != 2:
        reasons["data.time_axis"] = "the inputs are not signals"
    if len(shape) != 2 or is_embedded(settings.model):
        reasons["augment.gain"] = "it is for a network that is trained on raw signals"
    return reasons


def _by_network(settings: Settings, method: Method) -> dict[str, str]:
    reasons = {}
    if "domain" not in {term.name for term in method.terms()}:
        reasons["model.discriminator"] = f"{method.name} has no discriminator"
    if settings.objective.source_path != "tower":
        reasons["model.tower_scale"] = f"{method.name} has no tower"
    if not settings.objective.residual:
        reasons["optimizer.residual_rate"] = f"{method.name} has no residual block"
    if not method.uses_target:
        reasons["augment.target"] = f"{method.name} does not train on the target"
    if method.teacher:
        reasons["augment.target"] = "self-training always augments the target"
    if not BACKBONES[settings.model.backbone].weights:
        reasons["model.weights"] = f"{settings.model.backbone} has no pretrained weights"
    if not (BACKBONES[settings.model.backbone].is_transformer and settings.model.frozen_stages):
        reasons["model.rounded"] = "the network has no frozen transformer"
    if settings.model.backbone == "mlp":
        reasons["model.frozen_stages"] = "there is no backbone to freeze"
    return reasons
