"""The saved model: what prediction needs and nothing else, in safetensors and JSON."""

import dataclasses
import functools
import json
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array

from artn_jax import files
from artn_jax.data import vectors
from artn_jax.data.batches import padded_batches
from artn_jax.data.normalize import normalize, to_float
from artn_jax.data.task import Inputs
from artn_jax.errors import ArtnError
from artn_jax.models.layers import Mode
from artn_jax.models.network import Architecture, Network, head_only


@dataclass(frozen=True, eq=False)
class Model:
    """The target path of a trained network, with its preprocessing and class names."""

    architecture: Architecture
    classes: tuple[Any, ...]
    input_shape: tuple[int, ...]
    preprocessing: dict[str, Any]  # How files become arrays, and the name of the normalization.
    variables: dict[str, Any]  # "params", "batch_stats", and "vectors" for `vectors.transform`.

    def forward(self, variables: dict[str, Any], x: Array, mode: Mode) -> tuple[Array, Array]:
        """Features and class probabilities of images (bytes, or floats in [0, 1]) or vectors."""
        x = normalize(to_float(x), self.preprocessing["normalize"])
        network = Network(self.architecture, len(self.classes))
        if "vectors" in variables:
            # The vectors are the input itself, or the output of a wholly frozen backbone.
            x = network.apply(variables, x, mode, method="embed")  # type: ignore[assignment]
            x = vectors.transform(x, variables["vectors"])
            network = Network(head_only(self.architecture), len(self.classes))
        outputs: Any = network.apply(variables, x, mode)
        return outputs[0], jax.nn.softmax(outputs[1])

    def run(self, inputs: Inputs, batch_size: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """`forward` over any number of prepared inputs. The batch size changes only the speed."""
        size = min(batch_size or (8 if np.prod(self.input_shape) > 20_000 else 256), len(inputs))
        batches = padded_batches(inputs, np.arange(len(inputs)), size)
        parts = [jax.device_get(self._compiled(x)) for x in batches]
        features, probabilities = (
            np.concatenate(p)[: len(inputs)] for p in zip(*parts, strict=True)
        )
        return features, probabilities

    @functools.cached_property
    def _compiled(self) -> Any:
        mode = Mode(cpu_ops=jax.default_backend() == "cpu")
        forward = jax.jit(functools.partial(self.forward, mode=mode))
        return functools.partial(forward, jax.device_put(self.variables))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def save(self, folder: files.PathLike) -> None:
        flat = {k: np.array(v, order="C") for k, v in flatten_dict(self.variables, sep="/").items()}
        weights = safetensors.numpy.save(flat)
        files.write(files.resolve(folder) / "model.safetensors", weights)
        description = {
            # The weights are all here, so where they first came from no longer matters.
            "architecture": dataclasses.asdict(dataclasses.replace(self.architecture, weights="")),
            "classes": self.classes,
            "input_shape": self.input_shape,
            "preprocessing": self.preprocessing,
            "weights_digest": files.digest([weights]),
        }
        files.write_json(files.resolve(folder) / "model.json", json.loads(json.dumps(description)))

    @classmethod
    def load(cls, folder: files.PathLike) -> "Model":
        """Opens a run folder, or its `model/` folder alone."""
        path = files.resolve(folder)
        path = path if (path / "model.json").exists() else path / "model"
        if not (path / "model.json").exists():
            raise ArtnError(f"{folder} holds no model.json. Give the folder of a finished run.")
        description = files.read_json(path / "model.json")
        weights = (path / "model.safetensors").read_bytes()
        if files.digest([weights]) != description.get("weights_digest"):
            raise ArtnError(
                f"{path / 'model.safetensors'} is damaged or from another model. Copy it again."
            )
        try:
            stored = description["architecture"].items()
            fields: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in stored}
            return cls(
                Architecture(**fields),
                tuple(description["classes"]),
                tuple(description["input_shape"]),
                description["preprocessing"],
                unflatten_dict(safetensors.numpy.load(weights), sep="/"),
            )
        except (KeyError, TypeError) as error:
            raise ArtnError(
                f"{path / 'model.json'} is damaged ({error}). Copy it again."
            ) from error
