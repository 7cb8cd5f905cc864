"""The plan for adapting a saved model, whose source data is not at hand.

The model's summaries of its classes give a made-up source, and all else goes on as with a real one.
"""

import dataclasses
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from scipy import sparse

from artn_jax import files, tuned
from artn_jax.adapt import source_rows, summarizing
from artn_jax.adapt.committee.records import Kind
from artn_jax.adapt.options import Options
from artn_jax.adapt.plan import AUTO, OwnParts, Plan, SavedSource, asked_keys, choose_settings
from artn_jax.adapt.problem import most_rows
from artn_jax.analysis.observe import features_of, probabilities_of
from artn_jax.data.modalities import content_order
from artn_jax.data.modalities.modality import Fitted
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.labels import class_numbers
from artn_jax.data.rows import Inputs, SparseRows, sample_rows, select, take
from artn_jax.data.scalers import Centring, Standardizer, TfIdf, moments
from artn_jax.data.task import Examples, Task
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.summaries import Summaries
from artn_jax.models.backbones import BACKBONES
from artn_jax.models.network import is_embedded
from artn_jax.runs import idle_keys
from artn_jax.runs.settings import Keys

SHOT = "shot"
_FEWEST_ROWS = 20  # Made up for a class, however rare it is.
_FIXED_KEYS = ("model.", "data.normalize", "data.size", "data.crop", "data.channels")
_NO_SUMMARIES = (
    "The saved model holds no summaries of its source, so they were guessed from the target. "
    "Adapting can then correct less, and the estimated accuracy may be too high. A few labels help."
)


def holds_model(location: files.PathLike) -> bool:
    """Whether this is a run folder or a `model/` folder, finished or not."""
    folder = files.resolve(location)
    marks = ("model.json", "model/model.json", "metrics.jsonl", "source_only/metrics.jsonl")
    return folder.is_dir() and any((folder / mark).is_file() for mark in marks)


def make_plan(
    model: Model, name: str, target: Collection, options: Options, stored: Keys | None = None
) -> Plan:
    """`name` is where the model came from. `target` was read as that model takes it."""
    keys = asked_keys(options)
    if fixed := [key for key in keys if key.startswith(_FIXED_KEYS)]:
        raise ArtnError(f"A saved model keeps its network and its inputs. Remove {fixed[0]}.")
    method = ((stored or {}) | keys).get("method", AUTO)
    if not model.takes_vectors and method not in (AUTO, SHOT):
        raise ArtnError(f"{name} learned from raw inputs, which only shot adapts. Remove --method.")
    order = content_order(target)
    inputs = select(model.preprocessor.inputs(target), order)
    inputs = model.preprocessor.check(inputs, model.input_shape)
    embedded, classes = model.embed(inputs), tuple(map(str, model.classes))
    plain = replace(model, classes=classes, novelty=None)

    kind, numeric = _kind_of_vectors(plain, embedded)
    summaries = model.summaries or _guessed_summaries(plain, embedded, kind, numeric)
    made_up = _made_up_source(summaries, isinstance(embedded, SparseRows))
    source = made_up
    if not model.takes_vectors:  # SHOT learns nothing from a source, but the loop feeds it one.
        source = Examples(embedded, probabilities_of(plain.run, embedded).argmax(1))
        method = SHOT
    fitted = Fitted(
        model.preprocessor,
        source.inputs,
        embedded,
        _tuned_keys(model, kind, method),
        notes=(),
        scaler=None if is_embedded(model.architecture) else model.scaler,
        vectors=kind if model.takes_vectors else None,
    )
    settings = choose_settings(fitted, method, keys, stored, len(source))
    weights = source_rows.source_weights(source.labels, None, settings.data.balance)
    task = Task(replace(source, weights=weights), embedded, None, None, classes, model.preprocessor)
    warnings = idle_keys.warnings_for(settings, model.input_shape, None)
    if model.summaries is None:
        warnings.append(_NO_SUMMARIES)
    note = (
        f"Read {len(target):,} examples from {target.path}. The model in {name} has "
        f"{len(classes):,} classes. Here it is called the source-only model."
    )
    return Plan(
        settings=settings,
        task=task,
        scaler=fitted.scaler,
        vectors=fitted.vectors,
        numeric=numeric,
        source_names=(name,),
        origins=np.zeros(len(source), int),
        held_out_origins=np.zeros(0, int),
        target=target,
        target_inputs=inputs,
        target_order=order,
        target_labels=class_numbers(target.labels, classes)[0][order],
        notes=(note,),
        warnings=tuple(warnings),
        own=OwnParts(),
        saved=SavedSource(
            model=plain,
            made_up=made_up,
            accuracy=None if np.isnan(summaries.accuracy) else float(summaries.accuracy),
            labels_unknown=model.labels_unknown,
            digest=_digest(model, inputs),
        ),
    )


