"""A labelled source, or a saved model in its place.

A saved model holds summaries of its classes. Synthetic rows are drawn from them, and all else goes
on as with real ones.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import jax
import numpy as np
from scipy import sparse

from artn_jax import files
from artn_jax.adapt.committee.problem import Kind, Matrix, Problem, dense, some_of_each_class
from artn_jax.adapt.networks import Trained, runner
from artn_jax.adapt.shift import match_moments
from artn_jax.analysis.observe import (
    Observation,
    features_of,
    observe_with,
    probabilities_of,
    runner_of,
)
from artn_jax.analysis.records import SOURCE_ONLY
from artn_jax.data.rows import (
    Inputs,
    SparseRows,
    as_matrix,
    content_of,
    most_rows,
    sample_rows,
    select,
    take,
)
from artn_jax.data.scalers import Centring, Scaler, Standardizer, TfIdf, moments
from artn_jax.data.task import Examples, Task
from artn_jax.inference.embedder import trunk_of
from artn_jax.inference.model import Model
from artn_jax.inference.outputs import OperatingPoint
from artn_jax.inference.profile import Profile
from artn_jax.inference.summaries import Gaussians, Summaries, WordRates
from artn_jax.models.network import is_embedded
from artn_jax.runs import run
from artn_jax.runs.preparation import digest_of
from artn_jax.runs.settings import Settings
from artn_jax.training.frozen import scale_task

_FEWEST_ROWS = 20  # Drawn for a class, however rare it is.


class Data(NamedTuple):
    """The examples, after any frozen backbone."""

    raw: Task  # What a scaler takes. For a network trained end to end, the inputs themselves.
    scaler: Scaler | None
    prepared: run.Prepared  # `raw`, scaled as the source needs.


@dataclass(frozen=True, kw_only=True)
class Source:
    """One or several labelled sources. Their examples are in the task."""

    names: tuple[str, ...]
    labels: np.ndarray  # Of the rows that the committee learns from.
    origins: np.ndarray  # Which source each of those rows is from.
    held_out_origins: np.ndarray
    sides: np.ndarray | None = None  # As in `Problem`.
    is_guessed: bool = False  # Its rows were made from the target, so they can vouch for nothing.
    labels_unknown: bool = False  # A saved model has the label `unknown`, which must stay.
    point: OperatingPoint | None = None  # So must its operating point.
    profile: Profile | None = None  # Of the data that it was last adapted to.
    is_synthetic: ClassVar[bool] = False

    def prepare(self, settings: Settings, task: Task, scaler: Scaler | None) -> Data:
        prepared = run.prepare(settings, scale_task(task, scaler))
        return Data(prepared.features or task, prepared.task.scaler, prepared)

    def data_digest(self, task: Task) -> str:
        return digest_of(task)

    def observe(self, done: run.Run, target: Inputs) -> Observation:
        on_source, name, task = runner_of(done, "source"), done.results["method"], done.task
        return observe_with(
            on_source, runner(done.model), name, task.source, task.source_test, target
        )

    def vectors(self, raw: Task, baseline: Model) -> tuple[Matrix, np.ndarray | None]:
        """The rows that the committee learns from, and their weights."""
        return as_vectors(raw.source.inputs, baseline), raw.source.weights

    def accuracy(self, baseline: Trained) -> float | None:
        """The source-only model's, on examples like the source's."""
        held_out = baseline.seen.facts.source
        return held_out.accuracy if held_out else None

    @property
    def most_kappa(self) -> float:
        """As in `Problem`."""
        return 1.0

    def summaries(self, problem: Problem, baseline: Trained) -> Summaries | None:
        """What the source-only model is saved with."""
        used = problem.weights > 0
        x, labels = problem.source[used], problem.labels[used]
        found = summarize(x, labels, problem.class_count, problem.kind, problem.numeric)
        return with_accuracy(found, self.accuracy(baseline))


@dataclass(frozen=True, kw_only=True)
class SavedSource(Source):
    """A saved model. The task's inputs have been through its frozen backbone already."""

    model: Model
    # Vectors or, for a network trained end to end, its features. Those whose origin is not 0 are
    # real, from newly labelled files.
    synthetic: Examples
    digest: str  # Of its weights and the target.
    is_synthetic: ClassVar[bool] = True

    def prepare(self, settings: Settings, task: Task, scaler: Scaler | None) -> Data:
        model = self.model
        prepared = run.Prepared(
            scale_task(task, model.scaler),
            model.input_shape,
            trunk_of(model.variables) if is_embedded(model.architecture) else {},
            self.digest,
            start=model.variables if settings.method == "shot" else None,
        )
        return Data(task, model.scaler, prepared)

    def data_digest(self, task: Task) -> str:
        return self.digest

    def as_it_is(self, model: Model, target: Inputs, held_out: Examples | None) -> Trained:
        """The saved model, or an update of it, in the place of a source-only one."""
        seen = self._observe(model, SOURCE_ONLY, target, held_out)
        return Trained(model, {"method": SOURCE_ONLY}, seen)

    def observe(self, done: run.Run, target: Inputs) -> Observation:
        if self.model.takes_vectors:
            return super().observe(done, target)
        return self._observe(done.model, done.results["method"], target)

    def vectors(self, raw: Task, baseline: Model) -> tuple[Matrix, np.ndarray | None]:
        weights = raw.source.weights if self.model.takes_vectors else None
        return as_matrix(self.synthetic.inputs), weights

    def accuracy(self, baseline: Trained) -> float | None:
        if held_out := baseline.seen.facts.source:
            return held_out.accuracy
        summaries = self.model.summaries
        return float(summaries.accuracy) if summaries and summaries.accuracy >= 0 else None

    @property
    def most_kappa(self) -> float:
        if (summaries := self.model.summaries) is None:
            return 1.0
        if not np.isnan(summaries.kappa):
            return float(summaries.kappa)
        # Two neighbours agree about as often as two answers that are each right this often.
        chance = np.sum(np.square(summaries.counts / summaries.counts.sum()))
        skill = np.maximum(summaries.accuracy - chance, 0) / (1 - chance + 1e-9)
        return float(np.nan_to_num(skill**2, nan=1))

    def summaries(self, problem: Problem, baseline: Trained) -> Summaries | None:
        return super().summaries(problem, baseline) if self.origins.any() else self.model.summaries

    def _observe(
        self, model: Model, name: str, target: Inputs, held_out: Examples | None = None
    ) -> Observation:
        def as_features(rows: Inputs) -> tuple[np.ndarray, np.ndarray]:
            return np.asarray(as_matrix(rows)), np.empty(0)  # SHOT leaves them valid.

        on_source = runner(model) if model.takes_vectors else as_features
        return observe_with(on_source, runner(model), name, self.synthetic, held_out, target)


