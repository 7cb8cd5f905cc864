"""What a kind of data is asked, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.rows import Inputs
from artn_jax.data.scalers import Scaler
from artn_jax.errors import ArtnError, some_of
from artn_jax.models.backbones import BACKBONES
from artn_jax.tuned import Keys


@dataclass(frozen=True)
class Request:
    """A user's two domains, and what they asked for."""

    source: Collection
    target: Collection
    trained: np.ndarray  # The source rows that are trained on. Nothing is fitted to the others.
    labels: np.ndarray  # The class numbers of those rows.
    label_name: str | None
    method: str
    keys: Keys  # Config keys that the user set, with checked values. They win over any choice.

    @property
    def common(self) -> dict[str, Any]:
        """The fields that every preprocessor has."""
        return {
            "label": self.label_name,
            "examples_last": bool(self.source.examples_last),
            "missing": self.source.reading.missing,
        }


@dataclass(frozen=True)
class Fitted:
    """How the two domains reach a network, and the settings that suit them."""

    preprocessor: Preprocessor
    source: Inputs  # Every example, in the user's order, before the scaler.
    target: Inputs
    keys: Keys
    notes: tuple[str, ...]  # What was chosen, for the user.
    warnings: tuple[str, ...] = ()
    scaler: Scaler | None = None  # For inputs that are vectors.
    # What the vectors hold, or a frozen backbone's do: "measurements", "counts" or "embeddings".
    # None if the network is trained end to end.
    vectors: str | None = None
    numeric: np.ndarray | None = None  # Which measurements are numbers. The rest mark categories.


@dataclass(frozen=True)
class Modality:
    name: str
    accepts: Callable[[Collection], bool]
    fit: Callable[[Request], Fitted]
    preprocessors: tuple[type[Preprocessor], ...]  # Those that `fit` may return.
    # A digest of each example, where they may have come in class folders. See `content_order`.
    digests: Callable[[Collection], Sequence[str] | None] | None = None

    def content_order(self, collection: Collection) -> np.ndarray:
        """The rows in an order that a target's class folders, and so its labels, cannot change."""
        digests = self.digests(collection) if self.digests else None
        if digests is None:
            return np.arange(len(collection.labels))
        return np.argsort(digests, kind="stable")


def choose_backbone(request: Request, default: str, takes: str) -> str:
    """The backbone that the user named, if it suits this kind of data, or else the default."""
    name = str(request.keys.get("model.backbone", default))
    suited = [other for other, backbone in BACKBONES.items() if backbone.takes == takes]
    if name not in suited:
        raise ArtnError(
            f"{request.source.path} holds {takes}, which {name} does not take. "
            f"Remove --backbone, or choose from: {some_of(suited)}."
        )
    return name


def require(request: Request, keys: Keys) -> Keys:
    """Returns keys that a backbone cannot work without, and refuses a request to change them."""
    for key, value in keys.items():
        if request.keys.get(key, value) != value:
            raise ArtnError(f"{keys['model.backbone']} needs {key}={value}. Remove that key.")
    return keys