def check_folders(model: files.PathLike, workdir: files.PathLike) -> None:
    """A run writes over its own `model/`, which must not be the one that it starts from."""
    source, folder = (Path(path).expanduser().resolve() for path in (model, workdir))
    if folder == source or folder in source.parents and holds_model(folder):
        raise ArtnError(f"{workdir} holds the model to adapt. Choose another --workdir.")


def _kind_of_vectors(model: Model, embedded: Inputs) -> tuple[Kind, np.ndarray | None]:
    """What the summaries describe, and which of its columns are numbers."""
    scaler = model.scaler
    if isinstance(scaler, TfIdf):
        return "counts", None
    if not model.takes_vectors or not isinstance(scaler, Standardizer):
        return "embeddings", None
    x = take(embedded, sample_rows(len(embedded), most_rows(embedded)))
    is_flag = (np.isin(x, (0, 1)) | np.isnan(x)).all(0) & np.isin(scaler.gain, (0, 2))
    return "measurements", ~is_flag


def _guessed_summaries(
    model: Model, embedded: Inputs, kind: Kind, numeric: np.ndarray | None
) -> Summaries:
    """The scaler knows where the source lay. The target is moved there, and the model labels it."""
    some = select(embedded, sample_rows(len(embedded), most_rows(embedded)))
    scaler = model.scaler
    if not model.takes_vectors:
        labels = probabilities_of(model.run, some).argmax(1)
        x = features_of(model.run, some)
        return summarizing.summarize(x, labels, len(model.classes), kind, numeric)
    x = take(some, np.arange(len(some)))
    mean, deviation = moments(x)
    if isinstance(scaler, Centring):
        x = x - mean + scaler.centre
    elif isinstance(scaler, Standardizer) and numeric is not None:
        moves = numeric & (scaler.gain > 0) & (deviation > 0)
        x = np.where(
            moves, (x - mean) / np.where(moves, deviation * scaler.gain, 1) + scaler.mean, x
        )
    x = x.astype(np.float32)
    labels = model.predict_embedded(x).probabilities.argmax(1)
    return summarizing.summarize(x, labels, len(model.classes), kind, numeric)


def _made_up_source(summaries: Summaries, as_sparse_rows: bool) -> Examples:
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


def _tuned_keys(model: Model, kind: Kind, method: str) -> Keys:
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
    like = "joint_plus" if method == AUTO else method
    by_kind = {
        "measurements": tuned.TABLES,
        "embeddings": tuned.head_keys(like),
        "counts": tuned.COUNTS_PLUS if like == "joint_plus" else tuned.COUNTS,
    }
    return by_kind[kind] | keys


def _digest(model: Model, inputs: Inputs) -> str:
    target = np.ascontiguousarray(inputs) if isinstance(inputs, np.ndarray) else inputs.digest
    return files.digest([*map(np.ascontiguousarray, jax.tree.leaves(model.variables)), target])
