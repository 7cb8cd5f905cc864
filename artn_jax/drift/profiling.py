"""Looks at a sample of some data through a model, and sums that up as a `Profile`."""

from dataclasses import dataclass, replace

import numpy as np

from artn_jax.data.preprocessor import UserColumn
from artn_jax.data.rows import Inputs, most_rows, sample_rows, select, take
from artn_jax.data.scalers import TfIdf
from artn_jax.inference.model import Model, Prediction
from artn_jax.inference.outputs import Number, decide
from artn_jax.inference.profile import ColumnProfile, Histogram, Profile

_MOST_COLUMNS = 1000  # In a wider table no one column means much, so its features are compared.
_MOST_SHUFFLED = 20_000_000  # Values that pass through the model, to find what it depends on.


@dataclass(frozen=True)
class Seen:
    """A sample of some data, as a model sees it."""

    columns: list[UserColumn]
    answers: UserColumn
    features: np.ndarray | None  # None if the columns say it all.
    is_uniform: bool  # Every example is the same.

    def __len__(self) -> int:
        return len(self.answers.values)


class Sampler:
    """Keeps a bounded random sample of some data that comes in parts."""

    def __init__(self, model: Model) -> None:
        self.examples = 0
        self._model, self._rng = model, np.random.default_rng(0)
        self._seen: list[Seen] = []
        self._keys = np.zeros(0)

    def add(self, inputs: Inputs, found: Prediction) -> None:
        self.examples += len(inputs)
        keys, most = self._rng.random(len(inputs)), len(some_rows(inputs))
        rows = np.argsort(keys)[:most]
        some = Prediction(found.features[rows], found.probabilities[rows])
        both = [*self._seen, look(self._model, select(inputs, rows), some)]
        keys = np.r_[self._keys, keys[rows]]
        kept = np.argsort(keys)[: max(most, len(self._keys))]
        self._seen, self._keys = [_joined(both, kept)], keys[kept]

    @property
    def seen(self) -> Seen:
        return self._seen[0]


def _joined(parts: list[Seen], rows: np.ndarray) -> Seen:
    def column(*versions: UserColumn) -> UserColumn:
        return replace(versions[0], values=np.concatenate([x.values for x in versions])[rows])

    features = [part.features for part in parts if part.features is not None]
    return Seen(
        list(map(column, *(part.columns for part in parts))),
        column(*(part.answers for part in parts)),
        np.concatenate(features)[rows] if len(features) == len(parts) else None,
        all(part.is_uniform for part in parts),
    )


def some_rows(inputs: Inputs) -> np.ndarray:
    """As many as a comparison needs."""
    return sample_rows(len(inputs), most_rows(inputs) if len(inputs.shape) == 2 else 1000)


def columns_of(model: Model, inputs: Inputs) -> list[UserColumn]:
    if isinstance(model.scaler, TfIdf):  # A word's count is no measurement.
        return []
    found = model.preprocessor.user_columns(inputs)
    return found if len(found) <= _MOST_COLUMNS else []


def look(model: Model, inputs: Inputs, found: Prediction) -> Seen:
    """`found` is the model's prediction for these inputs."""
    columns, outputs = columns_of(model, inputs), found.probabilities
    answers = UserColumn("answer", outputs[:, 0])
    if not model.output.is_number:
        answers = UserColumn("answer", decide(outputs, model.point), list(map(str, model.classes)))
    says_all = bool(columns) and all(column.inputs for column in columns)
    is_uniform = bool(np.all(found.features == found.features[0]))
    return Seen(columns, answers, None if says_all else found.features, is_uniform)


def profile_of(model: Model, inputs: Inputs, embedded: Inputs) -> Profile:
    """`embedded` is what `model.embed` makes of the inputs."""
    rows = some_rows(inputs)
    embedded = select(embedded, rows)
    seen = look(model, select(inputs, rows), model.predict_embedded(embedded))
    weights = importances(model, embedded, seen.columns)
    features = seen.features
    return Profile(
        len(rows),
        tuple(map(column_profile, seen.columns, weights.tolist())),
        column_profile(seen.answers, 1.0),
        () if features is None else tuple(float(f"{x:.4g}") for x in features.mean(0)),
        0.0 if features is None else float(features.var(0).sum()),
    )


def column_profile(column: UserColumn, importance: float) -> ColumnProfile:
    values = present(column)
    gaps = 1 - len(values) / len(column.values)
    if column.categories:
        shares = tuple(category_shares(column).round(4).tolist())
        return ColumnProfile(column.name, importance, gaps, categories=shares)
    sizes = Histogram.fit(sizes_of(values))
    return ColumnProfile(column.name, importance, gaps, Histogram.fit(values), sizes)


def present(column: UserColumn) -> np.ndarray:
    return np.asarray(column.values[np.isfinite(column.values)])


def sizes_of(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.log10(np.abs(values[values != 0].astype(float))))


def category_shares(column: UserColumn) -> np.ndarray:
    counts = np.bincount(present(column).astype(int), minlength=len(column.categories))
    return np.asarray(counts / len(column.values))


def importances(model: Model, embedded: Inputs, columns: list[UserColumn]) -> np.ndarray:
    """How far the outputs move when each column is shuffled among the rows, as shares of 1.

    A text or a signal's channel cannot be shuffled by itself, and gets the mean of the others.
    """
    places = [column.inputs for column in columns if column.inputs]
    if not places or not model.takes_vectors:
        return np.full(len(columns), 1 / max(len(columns), 1))
    count = int(np.clip(_MOST_SHUFFLED // (len(places) * embedded.shape[1]), 24, 256))
    rows = np.random.default_rng(0).permutation(len(embedded))
    x, others = (take(embedded, np.resize(order, count)) for order in (rows, rows[::-1]))
    versions = np.repeat(x[None], len(places) + 1, 0)
    for version, place in zip(versions[1:], places, strict=True):
        version[:, place] = others[:, place]
    outputs = model.predict_embedded(versions.reshape(-1, x.shape[1])).probabilities
    output = model.output
    # Square roots, or the few examples of which a model is unsure would decide everything.
    outputs = output.quantity.encode(outputs) if isinstance(output, Number) else np.sqrt(outputs)
    outputs = outputs.reshape(len(versions), count, -1).astype(float)
    moves = np.square(outputs[1:] - outputs[0]).mean((1, 2)) + 1e-12
    found = np.full(len(columns), moves.mean())
    found[[bool(column.inputs) for column in columns]] = moves
    return np.asarray(found / found.sum())
