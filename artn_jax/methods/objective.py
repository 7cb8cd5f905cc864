"""The table of methods. A method is a record of switches and loss weights, not a trainer."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
from jax import Array

from artn_jax.losses import discrepancies
from artn_jax.losses.papers import kronecker_product


@dataclass(frozen=True)
class Objective:
    """The `objective.*` config keys. A term with weight 0 is not computed."""

    statistics: str = "separate"  # Batch norm: one of STATISTICS.
    source_path: str = "shared"  # One of SOURCE_PATHS.
    residual: bool = False  # DART's block on the source logits.
    domain: float = 0.0  # Weight of the discriminator's loss (DART's beta).
    reversal: float = 1.0  # Lambda: how strongly the features feel that loss.
    ramp: float = 10.0  # Sharpness of the schedule that raises lambda from 0.
    product: str = "none"  # What is multiplied with the labels: one of PRODUCTS.
    product_gradient: bool = False  # Whether gradients pass through the target softmax there.
    cosine: float = 0.0  # ARTN's beta.
    entropy: float = 0.0  # DART's alpha.
    ramp_entropy: bool = True  # At full weight from step 0, entropy can collapse a fresh network.
    discrepancy: str = "none"  # One of DISCREPANCIES.
    discrepancy_weight: float = 1.0
    pretrain: float = 0.0  # The share of steps on the source alone, for ADDA and self-training.
    consistency: float = 0.0  # Weight of self-training on an augmented target view.
    temperature: float = 0.5  # Below 1, it sharpens the pseudo-labels.
    shares: float = 1.0  # Weight of the term that keeps self-training from merging classes.
    release: float = 0.0  # The last share of steps, in which that term is off.
    neighbours: int = 0  # For vectors: the teacher sees each one mixed with this many nearest.
    smoothing: float = 0.0  # Of the source labels.

    @property
    def uses_target(self) -> bool:
        return self.statistics != "source" or self.target_has_loss

    @property
    def target_has_loss(self) -> bool:
        return bool(self.domain or self.entropy or self.consistency or self.discrepancy != "none")


# source: the source's running statistics serve both domains. separate: each domain has its own.
# pooled: one set, from batches that hold both domains.
STATISTICS = ("source", "separate", "pooled")
# shared: one extractor. tower: ARTN's transform tower. separate: ADDA's second extractor.
SOURCE_PATHS = ("shared", "tower", "separate")
PRODUCTS = ("none", "features", "logits")

# Each takes the features and class probabilities of the source, then those of the target.
DISCREPANCIES: dict[str, Callable[[Array, Array, Array, Array], Array]] = {
    "linear_mmd": lambda fs, ps, ft, pt: discrepancies.linear_mmd(fs, ft),
    "gaussian_mmd": lambda fs, ps, ft, pt: discrepancies.gaussian_mmd(fs, ft),
    "joint_mmd": lambda fs, ps, ft, pt: discrepancies.joint_mmd([fs, ps], [ft, pt]),
    "tensor_mmd": lambda fs, ps, ft, pt: discrepancies.gaussian_mmd(
        kronecker_product(fs, jax.lax.stop_gradient(ps)),
        kronecker_product(ft, jax.lax.stop_gradient(pt)),
    ),
    "coral": lambda fs, ps, ft, pt: discrepancies.coral(fs, ft),
    # CMD needs bounded values, and tanh maps ReLU features into [0, 1).
    "cmd": lambda fs, ps, ft, pt: discrepancies.central_moment_discrepancy(
        jnp.tanh(fs), jnp.tanh(ft)
    ),
}

_DART = Objective(residual=True, domain=1.0, product="features", entropy=0.6)

METHODS: dict[str, Objective] = {
    "source_only": Objective(statistics="source"),
    "dann": Objective(domain=1.0),
    "artn": Objective(source_path="tower", domain=1.0, cosine=0.2),
    "dart": _DART,
    "joint": replace(_DART, source_path="tower", cosine=0.2),
    "joint_plus": Objective(statistics="pooled", consistency=1.0, pretrain=0.3),
    "ddc": Objective(discrepancy="linear_mmd", discrepancy_weight=0.25),
    "dan": Objective(discrepancy="gaussian_mmd"),
    "jan": Objective(discrepancy="joint_mmd"),
    "rtn": Objective(residual=True, entropy=0.3, discrepancy="tensor_mmd", discrepancy_weight=0.3),
    "coral": Objective(discrepancy="coral", discrepancy_weight=100.0),
    "cmd": Objective(discrepancy="cmd", discrepancy_weight=0.3),
    "adabn": Objective(),
    "adda": Objective(source_path="separate", domain=1.0, pretrain=0.5),
}
