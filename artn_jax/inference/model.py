"""The saved model: what prediction needs and nothing else."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax import Array

from artn_jax import files
from artn_jax.data.batches import batch_size_for, in_batches
from artn_jax.data.normalize import NORMALIZATIONS, normalize, to_float
from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.quantity import Quantity
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import SCALERS, Scaler
from artn_jax.errors import ArtnError, check_choice, raise_unless_damage
from artn_jax.inference import model_files
from artn_jax.inference.embedder import Embedder, trunk_of
from artn_jax.inference.novelty import Novelty
from artn_jax.inference.outputs import Classes, Interval, Number, OperatingPoint, Output
from artn_jax.inference.profile import Profile
from artn_jax.inference.summaries import Summaries
from artn_jax.inference.trend import Trend
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.cpu_compiling import quick_options
from artn_jax.models.layers import Mode, Variables, flatten
from artn_jax.models.network import Architecture, Network, head_only, is_embedded
from artn_jax.models.own_module import OwnModule


@dataclass(frozen=True)
class Prediction:
    features: np.ndarray  # `[n, width]`, as the classifier sees them.
    # `[n, classes]`. For a number, its value, and then the two ends of any interval.
    probabilities: np.ndarray
    novelty: np.ndarray | None = None  # `[n]`, from 0 to 1, if the model can tell.


@dataclass(frozen=True, eq=False)
class Model:
    """The target path of a trained network, with its preprocessing and class names.

    Example:
        >>> model = Model.load("runs/mine")  # doctest: +SKIP
        >>> features, probabilities = model.run(x)  # doctest: +SKIP
    """

    architecture: Architecture
    classes: tuple[Any, ...]
    input_shape: tuple[int, ...]
    preprocessing: dict[str, Any]  # As in `model.json`. `preprocessor` and `scaler` read it.
    variables: Variables  # Flax collections, and the arrays of a scaler ("vectors") and a "trend".
    extractor: OwnModule | None = None
    novelty: Novelty | None = None  # Only `artn adapt` and the estimator give a model the rest.
    summaries: Summaries | None = None
    profile: Profile | None = None
    point: OperatingPoint | None = None
    interval: Interval | None = None

    @property
    def output(self) -> Output:
        """What it predicts."""
        if quantity := self.preprocessing.get("quantity"):
            return Number(Quantity(**quantity), self.interval)
        return Classes(self.classes, self.point)

    @functools.cached_property
    def preprocessor(self) -> Preprocessor:
        from artn_jax.data.modalities import restore_preprocessor  # It imports pandas.

        return restore_preprocessor(self.preprocessing)

    @property
    def scaler(self) -> Scaler | None:
        return self._scaler(self.variables)

    @property
    def takes_vectors(self) -> bool:
        """Whether what it learned starts from a table or a frozen backbone, and not raw inputs."""
        return self._embeds or ("vectors" in self.variables and len(self.input_shape) == 1)

    @property
    def labels_unknown(self) -> bool:
        """Whether one of its classes is for the examples that are of none of the others."""
        return self.novelty is not None and bool(self.novelty.doubt.max() == 1)

    def forward(self, variables: Variables, x: Array, mode: Mode) -> tuple[Array, Array]:
        """Features and class probabilities of one batch of inputs, as a pure function."""
        # An export should not carry a score that changes none of its outputs.
        novelty = self.novelty if self.novelty and self.novelty.doubt.any() else None
        return self.head(variables, self.embedding(variables, x, mode), mode, novelty)[:2]

    def run(self, inputs: Any, batch_size: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The features and class probabilities of any number of inputs.

        Args:
            inputs: An array of `[n, *input_shape]`. Images are bytes, or floats from 0 to 1.
                A model of text also takes a list of strings.
            batch_size: How many to compute at once. It changes only the speed.
        """
        found = self.predict(inputs, batch_size)
        return found.features, found.probabilities

    def predict(self, inputs: Any, batch_size: int = 0) -> Prediction:
        """What `run` gives, by name, and the novelty of each input."""
        return self.predict_read(self.preprocessor.from_caller(inputs), batch_size)

    def predict_read(self, inputs: Inputs, batch_size: int = 0) -> Prediction:
        """`predict`, for what the preprocessor has read from files."""
        inputs = self.preprocessor.check(inputs, self.input_shape)
        is_text = BACKBONES[self.architecture.backbone].takes == "text"
        if self._embeds and (is_text or not isinstance(inputs, np.ndarray)):
            # These may have been embedded before, and then their features are in the cache.
            return self.predict_embedded(self.embed(inputs), batch_size)
        return self._in_batches(self._compiled, inputs, batch_size)

    def embed(self, inputs: Inputs) -> Inputs:
        """What the scaler takes: a frozen backbone's features, or else the inputs themselves."""
        return self._embedder.embed(inputs) if self._embeds else inputs

    def predict_embedded(self, embedded: Inputs, batch_size: int = 0) -> Prediction:
        """`predict`, for what `embed` returned."""
        function = self._compiled_head if self._embeds else self._compiled
        return self._in_batches(function, embedded, batch_size)

    def export(self, path: files.PathLike, format: str = "stablehlo") -> float:
        """Writes a "stablehlo" or "onnx" file, and returns how far its outputs are from ours.

        A StableHLO file may not open in an older JAX than the one that wrote it.
        """
        from artn_jax.inference.export import export

        return export(unrounded(self), format, path)

    def save(self, folder: files.PathLike) -> None:
        """Writes `model.safetensors` and `model.json`."""
        saved = model_files.Saved(
            self.architecture,
            self.classes,
            self.input_shape,
            self.preprocessing,
            self.variables,
            self.extractor.name if self.extractor else None,
            self.novelty,
            self.summaries,
            self.profile,
            self.point,
            self.interval,
        )
        model_files.write(files.resolve(folder), saved)

    @classmethod
    def load(cls, folder: files.PathLike, extractor: nn.Module | None = None) -> "Model":
        """Opens a run folder, or its `model/` folder alone.

        A model that was trained with `extractor=` needs that module again. Its code is not saved.
        """
        path = model_files.find(folder)
        saved = model_files.read(path)
        if saved.extractor and extractor is None:
            raise ArtnError(
                f"{folder} was trained with your own module, {saved.extractor}, whose code is not "
                "saved. Open it in Python, with Model.load(folder, extractor=module)."
            )
        if extractor is not None and not saved.extractor:
            raise ArtnError(f"{folder} was trained without a module of yours. Remove extractor=.")
        model = cls(
            saved.architecture,
            saved.classes,
            saved.input_shape,
            saved.preprocessing,
            saved.variables,
            None if extractor is None else OwnModule(extractor),
            saved.novelty,
            saved.summaries,
            saved.profile,
            saved.point,
            saved.interval,
        )
        model._check_against_weights(path / "model.json")
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @property
    def _embeds(self) -> bool:
        return is_embedded(self.architecture) and "vectors" in self.variables

    def _scaler(self, variables: Variables) -> Scaler | None:
        if "vectors" not in variables:
            return None
        name = self.preprocessing.get("scaler") or model_files.unnamed_scaler(variables["vectors"])
        return SCALERS[name](**variables["vectors"])

    def embedding(self, variables: Variables, x: Array, mode: Mode) -> Array:
        """The first half of `forward`, which gives what the scaler takes."""
        x = normalize(to_float(x), self.preprocessing["normalize"])
        if not self._embeds:
            return x
        network = Network(self.architecture, len(self.classes))
        embedded: Any = network.apply(variables, x, mode, method="embed")
        return flatten(embedded)

    def head(
        self, variables: Variables, x: Array, mode: Mode, novelty: Novelty | None
    ) -> tuple[Array, Array, Array | None]:
        """Its second half, which gives the features, the outputs and any novelty."""
        scaler = self._scaler(variables)
        architecture = head_only(self.architecture) if self._embeds else self.architecture
        network = Network(architecture, len(self.classes), self.extractor)
        outputs: Any = network.apply(variables, scaler.apply(x) if scaler else x, mode)
        features, logits = outputs
        if "trend" in variables:
            logits += Trend(**variables["trend"]).apply(x)[:, None]
        probabilities = self.output.from_logits(logits)
        if novelty is None:
            return features, probabilities, None
        # Training pulls novel examples into the classes, so what came before it tells better.
        scores = novelty.score(x if self.takes_vectors else features)
        return features, novelty.adjust(probabilities, scores), scores

    def _in_batches(self, function: Any, inputs: Inputs, batch_size: int) -> Prediction:
        # A power of two, so that calls with similar numbers of rows share a compilation.
        size = min(
            batch_size or batch_size_for(inputs.shape[1:]), 2 ** (len(inputs) - 1).bit_length()
        )
        return Prediction(*in_batches(function, inputs, np.arange(len(inputs)), size))

    def _compile(self, is_whole: bool) -> Any:
        """Models that differ only in their arrays share a compilation, as those of one run do."""
        novelty = self.novelty.arrays if self.novelty else {}
        doubt = novelty.pop("doubt").tobytes() if novelty else None
        steps = repr([self.preprocessing.get(key) for key in ("normalize", "scaler", "quantity")])
        key = (
            repr(self.architecture),
            len(self.classes),
            self.input_shape,
            self.interval,
            steps,
            doubt,
        )
        bare = dataclasses.replace(self, variables=dict.fromkeys(self.variables), summaries=None)
        structure = _Structure((*key, self.extractor), is_whole, bare)
        is_dense = self.architecture.backbone == "mlp" or (self._embeds and not is_whole)
        run = _jitted(is_dense and not self.extractor and jax.default_backend() == "cpu")
        return functools.partial(run, structure, jax.device_put((self.variables, novelty)))

    @functools.cached_property
    def _compiled(self) -> Any:
        return self._compile(is_whole=True)

    @functools.cached_property
    def _compiled_head(self) -> Any:
        return self._compile(is_whole=False)

    @functools.cached_property
    def _embedder(self) -> Embedder:
        trunk = trunk_of(self.variables)
        return Embedder(self.architecture, self.preprocessing["normalize"], self.input_shape, trunk)

    def _check_against_weights(self, description: object) -> None:
        """Traces the model once, so that an edited description or another module fails here."""
        x = jax.ShapeDtypeStruct((1, *self.input_shape), np.float32)
        try:
            check_choice("normalization", self.preprocessing["normalize"], NORMALIZATIONS)
            self.preprocessor.check_description(self.input_shape)
            jax.eval_shape(functools.partial(self.forward, mode=Mode()), self.variables, x)
        except Exception as error:  # Flax, JAX and a user's module each raise their own kinds.
            fix = "Give the module that it was trained with."
            if not self.extractor:
                raise_unless_damage(error)
                fix = "Copy the model again."
            raise model_files.mismatch(description, error, fix) from error


def unrounded(model: Model) -> Model:
    """The model as it is exported, since ONNX Runtime has no bfloat16 product on a CPU."""
    architecture = dataclasses.replace(model.architecture, rounded=False)
    return dataclasses.replace(model, architecture=architecture)


@dataclass(frozen=True)
class _Structure:
    """All that a compiled prediction depends on, besides its arrays."""

    key: tuple[Any, ...]
    is_whole: bool  # Or else it starts after a frozen backbone.
    model: Model = dataclasses.field(compare=False)  # Without its weights.


@functools.cache
def _jitted(is_quick: bool) -> Any:
    return jax.jit(_run, static_argnums=0, compiler_options=quick_options() if is_quick else None)


def _run(structure: _Structure, arrays: tuple[Variables, Variables], x: Array) -> Any:
    model, mode = structure.model, Mode(cpu_ops=jax.default_backend() == "cpu")
    novelty = dataclasses.replace(model.novelty, **arrays[1]) if model.novelty else None
    # GPUs and TPUs round a product's inputs by default, so answers would depend on the machine.
    with jax.default_matmul_precision("highest"):
        x = model.embedding(arrays[0], x, mode) if structure.is_whole else x
        return model.head(arrays[0], x, mode, novelty)
