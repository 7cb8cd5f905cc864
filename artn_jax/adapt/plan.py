"""Looks at a user's domains, and chooses the rows, the network and the settings for them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import flax.linen as nn
import jax
import numpy as np

from artn_jax import tuned
from artn_jax.adapt import audit
from artn_jax.adapt.committee.problem import Kind
from artn_jax.adapt.held_out import Dependence, copies, describe, split, validation_sides
from artn_jax.adapt.hints import Hints, Shares, make_hints
from artn_jax.adapt.regression.inputs import for_a_number
from artn_jax.adapt.request import Options
from artn_jax.adapt.rules import RULES, Rules
from artn_jax.adapt.scoring import Target, split_target
from artn_jax.adapt.source import Data, Source, kind_of_vectors, saved_source
from artn_jax.adapt.update import with_labelled
from artn_jax.analysis.observe import probabilities_of
from artn_jax.analysis.records import SOURCE_ONLY
from artn_jax.analysis.scores import class_shares
from artn_jax.data.modalities import content_order, find_modality, signal, table
from artn_jax.data.modalities.modality import Fitted, Modality, Request
from artn_jax.data.preprocessor import Preprocessor
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.domains import Domains, label_domains
from artn_jax.data.representations import MOST_ROWS, rows_are_recordings
from artn_jax.data.rows import Inputs, SparseRows, select
from artn_jax.data.scalers import Scaler, Softened, Standardizer
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError, check_choice
from artn_jax.inference.model import Model
from artn_jax.methods.method import Method
from artn_jax.methods.table import METHODS
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.network import is_embedded
from artn_jax.runs import idle_keys
from artn_jax.runs.preparation import Prepared
from artn_jax.runs.recipes import for_own_module
from artn_jax.runs.settings import Keys, Settings, as_preset, checked_keys, update, with_batch_for

AUTO, SHOT = "auto", "shot"
SELF_TRAINING = "joint_plus"  # What `auto` stands for where the committee has no vectors to use.

_SMALL_TABLE = 10_000  # Rows.
_WIDEST_ENSEMBLE = 2500  # Columns. Six networks on more would take minutes.
_PASSES = 10  # Over a large table.
_MOST_STEPS = 20_000
_MOST_VALUES = 2_000_000_000  # That training reads in all. This limits the steps on wide tables.
_IMBALANCE = 4  # The commonest class's examples for each one of the rarest, that is warned of.
_FIXED_KEYS = (
    *("model.", "data.normalize", "data.tokens"),
    *("data.size", "data.crop", "data.keep_aspect", "data.channels"),
)
_NO_SUMMARIES = (
    "The saved model holds no summaries of its source, so they were guessed from the target. "
    "Adapting can then correct less, and the estimated accuracy may be too high. A few labels help."
)


@dataclass(frozen=True)
class OwnParts:
    """What only a caller in Python can give."""

    method: Method | None = None  # In place of the one that the keys name.
    extractor: nn.Module | None = None
    sample_weight: np.ndarray | None = None  # Of each source row.
    classes: tuple[str, ...] | None = None  # Taken as they are, even if two are spelled alike.


@dataclass(frozen=True)
class Plan:
    """What `adapt` trains, and on what. It holds neither the target's file nor its labels."""

    settings: Settings
    task: Task  # Its inputs are not scaled yet.
    source: Source
    scaler: Scaler | None  # Fitted to the source, for inputs that are vectors.
    vectors: Kind | None  # None if the network is trained end to end.
    numeric: np.ndarray | None  # Which measurements are numbers. The rest mark categories.
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    inputs: Inputs  # The task's target as a model takes it, which is before any embedding.
    own: OwnParts = OwnParts()  # noqa: RUF009
    rules: Rules = RULES
    as_in_format_2: bool = False  # Whether this goes on with a run folder of format 1 or 2.

    @property
    def adapts(self) -> bool:
        return self.own.method is not None or self.settings.method != SOURCE_ONLY

    @property
    def source_prior(self) -> np.ndarray:
        return class_shares(self.source.labels, len(self.task.classes))

    def prepare(self) -> Data:
        data = self.source.prepare(self.settings, self.task, self.scaler)
        return data._replace(prepared=self.with_data_digest(data.prepared))

    def with_data_digest(self, prepared: Prepared) -> Prepared:
        """Digests the unscaled data, because processors round scaled values differently."""
        if self.as_in_format_2:  # Such a folder holds a digest of the scaled values.
            return prepared
        return replace(prepared, digest=self.source.data_digest(self.task))

    def column_names(self, width: int) -> list[str]:
        """Of the vectors that the scaler takes."""
        return self.task.preprocessor.vector_names() or [f"column {i}" for i in range(width)]

    def hints(
        self,
        labels: Mapping[int, str] | None = None,
        target_shares: Shares | None = None,
        unknown: bool = False,
    ) -> Hints:
        """`labels` are target labels that training may use, by the task's target rows."""
        classes, rows = self.task.classes, len(self.task.target)
        unknown = unknown or self.source.labels_unknown
        hints = make_hints(classes, self.source_prior, rows, labels or {}, target_shares, unknown)
        return replace(hints, point=self.source.point)


