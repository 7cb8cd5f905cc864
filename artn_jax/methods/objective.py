"""The `objective.*` config keys, from which the methods take their weights and switches."""

from dataclasses import dataclass

from artn_jax.methods.method import Ramp

STATISTICS = ("source", "separate", "pooled")
SOURCE_PATHS = ("shared", "tower", "separate")
PRODUCTS = ("none", "features", "logits")


@dataclass(frozen=True)
class Objective:
    """The `objective.*` config keys. Each method has its own defaults. A weight of 0 is off."""

    # Batch norm on the target: the source's statistics, separate ones, or both pooled.
    statistics: str = "separate"
    # The source's extractor: shared with the target, ARTN's tower, or ADDA's separate one.
    source_path: str = "shared"
    residual: bool = False  # DART's block on the source logits.
    domain: float = 0.0  # Weight of the discriminator's loss (DART's beta).
    reversal: float = 1.0  # Lambda: how strongly the features feel the discriminator's loss.
    ramp: float = 10.0  # Sharpness of the rise of lambda and of ramped terms; 0 for no rise.
    product: str = "none"  # What the discriminator sees multiplied with the labels, if anything.
    product_gradient: bool = False  # Whether gradients pass through that product's softmax.
    cosine: float = 0.0  # Weight of ARTN's regularizer (its beta).
    entropy: float = 0.0  # Weight of the target's entropy (DART's alpha).
    ramp_entropy: bool = True  # Whether the entropy follows the ramp. Else it can collapse.
    discrepancy: str = "none"  # A distance between the two domains' features, to make small.
    discrepancy_weight: float = 1.0  # Weight of that distance.
    pretrain: float = 0.0  # The share of steps before adapting starts.
    target_rate: float = 0.1  # Multiplies the learning rate once ADDA or SHOT leave the source.
    consistency: float = 0.0  # Weight of self-training on the target's guessed labels.
    temperature: float = 0.5  # Below 1, it sharpens self-training's pseudo-labels.
    shares: float = 1.0  # Weight of the term that keeps self-training from merging classes.
    release: float = 0.0  # The last share of steps, in which `shares` is off.
    refine: float = 0.0  # The last share of steps, in which self-training leaves out the source.
    average: float = 0.0  # The decay of a running mean of the weights, which is then the teacher.
    threshold: float = 0.0  # Guessed labels that are less probable than this are ignored.
    align: float = 0.0  # How strongly the teacher's guesses are moved toward the expected shares.
    neighbours: int = 0  # For vectors: the teacher sees each one mixed with this many nearest.
    components: int = 64  # How many directions a closed-form method keeps.
    # Channels next to the pixels in a translator's generator. 0 gives the translators of format 2.
    generator_width: int = 0
    smoothing: float = 0.0  # The share of each source label that is spread over all classes.

    @property
    def schedule(self) -> Ramp:
        return Ramp(self.ramp, start=self.pretrain)
