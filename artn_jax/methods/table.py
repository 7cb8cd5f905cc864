"""The table of methods. A new method is one file beside this one, and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from artn_jax.errors import ArtnError, check_choice
from artn_jax.methods import (
    artn,
    borrowing,
    cdan,
    closed_form,
    dann,
    dart,
    discrepancy,
    distillation,
    joint,
    mcc,
    mcd,
    mdd,
    rtn,
    shot,
    supervised,
    vfae,
)
from artn_jax.methods.method import Method, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.translators import cogan, cycada, dtn, format2, pixelda, unit
from artn_jax.shallow import projections


@dataclass(frozen=True)
class Entry:
    keys: Objective  # Its defaults of the `objective.*` keys.
    build: Callable[[Objective], Method]


def _borrowing(keys: Objective, build: Callable[[Objective], Method]) -> Entry:
    """A method to which the `objective.*` keys can add the parts of other papers."""
    return Entry(keys, bind(borrowing.method, build=build, usual=keys))


def _distance(name: str, weight: float = 1.0) -> Entry:
    return _borrowing(Objective(discrepancy=name, discrepancy_weight=weight), discrepancy.method)


def _closed_form(fit: Callable[..., projections.Pair]) -> Entry:
    return Entry(Objective(statistics="source"), bind(closed_form.method, fit=fit))


def _translator(name: str, build: Callable[[Objective], Method], **keys: Any) -> Entry:
    def either(keys: Objective) -> Method:
        return build(keys) if keys.generator_width else format2.METHODS[name](keys)

    return Entry(Objective(domain=1.0, **keys), either)


_DART = Objective(residual=True, domain=1.0, product="features", entropy=0.6)

METHODS: dict[str, Entry] = {
    "source_only": _borrowing(Objective(statistics="source"), supervised.method),
    "dann": _borrowing(Objective(domain=1.0), dann.method),
    "artn": _borrowing(Objective(source_path="tower", domain=1.0, cosine=0.2), artn.method),
    "dart": _borrowing(_DART, dart.method),
    "joint": _borrowing(replace(_DART, source_path="tower", cosine=0.2), joint.method),
    # `consistency` turns on `self_training.extend`.
    "joint_plus": _borrowing(
        Objective(statistics="pooled", consistency=1.0, pretrain=0.3), supervised.method
    ),
    "ddc": _distance("linear_mmd", 0.25),
    "dan": _distance("gaussian_mmd"),
    "jan": _distance("joint_mmd"),
    "rtn": _borrowing(
        Objective(residual=True, entropy=0.3, discrepancy="tensor_mmd", discrepancy_weight=0.3),
        rtn.method,
    ),
    "coral": _distance("coral", 100.0),
    "cmd": _distance("cmd", 0.3),
    "adabn": _borrowing(Objective(), supervised.method),
    # The separate path turns on `adda.extend`, which puts its own terms in the place of DANN's.
    "adda": _borrowing(Objective(source_path="separate", domain=1.0, pretrain=0.5), dann.method),
    "shot": Entry(
        Objective(entropy=1.0, consistency=0.3, pretrain=0.5, smoothing=0.1), shot.method
    ),
    "cdan": Entry(Objective(domain=1.0), cdan.method),
    "mcc": Entry(Objective(entropy=1.0, temperature=2.5), mcc.method),
    "mdd": Entry(Objective(domain=1.0), mdd.method),
    "mcd": Entry(Objective(), mcd.method),
    "vfae": Entry(Objective(domain=0.001), vfae.method),
    "tca": _closed_form(projections.transfer_components),
    "gfk": _closed_form(projections.geodesic_flow),
    "sa": _closed_form(projections.subspace_alignment),
    "lssa": _closed_form(projections.landmark_alignment),
    "pixelda": _translator("pixelda", pixelda.method, generator_width=16, consistency=5.0),
    "cycada": _translator(
        "cycada",
        cycada.method,
        generator_width=16,
        consistency=1.0,
        pretrain=0.2,
        statistics="source",
    ),
    "cogan": _translator("cogan", cogan.method, generator_width=16, consistency=2.0),
    "unit": _translator("unit", unit.method, generator_width=16, consistency=6.0),
    "dtn": _translator(
        "dtn", dtn.method, generator_width=24, consistency=0.3, pretrain=0.65, statistics="source"
    ),
    "auto": Entry(Objective(statistics="pooled"), distillation.method),
}
CLOSED_FORMS = tuple(name for name, x in METHODS.items() if x.build(x.keys).project)
TRANSLATORS = tuple(name for name, x in METHODS.items() if x.build(x.keys).translations)
# These read no class probabilities, so they can train a head that predicts a number.
FOR_REGRESSION = (
    *("source_only", "dann", "artn", "ddc", "dan", "jan", "coral", "cmd", "adabn", "adda"),
    *CLOSED_FORMS,
    "auto",
)


def get_method(name: str) -> Method:
    """One of the library's methods, to which `with_term` can add.

    In training it follows the `objective.*` keys, just as it does when it is given by name.

    Example:
        >>> [term.name for term in get_method("artn").terms()]
        ['class', 'domain', 'cosine']
    """
    check_choice("method", name, METHODS)
    return build_method(name, METHODS[name].keys)


def build_method(name: str, keys: Objective) -> Method:
    return replace(METHODS[name].build(keys), name=name)


def library_name(method: Method) -> str | None:
    """The name of the library's method that this is, apart from added terms; or None."""
    if not isinstance(method, Method):
        raise ArtnError(f"method is {method!r:.60}. Give a Method, such as get_method('artn').")
    if method.name in METHODS and replace(method, added=()) == get_method(method.name):
        return method.name
    return None
