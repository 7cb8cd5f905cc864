"""TCA, GFK, SA and LSSA. Each domain is projected first, and the network learns the source.

`shallow.projections` has the formulas. A projection is computed once, before the first step.
"""

from collections.abc import Callable
from dataclasses import replace

from jax import Array

from artn_jax.errors import ArtnError
from artn_jax.methods import supervised
from artn_jax.methods.method import Method, bind
from artn_jax.methods.objective import Objective
from artn_jax.methods.passes import SourceFeatures
from artn_jax.models.layers import Mode
from artn_jax.models.network import Network
from artn_jax.models.projection import Projection


def method(keys: Objective, fit: Callable[..., tuple[Projection, Projection]]) -> Method:
    if not keys.components:
        raise ArtnError("objective.components must be at least 1.")
    learn = replace(supervised.method(keys).phases[0], second_batch=None)
    return Method(
        "closed_form",
        (learn,),
        "source",
        source_path=_projected_as_source,
        project=bind(fit, width=keys.components),
    )


def _projected_as_source(network: Network, x: Array, mode: Mode) -> SourceFeatures:
    features = network.features(x, mode, "source")
    return SourceFeatures(features, features)
