"""Everything that shapes the compiled step, as one hashable value."""

from dataclasses import dataclass

import numpy as np

from artn_jax.data.augment import Augmentation
from artn_jax.methods.method import Method
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture, Network
from artn_jax.models.own_module import OwnModule
from artn_jax.training.optimizer import Optimization


@dataclass(frozen=True)
class Recipe:
    """Runs that differ only in seed or data have equal recipes, and share one compilation."""

    architecture: Architecture
    method: Method
    optimization: Optimization
    augmentation: Augmentation
    normalization: str
    classes: int  # The outputs of the head. A single one is a number to predict.
    steps: int
    mode: Mode = Mode()  # Its `train` and `statistics` are set for each pass.
    extractor: OwnModule | None = None
    after_trunk: bool = False  # Whether the inputs are the cached outputs of the frozen stages.

    @property
    def label_type(self) -> type:
        return np.float32 if self.classes == 1 else np.int32

    @property
    def network(self) -> Network:
        parts = self.method.parts
        return Network(self.architecture, self.classes, self.extractor, parts, self.after_trunk)
