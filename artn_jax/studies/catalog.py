"""The studies of `artn reproduce`, at the papers' size and reduced for two cores."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

from artn_jax.data.augment import Augmentation
from artn_jax.methods.table import CLOSED_FORMS
from artn_jax.studies import published
from artn_jax.studies.grid import Claim, Column, Keys, Row, Study, with_tasks

_BASELINES = ("ddc", "dan", "jan", "rtn", "coral", "cmd", "adabn", "adda")
_LATER = ("cdan", "mcc", "mdd", "mcd")
_ONCE = (0,)
_OFFICE = [f"{s}-{t}" for s, t in permutations(("amazon", "dslr", "webcam"), 2)]
_HARD = [pair for pair in _OFFICE if "amazon" in pair]  # The four that ARTN's paper uses.
_ARTN_DIGITS = ("mnist_mnistm", "svhn_mnist", "syn_svhn", "fonts_svhn")
_DART_DIGITS = ("mnist_usps", "usps_mnist")
_FROZEN = "frozen DINOv2-small features"


def _pairs(preset: str, pairs: Iterable[str], keys: Keys | None = None) -> dict[str, Row]:
    def domains(pair: str) -> Keys:
        return dict(zip(("data.source", "data.target"), pair.split("-"), strict=True))

    return {pair: Row(preset, {**domains(pair), **(keys or {})}) for pair in pairs}


def _methods(*names: str) -> dict[str, Column]:
    return {name: Column(name) for name in names}


def _shortened(study: Study, steps: int) -> Study:
    columns = {
        name: replace(column, keys={**column.keys, "steps": steps}, seeds=_ONCE)
        for name, column in study.columns.items()
    }
    return replace(with_tasks(study, study.tasks, f"{steps} steps, one seed"), columns=columns)


def _noise(levels: dict[str, tuple[float, ...]], keys: Keys) -> dict[str, Row]:
    return {
        f"{preset}-{level}": Row(preset, {"data.target_noise": level, **keys})
        for preset, values in levels.items()
        for level in values
    }


def _sweep(method: str, name: str, key: str, values: Iterable[float]) -> dict[str, Column]:
    return {f"{name}_{value}": Column(method, {key: value}) for value in values}


_PLUS = {
    "source_only_plus": Column("joint_plus", baseline=True),
    "joint_plus": Column("joint_plus"),
}
_ARTN_BEATS_DANN = Claim("ARTN beats DANN", "artn", "dann", unit="task")
_DART_BEATS_DANN = Claim("DART beats DANN", "dart", "dann", unit="task")

_digits = Study(
    "Digits",
    {name: Row(name) for name in (*_ARTN_DIGITS[:2], *_DART_DIGITS, *_ARTN_DIGITS[2:])},
    {
        **_methods("source_only", "dann"),
        "artn": Column("artn", tasks=_ARTN_DIGITS),
        "dart": Column("dart", tasks=_DART_DIGITS),
        "source_only_deep": Column("deep", baseline=True, seeds=_ONCE, tasks=_DART_DIGITS),
        "dart_deep": Column("deep", tasks=_DART_DIGITS),
        "published": Column("published", seeds=_ONCE),
        # These seeds had no part in the tuning.
        **{name: replace(column, seeds=(3, 4, 5)) for name, column in _PLUS.items()},
        **{name: Column(name, seeds=_ONCE, tasks=("usps_mnist",)) for name in _BASELINES + _LATER},
    },
    published.DIGITS,
    (_ARTN_BEATS_DANN, _DART_BEATS_DANN),
    opt_in=("syn_svhn",),
)
_PAPERS_SGD = {
    "optimizer.name": "sgd",
    "optimizer.learning_rate": 0.01,
    "optimizer.momentum": 0.9,
    "optimizer.schedule": "constant",
    "optimizer.weight_decay": 0,
}
_UNDONE: dict[str, Keys] = {
    "artn": {},
    "no_augmentation": {f"augment.{key}": x for key, x in vars(Augmentation()).items()},
    "plain_pixels": {"data.normalize": "none", "data.align_digits": False},
    "sgd": _PAPERS_SGD,
    "deep_classifier": {"model.hidden": (), "model.classifier": (100, 100)},
    "lambda_1": {"objective.reversal": 1},
}
_departures = Study(
    "ARTN on digits, with each departure from its paper undone in turn",
    {name: Row(name) for name in _ARTN_DIGITS[:2]},
    {name: Column("artn", keys, seeds=_ONCE) for name, keys in _UNDONE.items()},
    {"artn": published.DIGITS["artn"]},
)
_translators = Study(
    "Image translators",
    {name: Row(name) for name in (*_DART_DIGITS, "svhn_mnist")},
    {
        "source_only": Column("pixelda", baseline=True, seeds=_ONCE),
        "pixelda": Column("pixelda", seeds=_ONCE, tasks=("mnist_usps",)),
        "cycada": Column("cycada", seeds=_ONCE, tasks=("mnist_usps", "svhn_mnist")),
        **{name: Column(name, seeds=_ONCE, tasks=_DART_DIGITS) for name in ("cogan", "unit")},
        "cycada_pixels": Column(
            "cycada", {"objective.reversal": 0}, seeds=_ONCE, tasks=("svhn_mnist",)
        ),
        "dtn": Column("dtn", seeds=_ONCE, tasks=("svhn_mnist",)),
    },
    published.TRANSLATORS,
)
_reviews = Study(
    "Amazon reviews",
    _pairs("amazon_reviews", published.REVIEWS["artn"]),
    {
        **_methods("source_only", "dann", "artn"),
        "published": Column("published", seeds=_ONCE),
        **_PLUS,
        **{name: Column(name, seeds=_ONCE) for name in (*_BASELINES, "vfae")},
        "source_only_cmd": Column("cmd", baseline=True, seeds=_ONCE),
    },
    published.REVIEWS,
    (_ARTN_BEATS_DANN,),
)
_frozen = Study(
    "Office-31 on frozen features, which is not the papers' setting",
    _pairs("office31_frozen", _OFFICE),
    {
        **_methods("source_only", "dann", "artn", "dart", "joint"),
        **_PLUS,
        **{
            f"{name}_resnet50": replace(column, keys={"model.backbone": "resnet50"})
            for name, column in _PLUS.items()
        },
        **{name: Column(name, seeds=_ONCE) for name in _LATER + CLOSED_FORMS},
    },
    claims=(_ARTN_BEATS_DANN, _DART_BEATS_DANN),
)

_FINE_TUNED = {
    **_methods("source_only", "dann", "dart"),
    "source_only_resnet34": Column("artn", baseline=True),
    "dann_resnet34": Column("artn", {"objective.source_path": "shared", "objective.cosine": 0}),
    "artn": Column("artn"),
    **{name: Column(name, seeds=_ONCE) for name in ("tca", "gfk", "ddc", "dan", "rtn", "jan")},
}
_ON_RESNETS = (_ARTN_BEATS_DANN._replace(lower="dann_resnet34"), _DART_BEATS_DANN)
_office31 = Study(
    "Office-31", _pairs("office31", _OFFICE), _FINE_TUNED, published.OFFICE31, _ON_RESNETS
)
_full = Study(
    "Office-31 at the papers' depth and length",
    _office31.tasks,
    {
        "source_only": Column("full", baseline=True, seeds=_ONCE),
        "dart": Column("full", seeds=_ONCE),
        "source_only_resnet34": Column("full_artn", baseline=True, seeds=_ONCE),
        "artn": Column("full_artn", seeds=_ONCE),
    },
    published.OFFICE31,
)
_SMALL = {"data.size": 64, "batch_size": 16, "steps": 100, "evaluations": 0}
_small_full = with_tasks(_full, _pairs("office31", ["dslr-webcam"], _SMALL), "64 pixels, 100 steps")
_imageclef = Study(
    "ImageCLEF-DA",
    _pairs("imageclef", map("-".join, permutations("cip", 2))),
    _FINE_TUNED,
    published.IMAGECLEF,
    _ON_RESNETS,
)

_MILD = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_noisy = Study(
    "Gaussian noise on the target",
    _noise({"mnist_mnistm": _MILD, "syn_svhn": _MILD, "svhn_mnist": (1.0, 1.5, 2.0, 2.5, 3.0)}, {}),
    _methods("source_only", "dann", "artn"),
    claims=(
        Claim("Under noise, ARTN beats DANN", "artn", "dann"),
        Claim("Under noise, ARTN beats source only", "artn", "source_only"),
        Claim("Under noise, DANN beats source only", "dann", "source_only"),
    ),
)
_regularizer = Study(
    "ARTN's cosine regularizer",
    _pairs("office31", _HARD),
    {
        "beta": Column("artn", {"log_every": 1}),
        "beta_0": Column("artn", {"log_every": 1, "objective.cosine": 0}),
    },
    claims=(
        Claim("The regularizer raises accuracy", "beta", "beta_0"),
        Claim("It lowers the largest gradient norm", "beta_0", "beta", "gradient_max"),
        Claim("It lowers the gradient norm's deviation", "beta_0", "beta", "gradient_std"),
    ),
    measures=("accuracy", "gradient_max", "gradient_min", "gradient_std"),
    figure="gradients",
)
_lambda = Study(
    "ARTN's lambda",
    _pairs("office31", _HARD),
    {
        "source_only": Column("artn", baseline=True),
        **_sweep("artn", "lambda", "objective.reversal", (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)),
    },
    claims=(
        Claim("ARTN beats source only at lambda 0.4", "lambda_0.4", "source_only"),
        Claim("ARTN beats source only at lambda 0.9", "lambda_0.9", "source_only"),
        Claim("Accuracy rises with lambda (the paper finds it flat)", "lambda_0.9", "lambda_0.4"),
    ),
    figure="sweep",
)
_weights = Study(
    "DART's alpha and beta",
    _pairs("office31", ["amazon-webcam"]),
    {
        **_sweep("dart", "alpha", "objective.entropy", (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)),
        **_sweep("dart", "beta", "objective.domain", (0.0, 0.5, 1.0, 1.5, 2.0)),
    },
    claims=(
        Claim("Alpha 0.4, inside the paper's best range, beats 0", "alpha_0.4", "alpha_0.0"),
        Claim("Alpha 0.4 beats 1", "alpha_0.4", "alpha_1.0"),
        Claim("Beta 1, inside the paper's best range, beats 0", "beta_1.0", "beta_0.0"),
        Claim("Beta 1 beats 2", "beta_1.0", "beta_2.0"),
    ),
    figure="sweep",
)
_ablation = Study(
    "DART without each of its parts",
    _pairs("office31", _OFFICE),
    {
        "dart": Column("dart"),
        "no_product": Column("dart", {"objective.product": "none"}),
        "no_residual": Column("dart", {"objective.residual": False}),
        "no_entropy": Column("dart", {"objective.entropy": 0}),
        "fast_residual": Column("dart", {"optimizer.residual_rate": 1.0}),
    },
    claims=(
        Claim("The Kronecker product helps", "dart", "no_product"),
        Claim("The residual block helps", "dart", "no_residual"),
        Claim("The entropy term helps", "dart", "no_entropy"),
    ),
)
_discrepancy = Study(
    "DANN beside DART",
    _pairs("office31", ["amazon-webcam", "webcam-dslr"]),
    {name: Column(name, {"evaluations": 12}) for name in ("dann", "dart")},
    claims=(
        Claim("DART's A-distance is smaller", "dann", "dart", "a_distance"),
        Claim("DART's predictions have wider margins", "dart", "dann", "margin"),
        Claim("DART is ahead throughout training", "dart", "dann", "curve_mean"),
    ),
    measures=("accuracy", "a_distance", "margin", "curve_mean"),
    figure="discrepancy",
)


def _on_frozen_features(study: Study, pairs: Iterable[str]) -> Study:
    return with_tasks(study, _pairs("office31_frozen", pairs), _FROZEN)


_TWO = ["amazon-webcam", "dslr-amazon"]
_LIGHT_NOISE = _noise(
    {"mnist_mnistm": (0.4, 1.0)},
    {"steps": 500, "evaluations": 1},
)

# Each name has the study, and then its reduced form.
STUDIES: dict[str, tuple[Study, Study]] = {
    "digits": (_digits, _shortened(_digits, 500)),
    "departures": (_departures, _shortened(_departures, 500)),
    "translators": (_translators, _shortened(_translators, 500)),
    "reviews": (_reviews, _shortened(_reviews, 100)),
    "office31": (_office31, _shortened(_office31, 100)),
    "office31_full": (_full, _small_full),
    "office31_frozen": (_frozen, _shortened(_frozen, 200)),
    "imageclef": (_imageclef, _shortened(_imageclef, 100)),
    "noise": (_noisy, with_tasks(_noisy, _LIGHT_NOISE, "MNIST-M, 500 steps, two levels")),
    "regularizer": (_regularizer, _on_frozen_features(_regularizer, _HARD)),
    "lambda": (_lambda, _on_frozen_features(_lambda, _TWO)),
    "dart_weights": (_weights, _on_frozen_features(_weights, _weights.tasks)),
    "dart_ablation": (_ablation, _on_frozen_features(_ablation, _TWO)),
    "discrepancy": (_discrepancy, _on_frozen_features(_discrepancy, _discrepancy.tasks)),
}
