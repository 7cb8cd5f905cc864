"""Looks at a user's domains, and chooses a network, preprocessing and settings for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import flax.linen as nn
import jax
import numpy as np

from artn_jax import tuned
from artn_jax.adapt import source_rows
from artn_jax.adapt.hints import Hints, Shares, make_hints
from artn_jax.adapt.options import Options
from artn_jax.analysis.scores import class_shares
from artn_jax.data.modalities import find_modality, table
from artn_jax.data.modalities.modality import Fitted, Modality, Request
from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.domains import label_domains
from artn_jax.data.rows import Inputs, SparseRows, select
from artn_jax.data.scalers import Scaler, Softened, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError, check_choice
from artn_jax.inference.model import Model
from artn_jax.methods.method import Method
from artn_jax.methods.table import METHODS
from artn_jax.runs import idle_keys
from artn_jax.runs.recipes import for_own_module
from artn_jax.runs.settings import Keys, Settings, as_preset, checked_keys, update, with_batch_for

AUTO = "auto"
SELF_TRAINING = "joint_plus"  # What `auto` stands for where the committee has no vectors to use.

_SMALL_TABLE = 10_000  # Rows.
_PASSES = 10  # Over a large table.
_MOST_STEPS = 20_000
_MOST_VALUES = 2_000_000_000  # That training reads in all. This limits the steps on wide tables.


@dataclass(frozen=True)
class OwnParts:
    """What only a caller in Python can give."""

    method: Method | None = None  # In place of the one that the keys name.
    extractor: nn.Module | None = None
    sample_weight: np.ndarray | None = None  # Of each source row.
    classes: tuple[str, ...] | None = None  # Taken as they are, even if two are spelled alike.


@dataclass(frozen=True)
class SavedSource:
    """A saved model in the place of source data."""

    model: Model
    made_up: Examples  # Drawn from its summaries: vectors, or the features of a whole network.
    accuracy: float | None  # The model's own, before this shift.
    labels_unknown: bool
    digest: str  # Of its weights and the target.


@dataclass(frozen=True)
class Plan:
    """What `adapt` trains, and on what."""

    settings: Settings
    task: Task  # Its inputs are not scaled yet. With a saved model, they are embedded already.
    scaler: Scaler | None  # Fitted to the source, for inputs that are vectors.
    vectors: str | None  # As in `Fitted`, like `numeric`.
    numeric: np.ndarray | None
    source_names: tuple[str, ...]
    origins: np.ndarray  # Which source each of the task's source rows is from.
    held_out_origins: np.ndarray
    target: Collection  # As it was read. Its labels are for the final report alone.
    target_inputs: Inputs  # As a model takes them, in the task's order.
    target_order: np.ndarray  # For each of the task's target rows, its place among the user's.
    target_labels: np.ndarray  # By the task's target rows; -1 where unknown. They only score.
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    own: OwnParts
    saved: SavedSource | None = None

    @property
    def source_labels(self) -> np.ndarray:
        return (self.saved.made_up if self.saved else self.task.source).labels

    @property
    def source_shares(self) -> np.ndarray:
        return class_shares(self.source_labels, len(self.task.classes))

    def hints(
        self,
        labels: Mapping[int, str] | None = None,
        target_shares: Shares | None = None,
        unknown: bool = False,
    ) -> Hints:
        """`labels` are target labels that training may use, by the task's target rows."""
        classes, rows = self.task.classes, len(self.task.target)
        unknown = unknown or bool(self.saved and self.saved.labels_unknown)
        return make_hints(classes, self.source_shares, rows, labels or {}, target_shares, unknown)