def make_plan(
    sources: Sequence[Collection],
    target: Collection,
    options: Options,
    stored: Keys | None = None,
    own: OwnParts = OwnParts(),  # noqa: B008
) -> tuple[Plan, Target]:
    """What to train, and apart from it the target with the labels that score it.

    The keys in `options` win over those `stored` by an earlier start, and both over a choice.
    """
    keys = _asked_keys(options)
    asked = (stored or {}) | keys
    domains = label_domains(sources, target, own.classes)
    labels, modality = domains.labels, _modality(domains.source, own.extractor is not None)
    unlabelled, scored = split_target(domains.target)
    order = modality.content_order(unlabelled)

    method = asked.get("method", AUTO)
    check_choice("method", method, METHODS)
    is_number = domains.values is not None
    like = SELF_TRAINING if method == AUTO else method
    dependence = Dependence(domains.groups, domains.times, domains.spans)
    is_ordered = dependence.is_known
    if not is_ordered and not domains.source.reading.as_in_format_2:
        dependence = Dependence(groups=copies(domains.source, modality))
    trained, held_out = split(labels, modality.content_order(domains.source), dependence)
    split_notes, split_warnings = (
        describe(trained, held_out, dependence) if is_ordered else ([], [])
    )
    notes = [*domains.notes, *split_notes]
    if (
        modality is table.MODALITY
        and own.extractor is None
        and _holds_recordings(domains, trained, asked)
    ):
        modality = signal.MODALITY
        asked = {"model.backbone": "spectra"} | asked | {"data.time_axis": 1}
        notes.append(
            "The rows' spectra do far better than their values on held-out source rows, so each "
            "row is taken for a recording. To read a table instead, add --kind table."
        )
    request = Request(
        domains.source, unlabelled, trained, labels[trained], domains.label_name, like, asked
    )
    fitted = modality.fit(request)
    if own.method or own.extractor:  # A user's own parts were written for the plain network.
        fitted = replace(fitted, keys=fitted.keys | {"model.ensemble": False})
    if is_number:
        fitted = for_a_number(fitted, trained)
    settings = _settings(fitted, method, keys, stored, len(trained), is_number)
    if own.extractor is not None:
        settings = for_own_module(settings)
    scaler = fitted.scaler
    if (settings.method == AUTO or settings.model.ensemble) and type(scaler) is Standardizer:
        scaler = Softened(scaler.mean, scaler.gain)

    given = domains.weights if own.sample_weight is None else own.sample_weight
    given = None if given is None else given[trained]
    weights = source_weights(labels[trained], given, settings.data.balance)
    y = labels if domains.values is None else domains.values
    task = Task(
        Examples(select(fitted.source, trained), y[trained], weights),
        select(fitted.target, order),
        Examples(select(fitted.source, held_out), y[held_out]) if len(held_out) else None,
        classes=() if is_number else domains.classes,
        preprocessor=fitted.preprocessor,
        regression=is_number,
    )
    source = Source(
        names=tuple(str(source.path) for source in sources),
        labels=labels[trained],
        origins=domains.origins[trained],
        held_out_origins=domains.origins[held_out],
        sides=validation_sides(labels, trained, dependence),
    )
    warnings = [*domains.warnings, *fitted.warnings, *split_warnings, *imbalance_warnings(task)]
    paths = str(domains.source.path), str(target.path)
    warnings += audit.warnings(fitted, labels, paths, is_ordered)
    warnings += idle_keys.warnings_for(settings, task.input_shape, own.method)
    kind = cast(Kind | None, fitted.vectors)
    plan = Plan(
        settings,
        task,
        source,
        scaler,
        kind,
        fitted.numeric,
        (*notes, *fitted.notes),
        tuple(warnings),
        task.target,
        own,
        as_in_format_2=domains.source.reading.as_in_format_2,
    )
    return plan, Target(unlabelled, order, task.target, scored)


