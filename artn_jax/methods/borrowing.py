"""Adds to a method the parts of other papers that the `objective.*` keys ask for.

So `dann` can be given DART's entropy, or `dart` ARTN's tower. A method's own terms always come from
its own file.
"""

from collections.abc import Callable
from dataclasses import replace

from artn_jax.methods import adda, artn, dart, discrepancy, self_training
from artn_jax.methods.method import Method, Term, one_phase
from artn_jax.methods.objective import Objective

# The order of a sum decides its rounding, and a stored run must resume bit for bit.
_ORDER = {"class": 0, "domain": 1, "cosine": 2, "entropy": 3, "discrepancy": 4}


def method(keys: Objective, build: Callable[[Objective], Method], usual: Objective) -> Method:
    """`build` makes the method itself. It has those parts that its `usual` keys turn on."""
    borrowed: list[Term] = []
    if not usual.domain or (keys.product != "none" and usual.product == "none"):
        own = build(replace(keys, domain=0))  # A network has only one discriminator.
        borrowed.append(dart.adversarial(keys))
    else:
        own = build(keys)
    if keys.source_path == "tower" and usual.source_path != "tower":
        own = replace(own, source_path=artn.transform)
        borrowed.append(artn.cosine(keys))
    if keys.residual and not usual.residual:
        own = replace(own, source_head=dart.with_residual)
    if not usual.entropy:
        borrowed.append(dart.entropy(keys))
    if usual.discrepancy == "none":
        borrowed.append(discrepancy.distance(keys))
    if any(term.weight for term in borrowed):
        terms = sorted([*own.terms(), *borrowed], key=lambda term: _ORDER.get(term.name, 0))
        own = replace(own, phases=one_phase(*terms))

    reads_only_the_source = all(term.name in ("class", "cosine") for term in own.terms())
    if keys.consistency:
        own = self_training.extend(own, keys)
    elif keys.statistics == "source" and reads_only_the_source:
        own = replace(own, phases=(replace(own.phases[0], second_batch=None),))
    return adda.extend(own, keys) if keys.source_path == "separate" else own
