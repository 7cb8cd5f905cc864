"""What a saved model knows about its inputs. Each kind of data has a subclass in `modalities/`."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from artn_jax.data.readers.meaning.schema import Schema
from artn_jax.data.rows import Inputs
from artn_jax.errors import ArtnError

if TYPE_CHECKING:
    from artn_jax.data.readers.meaning.collection import Collection

# In `to_json`, this key may map names to long texts, which are saved as files of their own.
ATTACHMENTS = "attachments"


@dataclass(frozen=True)
class UserColumn:
    """A column as the user knows it, which may be several of the network's inputs."""

    name: str
    values: np.ndarray  # Numbers, or places among the categories. NaN for a gap.
    categories: Sequence[str] = ()
    inputs: slice | None = None  # Its place among the vectors that the scaler takes.


@dataclass(frozen=True, kw_only=True)
class Preprocessor:
    """Turns users' files into a network's inputs. This base class takes arrays as they are."""

    kind: ClassVar[str] = "arrays"  # Its name in `model.json`.
    label: str | None = None  # The column or array that held the source's labels.
    examples_last: bool = False  # Whether the source's array had its examples on the last axis.
    missing: Sequence[str] = ()  # The codes for a gap that `--missing` named.

    def schema(self) -> Schema:
        """What the readers need to know, to read new files as the source was."""
        return Schema(label=self.label, examples_last=self.examples_last, missing=self.missing)

    def inputs(self, collection: "Collection") -> Inputs:
        """What the network takes for these files."""
        if not isinstance(collection.content, np.ndarray):
            raise ArtnError(
                f"This model was trained on arrays, and {collection.path} is not one. "
                "Save the inputs with numpy.savez(path, X=X)."
            )
        return collection.content

    def from_caller(self, x: Any) -> Any:
        """What a caller passed to `Model.run`, in the layout that `inputs` gives."""
        return x

    def check(self, x: Any, shape: tuple[int, ...]) -> Inputs:
        """Inputs that the network can take. `shape` is that of one example.

        A second check changes nothing.
        """
        inputs: Inputs = x if hasattr(x, "digest") else np.asarray(x)
        if inputs.shape[1:] != shape or not len(inputs):
            wanted = ", ".join(map(str, ("n", *shape)))
            raise ArtnError(
                f"The inputs have the shape {inputs.shape}. Give one or more, as [{wanted}]."
            )
        if isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "biufO":
            raise ArtnError(f"The inputs have the type {inputs.dtype}. Give numbers.")
        return inputs

    def check_description(self, shape: tuple[int, ...]) -> None:
        """Raises a ValueError if these fields, as read from a file, cannot give that shape."""
        names = self.input_names()
        if names is not None and (len(names),) != shape:
            raise ValueError(f"it names {len(names)} columns for inputs of the shape {shape}")

    def describe_input(self, shape: tuple[int, ...]) -> str:
        """What an exported model takes, for a user."""
        return f"float32 {batch_shape(shape)}: the values as they are"

    def example_inputs(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray | None:
        """Random inputs for a batch of `shape`, with the type and layout that an export takes.

        None leaves them to the model's scaler.
        """
        return None

    def arrange(self, x: Any) -> Any:
        """From the layout that an export takes to the network's, for a NumPy or a JAX array."""
        return x

    def input_names(self) -> list[str] | None:
        """The name of each column of the input, if they have names."""
        return None

    def vector_names(self) -> list[str] | None:
        """The name of each column that the scaler takes, which is after any frozen backbone."""
        return self.input_names()

    def empty_row(self) -> np.ndarray | None:
        """A row of gaps as one input, for a table in which a gap is not filled with the mean."""
        return None

    def user_columns(self, inputs: Inputs) -> list[UserColumn]:
        """Those of some rows, as `check` returned them. Images have none."""
        return []

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **dataclasses.asdict(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        names = {field.name for field in dataclasses.fields(cls)}
        return cls(**{name: value for name, value in stored.items() if name in names})


def batch_shape(shape: tuple[int, ...]) -> str:
    return "[" + ", ".join(map(str, ("batch", *shape))) + "]"
