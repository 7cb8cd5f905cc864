"""The one network shape that every method uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from artn_jax.models.backbones import BACKBONES
from artn_jax.models.heads import Head, ResidualLogits
from artn_jax.models.layers import Mode, flatten
from artn_jax.models.own_module import OwnModule, OwnStage
from artn_jax.models.projection import project
from artn_jax.models.small import DenseStage
from artn_jax.models.tabular import MEMBERS, TableEnsemble

# The frozen parts that a closed-form method adds, by domain.
PROJECTIONS = {"source": "source_projection", "target": "target_projection"}


@dataclass(frozen=True)
class Architecture:
    """The `model.*` config keys."""

    backbone: str = "lenet"  # The network's first stages.
    # A Hugging Face name, a safetensors file, `random`, or the `original` ones of a ResNet.
    weights: str = ""
    frozen_stages: int = 0  # How many of the backbone's first stages stay fixed; -1 for all.
    hidden: tuple[int, ...] = (128,)  # Dense stages after the backbone. The last is the feature.
    ensemble: bool = False  # For a table: six small networks with those widths, in place of one.
    classifier: tuple[int, ...] = ()  # Hidden widths of the classifier.
    discriminator: tuple[int, ...] = (128,)  # Hidden widths of the discriminator.
    dropout: float = 0.0  # Dropout on the classifier's features, and inside both heads.
    tower_scale: float = 0.1  # The first scale of ARTN's tower. Small, to start near DANN.
    dtype: str = "auto"  # With auto, a pretrained backbone uses bfloat16 if the device has it.
    rounded: bool = False  # A frozen transformer multiplies in bfloat16. That slows older CPUs.


@dataclass(frozen=True)
class Part:
    """A module that a method trains beside the network's own, such as a second classifier."""

    name: str
    make: Callable[[Architecture, int], nn.Module]  # From the architecture and the class count.


class Stages(nn.Module):
    """The frozen stages of an architecture, or the trained ones, run in order."""

    architecture: Architecture
    own: OwnModule | None = None  # A user's module, in place of all trained stages.
    frozen: bool = False

    @nn.compact
    def __call__(
        self, x: Array, mode: Mode, skips: list[Array] | None = None, only: slice = slice(None)
    ) -> list[Array]:
        """Returns every stage's output, or with `only`, runs just some of the stages.

        Given another extractor's outputs `g_i` as `skips`, this is ARTN's transform tower:
        `t_i = scale_i * T_i(t_{i-1}) + g_i`, with a learned scale.
        """
        outputs = []
        for index, stage in enumerate(self._stages()[only]):
            x = stage(x, mode)
            if skips is not None:
                start = nn.initializers.constant(self.architecture.tower_scale)
                x = self.param(f"scale_{index}", start, ()).astype(x.dtype) * x + skips[index]
            outputs.append(x)
        return outputs

    def _stages(self) -> list[nn.Module]:
        stages = BACKBONES[self.architecture.backbone].stages()
        count = self.architecture.frozen_stages
        count = len(stages) if count < 0 else count
        if self.frozen:
            return stages[:count]
        if self.own:
            return [OwnStage(self.own, name="module")]
        if is_ensemble(self.architecture):
            return [*stages[count:], TableEnsemble(self.architecture.hidden, name="dense_ensemble")]
        hidden = enumerate(self.architecture.hidden)
        return stages[count:] + [DenseStage(width, name=f"dense_{i}") for i, width in hidden]


class Network(nn.Module):
    """Extractor `G`, classifier `C`, and the parts that some methods add.

    Flax creates parameters on first use, so a part that a method never calls has none.
    """

    architecture: Architecture
    classes: int
    own: OwnModule | None = None
    parts: tuple[Part, ...] = ()
    after_trunk: bool = False  # Whether its inputs have been through the frozen stages already.

    def setup(self) -> None:
        shape = self.architecture
        self.trunk = Stages(shape, frozen=True)
        self.extractor = Stages(shape, self.own)
        self.tower = Stages(shape, self.own)
        self.source_extractor = Stages(shape, self.own)
        self.dropout = nn.Dropout(shape.dropout)
        self.classifier = Head(shape.classifier, self.classes, shape.dropout)
        self.residual = ResidualLogits()
        self.discriminator = Head(shape.discriminator, 1, shape.dropout)
        for part in self.parts:
            setattr(self, part.name, part.make(shape, self.classes))

    def __call__(self, x: Array, mode: Mode) -> tuple[Array, Array]:
        """The prediction path: features `G(x)` and logits `C(G(x))`."""
        features = self.features(x, mode)
        return features, self.classify(features, mode)

    def embed(self, x: Array, mode: Mode) -> Array:
        """The output of the frozen stages, which always use their pretrained statistics."""
        if self.after_trunk:
            return x
        mode = Mode(dtype=mode.dtype, rounded=self.architecture.rounded, cpu_ops=mode.cpu_ops)
        return [x, *self.trunk(x, mode)][-1]

    def features(self, x: Array, mode: Mode, domain: str = "target") -> Array:
        x = self.embed(x, mode)
        if self.has_variable("params", PROJECTIONS[domain]):
            # The width is kept, so the trained stages have one shape whatever the fit finds.
            y = project(self.get_variable("params", PROJECTIONS[domain]), x)
            x = jnp.pad(y, ((0, 0), (0, x.shape[1] - y.shape[1])))
        return _as_features([x, *self.extractor(x, mode)])  # A linear model has no stages.

    def transformed_features(self, x: Array, mode: Mode) -> tuple[Array, Array]:
        """ARTN's source path: `G(x)` and `T(G(x))`."""
        x = self.embed(x, mode)
        plain = self.extractor(x, mode)
        return _as_features(plain), _as_features(self.tower(x, mode, plain))

    def separate_features(self, x: Array, mode: Mode) -> Array:
        """ADDA's source path, which has weights of its own."""
        return _as_features(self.source_extractor(self.embed(x, mode), mode))

    def coupled_features(self, x: Array, mode: Mode) -> Array:
        """CoGAN's source path, whose first stage alone has weights of its own."""
        if self.own:  # A user's module is a single stage, and something must be shared.
            return self.features(x, mode)
        x = self.embed(x, mode)
        x = [x, *self.source_extractor(x, mode, only=slice(1))][-1]
        return _as_features([x, *self.extractor(x, mode, only=slice(1, None))])

    def classify(self, features: Array, mode: Mode) -> Array:
        return self.classifier(self.dropout(features, deterministic=not mode.train), mode)

    def classify_by_member(self, features: Array, mode: Mode) -> Array:
        """For an ensemble: the logits of each member by itself, as `[n, members, classes]`."""
        own = jnp.repeat(MEMBERS * jnp.eye(MEMBERS), features.shape[1] // MEMBERS, axis=1)
        return self.classify(features[:, None] * own, mode)

    def discriminate(self, x: Array, mode: Mode) -> Array:
        return self.discriminator(x, mode)[:, 0]


def _as_features(outputs: list[Array]) -> Array:
    return flatten(outputs[-1]).astype(jnp.float32)


def is_ensemble(architecture: Architecture) -> bool:
    return architecture.ensemble and bool(architecture.hidden)


def is_embedded(architecture: Architecture) -> bool:
    """Whether the backbone is wholly frozen, so that each example is embedded only once."""
    return architecture.frozen_stages < 0 and architecture.backbone != "mlp"


def head_only(architecture: Architecture) -> Architecture:
    """What remains to train once a wholly frozen backbone's outputs are cached."""
    return replace(architecture, backbone="mlp", weights="", frozen_stages=0)
