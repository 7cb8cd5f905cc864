"""Finds the strangers in a target, which are examples of no source class, and sets them aside."""

from dataclasses import dataclass, replace

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from artn_jax.adapt import novelty_fit
from artn_jax.adapt.calibration import LAST_LAYER
from artn_jax.adapt.committee import Problem
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.problem import bounded, dense, most_rows
from artn_jax.data.rows import sample_rows
from artn_jax.data.scalers import Scaler, TfIdf
from artn_jax.inference.model import Model
from artn_jax.inference.novelty import LIKELY_UNKNOWN, UNKNOWN, Novelty

_MANY = 0.1  # Of the target.
_NEVER = -1e4  # The logit of a class that a network was not trained on.


@dataclass(frozen=True)
class Screening:
    novelty: Novelty
    share: float  # Of the target, that are likely strangers.
    set_aside: np.ndarray  # True for the target rows that no model should learn from.
    is_frozen: bool  # Found in a frozen backbone's features, where the score is most reliable.


def screen(problem: Problem, scaler: Scaler | None, hints: Hints) -> Screening:
    """In a table, the problem's source should first be moved to where the target lies."""
    found = fit(problem, scaler, hints)
    # A frozen backbone's features keep a class together under a shift. In a table, or in a new
    # network's features, a group that lies apart is as likely to be a class that moved far.
    is_frozen = problem.kind == "embeddings" and problem.classify is not None
    is_clear = is_frozen and found.has_group and not found.class_is_missing
    count, size = problem.target.shape[0], most_rows(problem.target)
    set_aside = np.zeros(count, bool)

    def are_strangers(rows: np.ndarray) -> np.ndarray:
        return np.asarray(found.novelty.score(dense(problem.target, rows)) > LIKELY_UNKNOWN)

    if hints.unknown or is_clear:
        blocks = np.array_split(np.arange(count), count // size + 1)
        set_aside = np.concatenate([are_strangers(rows) for rows in blocks]) & (hints.given < 0)
    share = are_strangers(sample_rows(count, size)).mean()
    return Screening(found.novelty, share, set_aside, is_frozen)


def fit(problem: Problem, scaler: Scaler | None, hints: Hints) -> novelty_fit.NoveltyFit:
    """Rows with a given label count as source rows, so that a class which they add is known."""
    source, labels = bounded(problem.source, problem.labels, problem.weights)
    target = dense(problem.target, sample_rows(problem.target.shape[0], most_rows(problem.target)))
    if problem.given is not None:
        is_known = np.array([name != UNKNOWN for name in hints.classes])[problem.given]
        rows = np.flatnonzero((problem.given >= 0) & is_known)[: len(target)]
        source = np.vstack([source, dense(problem.target, rows)])
        labels = np.concatenate([labels, problem.given[rows]])
    if problem.kind == "measurements":
        numeric = np.ones(source.shape[1], bool) if problem.numeric is None else problem.numeric
        space = novelty_fit.of_measurements(source, target, numeric)
    else:
        gain = scaler.idf if isinstance(scaler, TfIdf) else np.ones(source.shape[1])
        space = novelty_fit.of_directions(gain)
    return novelty_fit.fit_novelty(space, source, labels, target, problem.seed)


def with_novelty(model: Model, novelty: Novelty, hints: Hints, any_set_aside: bool) -> Model:
    """The model, which then scores each example's novelty, and says what it means."""
    doubt = np.zeros(len(model.classes), np.float32)
    if hints.unknown:
        model = _with_classes(model, hints.answers)
        doubt = np.array([name == UNKNOWN for name in hints.answers], np.float32)
    elif any_set_aside:  # A stranger keeps its label, and loses its confidence.
        doubt += 1 / len(doubt)
    return replace(model, novelty=replace(novelty, doubt=doubt))


def warnings(screening: Screening, hints: Hints) -> list[str]:
    if hints.unknown and screening.set_aside.any() and not screening.is_frozen:
        return [
            f"{screening.set_aside.sum():,} target examples look new, and get the label 'unknown'. "
            "In data of this kind, a known class that has shifted often looks the same. "
            "Check some of them, and compare with a run without `--unknown`."
        ]
    if hints.unknown or (screening.share < _MANY and not screening.set_aside.any()):
        return []
    outcome = "They may be of other classes, or may have shifted far."
    if screening.set_aside.any():
        outcome = "They were kept out of training, and have a low confidence."
    return [
        f"About {screening.share:.0%} of the target is unlike every class of the source. {outcome} "
        "Their novelty is above 0.5. To give them the label 'unknown', add `--unknown`."
    ]


def _with_classes(model: Model, classes: tuple[str, ...]) -> Model:
    """Adds outputs that the network itself never chooses."""
    added, flat = len(classes) - len(model.classes), flatten_dict(model.variables)
    kernel, bias = (*LAST_LAYER, "kernel"), (*LAST_LAYER, "bias")
    flat[kernel] = np.pad(flat[kernel], ((0, 0), (0, added)))
    flat[bias] = np.pad(flat[bias], (0, added), constant_values=_NEVER)
    return replace(model, classes=classes, variables=unflatten_dict(flat))
