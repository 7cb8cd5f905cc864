"""Builds a method from the `objective.*` keys, which may mix the parts of several papers."""

from dataclasses import replace

from artn_jax.methods import adda, artn, dann, dart, discrepancy, self_training, supervised
from artn_jax.methods.method import Method, one_phase
from artn_jax.methods.objective import Objective


def method(keys: Objective) -> Method:
    """Each paper's method leaves out the terms whose weight is 0, so joining all is harmless."""
    ours, theirs = artn.method(keys), dart.method(keys)
    papers = (supervised.method(keys), dann.method(keys), ours, theirs, discrepancy.method(keys))
    # Where two have a term of one name, as DANN and DART do, the later one's stands.
    terms = {term.name: term for paper in papers for term in paper.terms()}
    joined = Method(
        "joined",
        one_phase(*terms.values()),
        keys.statistics,
        source_path=ours.source_path,
        source_head=theirs.source_head,
    )
    if keys.consistency:
        joined = self_training.extend(joined, keys)
    elif keys.statistics == "source" and set(terms) <= {"class", "cosine"}:
        joined = replace(joined, phases=(replace(joined.phases[0], second_batch=None),))
    if keys.source_path == "separate":
        joined = adda.extend(joined, keys)
    return joined