def plan_from_model(
    model: Model,
    name: str,
    target: Collection,
    options: Options,
    stored: Keys | None = None,
    labelled: Sequence[Collection] = (),
) -> tuple[Plan, Target]:
    """`make_plan` for a saved model, which came from `name`.

    The `target`, and any newly `labelled` files, were read as the model takes them.
    """
    keys = _asked_keys(options)
    if fixed := [key for key in keys if key.startswith(_FIXED_KEYS)]:
        raise ArtnError(f"A saved model keeps its network and its inputs. Remove {fixed[0]}.")
    method = ((stored or {}) | keys).get("method", AUTO)
    check_choice("method", method, METHODS)
    if not model.takes_vectors and method not in (AUTO, SHOT):
        raise ArtnError(f"{name} learned from raw inputs, which only shot adapts. Remove --method.")
    if labelled and (method != AUTO or not model.takes_vectors):
        raise ArtnError(
            f"Only the method auto can add labelled files to a model, and only to one on a table "
            f"or a frozen backbone. Remove {labelled[0].path}, or give its labels with --labels."
        )
    unlabelled, scored = split_target(target)
    order = content_order(unlabelled)
    inputs = select(model.preprocessor.inputs(unlabelled), order)
    inputs = model.preprocessor.check(inputs, model.input_shape)
    embedded = model.embed(inputs)

    source = saved_source(model, name, inputs, embedded)
    held_out = None
    new_warnings: list[str] = []
    if labelled:
        source, held_out, new_warnings = with_labelled(source, labelled)
    examples, (kind, numeric) = source.synthetic, kind_of_vectors(model, embedded)
    if not model.takes_vectors:  # SHOT learns nothing from a source, but the loop feeds it one.
        examples = Examples(embedded, probabilities_of(source.model.run, embedded).argmax(1))
        method = SHOT
    vectors = kind if model.takes_vectors else None
    scaler = None if is_embedded(model.architecture) else model.scaler
    tuned_keys = _keys_of_model(model, kind, method)
    fitted = Fitted(
        model.preprocessor, examples.inputs, embedded, tuned_keys, (), (), scaler, vectors
    )
    settings = _settings(fitted, method, keys, stored, len(examples))
    examples = replace(
        examples, weights=source_weights(examples.labels, None, settings.data.balance)
    )
    task = Task(examples, embedded, held_out, None, source.model.classes, model.preprocessor)
    warnings = new_warnings + idle_keys.warnings_for(settings, model.input_shape, None)
    warnings += audit.target_warnings(str(target.path), inputs, model.preprocessor.kind)
    warnings += [_NO_SUMMARIES] if source.is_guessed else []
    note = (
        f"Read {len(target):,} examples from {target.path}. The model in {name} has "
        f"{len(model.classes):,} classes. Here it is called the source-only model."
    )
    if labelled:
        note += f" First it learns from {sum(map(len, labelled)):,} newly labelled examples."
    plan = Plan(settings, task, source, scaler, vectors, numeric, (note,), tuple(warnings), inputs)
    plan = replace(plan, as_in_format_2=target.reading.as_in_format_2)
    return plan, Target(unlabelled, order, inputs, scored)


def source_weights(
    labels: np.ndarray, given: np.ndarray | None, balanced: bool
) -> np.ndarray | None:
    """Weights with a mean of 1, or None if all rows count alike."""
    if given is None and not balanced:
        return None
    weights = np.ones(len(labels)) if given is None else given.astype(float)
    if balanced:
        totals = np.bincount(labels, weights)
        weights = weights / np.where(totals > 0, totals, 1)[labels]
    return np.asarray(weights / weights.mean(), np.float32)


def imbalance_warnings(task: Task) -> list[str]:
    if task.source.weights is not None or task.quantity:
        return []
    classes = task.classes
    labels = np.concatenate([part.labels for part in (task.source, task.source_test) if part])
    shares = class_shares(labels, len(classes))
    common, rare = shares.argmax(), shares.argmin()
    if shares[common] < _IMBALANCE * shares[rare]:
        return []
    return [
        f"The source's classes are imbalanced: '{classes[common]}' is {shares[common]:.1%} of it, "
        f"and '{classes[rare]}' {shares[rare]:.1%}. Accuracy can be high while a rare class is "
        "missed, so look at each class's recall. To make all classes count alike, add "
        "`--class-weight balanced`, with a new --workdir."
    ]