def make_plan(
    sources: Sequence[Collection],
    target: Collection,
    options: Options,
    stored: Keys | None = None,
    own: OwnParts = OwnParts(),  # noqa: B008
) -> Plan:
    """The keys in `options` win over those `stored` by an earlier start, and both over a choice."""
    keys = asked_keys(options)
    asked = (stored or {}) | keys
    domains = label_domains(sources, target, own.classes)
    labels, modality = domains.labels, _modality(domains.source, own.extractor is not None)
    trained, held_out = source_rows.split(labels, modality.content_order(domains.source))
    order = modality.content_order(domains.target)

    method = asked.get("method", AUTO)
    check_choice("method", method, METHODS)
    like = SELF_TRAINING if method == AUTO else method
    request = Request(domains.source, domains.target, trained, domains.label_name, like, asked)
    fitted = modality.fit(request)
    settings = choose_settings(fitted, method, keys, stored, len(trained))
    if own.extractor is not None:
        settings = for_own_module(settings)

    given = None if own.sample_weight is None else own.sample_weight[trained]
    weights = source_rows.source_weights(labels[trained], given, settings.data.balance)
    task = Task(
        Examples(select(fitted.source, trained), labels[trained], weights),
        select(fitted.target, order),
        Examples(select(fitted.source, held_out), labels[held_out]) if len(held_out) else None,
        classes=domains.classes,
        preprocessor=fitted.preprocessor,
    )
    warnings = [*domains.warnings, *fitted.warnings]
    warnings += idle_keys.warnings_for(settings, task.input_shape, own.method)
    return Plan(
        settings=settings,
        task=task,
        scaler=_scaler(fitted, settings),
        vectors=fitted.vectors,
        numeric=fitted.numeric,
        source_names=tuple(str(source.path) for source in sources),
        origins=domains.origins[trained],
        held_out_origins=domains.origins[held_out],
        target=domains.target,
        target_inputs=task.target,
        target_order=order,
        target_labels=domains.target_labels[order],
        notes=(*domains.notes, *fitted.notes),
        warnings=tuple(warnings),
        own=own,
    )


def asked_keys(options: Options) -> Keys:
    keys = checked_keys(options.keys)
    if options.class_weight == "balanced":
        keys["data.balance"] = True
    return keys


def choose_settings(
    fitted: Fitted, method: str, keys: Keys, stored: Keys | None, rows: int
) -> Settings:
    """`keys` are the user's, and `rows` is the size of the source."""
    check_choice("method", method, METHODS)
    defaults = _defaults(fitted, method, (stored or {}) | keys, rows)
    defaults = with_batch_for(defaults, jax.device_count())
    chosen = {"method": defaults.method, "data.benchmark": "own"}
    keys = keys | {key: value for key, value in chosen.items() if key in keys}
    return as_preset(update(defaults, stored or {}), "adapt").with_keys(keys)


def _defaults(fitted: Fitted, method: str, asked: Keys, rows: int) -> Settings:
    chosen: Keys = fitted.keys | {"evaluations": 6, "data.benchmark": "own"}
    if fitted.vectors is None:
        return update(Settings(method=SELF_TRAINING if method == AUTO else method), chosen)
    if method == AUTO:
        chosen = tuned.for_distillation(chosen)
        if fitted.vectors == "measurements" and rows <= _SMALL_TABLE:
            chosen |= tuned.SMALL_TABLES
    batch = max((chosen | asked)["batch_size"], 1)
    width = fitted.source.shape[1] if fitted.scaler else 1
    most = min(_MOST_STEPS, _MOST_VALUES // (batch * width))
    chosen["steps"] = max(chosen["steps"], min(_PASSES * rows // batch, most))
    if isinstance(fitted.source, SparseRows):
        chosen["steps_per_call"] = 1  # Each batch is made dense, so several would fill the memory.
    return update(Settings(method=method), chosen)


def _scaler(fitted: Fitted, settings: Settings) -> Scaler | None:
    if settings.method == AUTO and type(fitted.scaler) is Standardizer:
        return Softened(fitted.scaler.mean, fitted.scaler.gain)
    return fitted.scaler


def _modality(source: Collection, has_own_module: bool) -> Modality:
    """A user's module takes a table as our own network does, and other arrays as they are."""
    if has_own_module and source.kind == "arrays":
        return Modality("arrays", lambda _: True, _as_they_are, (Preprocessor,))
    modality = find_modality(source)
    if has_own_module and modality is not table.MODALITY:
        raise ArtnError(f"extractor= takes tables and arrays, not {modality.name}. Remove it.")
    return modality


def _as_they_are(request: Request) -> Fitted:
    preprocessor = Preprocessor(label=request.label_name)
    source, target = (preprocessor.inputs(one) for one in (request.source, request.target))
    note = f"Arrays of shape {source.shape[1:]} go to your module as they are."
    return Fitted(preprocessor, source, target, tuned.OWN_MODULE, (note,))
