"""Tables and matrices, which hold measurements, word counts or another network's features."""

from dataclasses import dataclass

import numpy as np

from artn_jax import tuned
from artn_jax.data.modalities.modality import Fitted, Modality, Request
from artn_jax.data.preprocessor import Preprocessor, batch_shape
from artn_jax.data.readers import columns
from artn_jax.data.readers.own import Collection, check_kind
from artn_jax.data.scalers import Centring, Scaler, Standardizer, TfIdf
from artn_jax.errors import ArtnError, some_of

_WIDE = 256  # Dense vectors of this width are taken for another network's features.
_AS_THEY_ARE = "the values as they are, with NaN where one is missing"


@dataclass(frozen=True, kw_only=True)
class Columns(Preprocessor):
    """For a table, whose columns are matched by name."""

    kind = "table"
    columns: list[columns.Column]

    def inputs(self, collection: Collection) -> np.ndarray:
        check_kind(collection, self.kind)
        return columns.to_matrix(collection.content, self.columns)

    def describe_input(self, shape: tuple[int, ...]) -> str:
        return f"float32 {batch_shape(shape)}: {_AS_THEY_ARE}"

    def input_names(self) -> list[str]:
        return columns.feature_names(self.columns)


@dataclass(frozen=True, kw_only=True)
class Matrix(Preprocessor):
    """For a matrix, whose columns are matched by position."""

    kind = "vectors"
    width: int = 0

    def inputs(self, collection: Collection) -> np.ndarray:
        check_kind(collection, self.kind)
        x, width = collection.content, self.width
        if collection.sparse:
            columns.check_size(collection.path, len(x), width)
            return np.pad(x[:, :width], ((0, 0), (0, max(width - x.shape[1], 0))))
        if x.shape[1] != width:
            raise ArtnError(
                f"{collection.path} has {x.shape[1]} columns, and the source has {width}. "
                "Make them match."
            )
        return np.asarray(x)

    def describe_input(self, shape: tuple[int, ...]) -> str:
        return f"float32 {batch_shape(shape)}: {_AS_THEY_ARE}"


def fit(request: Request) -> Fitted:
    if request.keys.get("model.backbone", "mlp") != "mlp":
        raise ArtnError(f"{request.source.path} is a table, which needs mlp. Remove --backbone.")
    content, notes = request.source.content, []
    preprocessor: Columns | Matrix
    if isinstance(content, columns.Table):
        chosen, left_out = columns.choose_columns(content, request.label_name)
        preprocessor = Columns(columns=chosen, label=request.label_name)
        numeric = columns.numeric_mask(chosen)
        notes.append(f"Labels are in the column '{request.label_name}'.")
        if left_out:
            notes.append(f"Columns left out: {some_of(left_out)}.")
    else:
        preprocessor = Matrix(width=content.shape[1], label=request.label_name)
        numeric = np.ones(content.shape[1], bool)
    source, target = preprocessor.inputs(request.source), preprocessor.inputs(request.target)

    scaler: Scaler
    if _are_counts(source):
        vectors, scaler = "counts", TfIdf.fit(source[request.trained], target)
        keys = tuned.COUNTS_PLUS if request.method == "joint_plus" else tuned.COUNTS
    elif isinstance(preprocessor, Matrix) and _are_embeddings(source):
        vectors, scaler = "embeddings", Centring.fit(source[request.trained])
        keys = tuned.head_keys(request.method)
    else:
        vectors, scaler = "measurements", Standardizer.fit(source[request.trained], numeric)
        keys = tuned.TABLES
    keys = keys | {"model.backbone": "mlp", "data.normalize": "none"}
    is_linear = (keys | request.keys).get("model.hidden") == ()
    model = "a linear model" if is_linear else "an MLP"
    notes.append(f"A table of {source.shape[1]:,} {vectors}: {model}.")
    return Fitted(
        preprocessor,
        source,
        target,
        keys,
        tuple(notes),
        scaler=scaler,
        vectors=vectors,
        numeric=numeric,
    )


def _are_counts(x: np.ndarray) -> bool:
    """Whether a matrix looks like a bag of words: wide, mostly zero and never negative."""
    return bool(x.shape[1] >= 500 and np.all(x >= 0) and np.count_nonzero(x) < 0.1 * x.size)


def _are_embeddings(x: np.ndarray) -> bool:
    return bool(x.shape[1] >= _WIDE and np.isfinite(x).all())


def _accepts(source: Collection) -> bool:
    return source.kind in (Columns.kind, Matrix.kind)


MODALITY = Modality("table", _accepts, fit, (Columns, Matrix))