def _asked_keys(options: Options) -> Keys:
    keys = checked_keys(options.keys)
    if options.class_weight == "balanced":
        keys["data.balance"] = True
    return keys


def _settings(
    fitted: Fitted, method: str, keys: Keys, stored: Keys | None, rows: int, is_number: bool = False
) -> Settings:
    """`keys` are the user's, and `rows` is the size of the source."""
    defaults = _defaults(fitted, method, (stored or {}) | keys, rows, is_number)
    defaults = with_batch_for(defaults, jax.device_count())
    chosen = {"method": defaults.method, "data.benchmark": "own"}
    keys = keys | {key: value for key, value in chosen.items() if key in keys}
    return as_preset(update(defaults, stored or {}), "adapt").with_keys(keys)


def _defaults(fitted: Fitted, method: str, asked: Keys, rows: int, is_number: bool) -> Settings:
    chosen: Keys = fitted.keys | {"evaluations": 6, "data.benchmark": "own"}
    if fitted.vectors is None:
        self_trains = method == AUTO and not is_number
        return update(Settings(method=SELF_TRAINING if self_trains else method), chosen)
    if method == AUTO:
        chosen = tuned.for_distillation(chosen)
    width = fitted.source.shape[1] if fitted.scaler else 1
    if method in (AUTO, SOURCE_ONLY) and fitted.vectors == "measurements":
        fixed = {key: value for key, value in chosen.items() if key.startswith("model.")}
        if fixed.get("model.ensemble", width <= _WIDEST_ENSEMBLE):
            chosen |= tuned.TABLE_ENSEMBLE | fixed
        elif method == AUTO and rows <= _SMALL_TABLE and not is_number:
            chosen |= tuned.SMALL_TABLES
    batch = max((chosen | asked)["batch_size"], 1)
    most = min(_MOST_STEPS, _MOST_VALUES // (batch * width))
    chosen["steps"] = max(chosen["steps"], min(_PASSES * rows // batch, most))
    if isinstance(fitted.source, SparseRows):
        chosen["steps_per_call"] = 1  # Each batch is made dense, so several would fill the memory.
    return update(Settings(method=method), chosen)


def _keys_of_model(model: Model, kind: Kind, method: str) -> Keys:
    architecture = dataclasses.asdict(model.architecture)
    keys: Keys = {f"model.{name}": value for name, value in architecture.items()}
    keys["data.normalize"] = model.preprocessing["normalize"]
    is_pretrained = bool(BACKBONES[model.architecture.backbone].weights)
    if is_pretrained:
        keys["model.weights"] = "random"  # The saved weights replace them, so nothing is fetched.
    if method == SHOT:
        keys["objective.pretrain"] = 0.0
    if not model.takes_vectors:
        return (tuned.SHOT_FINE_TUNING if is_pretrained else tuned.SHOT) | keys
    if method == SHOT:
        return tuned.SHOT_ON_VECTORS | keys
    like = SELF_TRAINING if method == AUTO else method
    by_kind = {
        "measurements": tuned.TABLES,
        "embeddings": tuned.head_keys(like),
        "counts": tuned.COUNTS_PLUS if like == SELF_TRAINING else tuned.COUNTS,
    }
    return by_kind[kind] | keys


def _modality(source: Collection, has_own_module: bool) -> Modality:
    """A user's module takes a table as our own network does, and other arrays as they are."""
    if has_own_module and source.kind == "arrays":
        return Modality("arrays", lambda _: True, _as_they_are, (Preprocessor,))
    modality = find_modality(source)
    if has_own_module and modality is not table.MODALITY:
        raise ArtnError(f"extractor= takes tables and arrays, not {modality.name}. Remove it.")
    return modality


def _holds_recordings(domains: Domains, trained: np.ndarray, asked: Keys) -> bool:
    """For a matrix without column names, of which the user has not said what it is."""
    source, rows = domains.source, trained[:MOST_ROWS]
    if source.reading.kind or source.column_names or not isinstance(source.content, np.ndarray):
        return False
    if "model.backbone" in asked:
        return BACKBONES[asked["model.backbone"]].takes == "signals"
    return rows_are_recordings(source.content[rows], domains.labels[rows])


def _as_they_are(request: Request) -> Fitted:
    preprocessor = Preprocessor(label=request.label_name)
    source, target = (preprocessor.inputs(one) for one in (request.source, request.target))
    note = f"Arrays of shape {source.shape[1:]} go to your module as they are."
    return Fitted(preprocessor, source, target, tuned.OWN_MODULE, (note,))