def saved_source(model: Model, name: str, inputs: Inputs, embedded: Inputs) -> SavedSource:
    """`inputs` is the target as the model takes it, and `embedded` as its scaler does."""
    plain = replace(model, classes=tuple(map(str, model.classes)), novelty=None, point=None)
    synthetic = _draw(
        model.summaries or _guessed(plain, embedded), isinstance(embedded, SparseRows)
    )
    weights = map(np.ascontiguousarray, jax.tree.leaves(model.variables))
    return SavedSource(
        names=(name,),
        labels=synthetic.labels,
        origins=np.zeros(len(synthetic), int),
        held_out_origins=np.zeros(0, int),
        is_guessed=model.summaries is None,
        labels_unknown=model.labels_unknown,
        point=model.point,
        profile=model.profile,
        model=plain,
        synthetic=synthetic,
        digest=files.digest([*weights, content_of(inputs)]),
    )


def as_vectors(inputs: Inputs, model: Model) -> Matrix:
    """A network that is trained end to end has no vectors, so its features stand in for them."""
    return as_matrix(inputs) if model.takes_vectors else features_of(model.run, inputs)


def kind_of_vectors(model: Model, embedded: Inputs) -> tuple[Kind, np.ndarray | None]:
    """What a saved model's summaries describe, and which of a table's columns are numbers."""
    scaler = model.scaler
    if isinstance(scaler, TfIdf):
        return "counts", None
    if not model.takes_vectors or not isinstance(scaler, Standardizer):
        return "embeddings", None
    x = take(embedded, sample_rows(len(embedded), most_rows(embedded)))
    is_flag = (np.isin(x, (0, 1)) | np.isnan(x)).all(0) & np.isin(scaler.gain, (0, 2))
    return "measurements", ~is_flag


def summarize(
    x: Matrix, labels: np.ndarray, classes: int, kind: Kind, numeric: np.ndarray | None
) -> Summaries:
    if kind == "counts":
        return WordRates.fit(x, labels, classes)
    rows = some_of_each_class(labels, np.ones(len(labels)), most_rows(x))
    numeric = numeric if kind == "measurements" else None
    found = Gaussians.fit(dense(x, rows), labels[rows], classes, numeric)
    return replace(found, counts=np.bincount(labels, minlength=classes))


def with_accuracy(summaries: Summaries, accuracy: float | None) -> Summaries:
    return replace(summaries, accuracy=np.array(np.nan if accuracy is None else accuracy, "f4"))


def with_kappa(summaries: Summaries | None, kappa: float) -> Summaries | None:
    return summaries and replace(summaries, kappa=np.array(kappa, "f4"))


def _guessed(model: Model, embedded: Inputs) -> Summaries:
    """The scaler knows where the source lay. The target is moved there, and the model labels it."""
    some = select(embedded, sample_rows(len(embedded), most_rows(embedded)))
    scaler, (kind, numeric) = model.scaler, kind_of_vectors(model, embedded)
    if not model.takes_vectors:
        labels = probabilities_of(model.run, some).argmax(1)
        return summarize(features_of(model.run, some), labels, len(model.classes), kind, numeric)
    x = take(some, np.arange(len(some))).astype(np.float32)
    have = moments(x)
    if isinstance(scaler, Centring):
        x = (x - have[0] + scaler.centre).astype(np.float32)
    elif isinstance(scaler, Standardizer) and numeric is not None:
        columns = numeric & (scaler.gain > 0) & (have[1] > 0)
        x = match_moments(have, (scaler.mean, 1 / np.where(columns, scaler.gain, 1)), columns)(x)
    labels = model.predict_embedded(x).probabilities.argmax(1)
    return summarize(x, labels, len(model.classes), kind, numeric)


def _draw(summaries: Summaries, as_sparse_rows: bool) -> Examples:
    counts, rng = summaries.counts, np.random.default_rng(0)
    most = most_rows(summaries.means)
    # A small source is drawn a few times over, so that chance adds little to its own noise.
    sizes = counts * min(3, most / counts.sum())
    fewest = np.clip(most // len(counts), 3, _FEWEST_ROWS)
    sizes = np.where(counts > 0, np.maximum(sizes, fewest), 0).astype(int)
    labels = rng.permutation(np.repeat(np.arange(len(counts)), sizes))
    x = summaries.sample(rng, labels)
    if as_sparse_rows:
        return Examples(SparseRows(sparse.csr_array(x)), labels)
    return Examples(x if isinstance(x, np.ndarray) else x.toarray(), labels)
