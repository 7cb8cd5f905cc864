"""The ways in which a pair is run. To add one, write a function and name it in `VARIANTS`."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from artn_jax.adapt.request import Options
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.readers.meaning.join import join
from artn_jax.studies.jobs import Row
from artn_jax.studies.pairs import peers, simulations
from artn_jax.studies.pairs.tasks import Pair, load, some_of_domain
from artn_jax.studies.pairs.trial import run_trial, source_model

_RAREST = 0.1  # The part of its examples that the rarest class of a long tail keeps.
_UNSHIFTED = 0.4  # The part of the source that becomes the target.
_FEWEST_CLASSES = 6  # To make three groups of.


@dataclass(frozen=True)
class Case:
    """What a variant is given."""

    pair: Pair
    pairs: Sequence[Pair]  # All that the list has.
    options: Options  # `options.ask` is the number of labels.
    row_of: Callable[[str], Row]  # Another variant's result for this pair, which is run if need be.
    label_share: float | None = None  # Of the target, in place of that number.

    @property
    def source(self) -> Collection:
        return self.domain(self.pair.source)

    @property
    def target(self) -> Collection:
        return self.domain(self.pair.target)

    def domain(self, name: str) -> Collection:
        return load(self.pair.path(name), self.options.reading)

    def generator(self) -> np.random.Generator:
        seed = self.options.keys.get("seed", 0)
        return np.random.default_rng([seed, zlib.crc32(self.pair.name.encode())])


# It returns None for a pair to which it does not apply.
Variant = Callable[[Case], Row | None]


def as_is(case: Case) -> Row:
    trial = run_trial([case.source], case.target, case.options)
    rows = len(trial.truth)
    count = round(case.label_share * rows) if case.label_share else case.options.ask
    row = trial.row() | simulations.of_checks(trial) | simulations.of_shift(trial)
    return row | {"asked": trial.rows_to_label(min(count, rows // 2))}


def monitored(case: Case) -> Row:
    """Half of the target is adapted to, and samples of the other half go through `check`."""
    is_first = case.generator().permutation(len(case.target)) < len(case.target) / 2
    first, second = (some_of_domain(case.target, half) for half in (is_first, ~is_first))
    model = run_trial([case.source], first, case.options).outcome.kept.trained.model
    return simulations.of_fresh_samples(model, model.preprocessor.inputs(second))


def long_tail(case: Case) -> Row:
    """The target's classes, in a random order, keep from all down to a tenth of their examples."""
    return run_trial([case.source], _skewed(case), case.options).row()


def few_classes(case: Case) -> Row | None:
    """The target keeps a random fifth of its classes, and at least three."""
    count = len(set(case.target.labels))
    return _with_classes(case, max(round(count / 5), 3)) if count > 3 else None


def one_class(case: Case) -> Row:
    return _with_classes(case, 1)


def unshifted(case: Case) -> Row | None:
    """The target is a random part of the source. It runs once for each source."""
    if not (halves := _halves(case)):
        return None
    return run_trial(halves[:1], halves[1], case.options).row()


def chosen_labels(case: Case) -> Row:
    """The rows that the committee asks for are labelled."""
    return _with_labels(case, case.row_of("as_is")["asked"])


def random_labels(case: Case) -> Row:
    count = len(case.row_of("as_is")["asked"])
    return _with_labels(case, case.generator().permutation(len(case.target))[:count].tolist())


def several_sources(case: Case) -> Row | None:
    """Every other domain of the family is a source. It runs once for each target."""
    sources = _other_domains(case)
    if not sources:
        return None
    return run_trial(sources, case.target, case.options).row() | {"sources": len(sources)}


def pooled_sources(case: Case) -> Row | None:
    """The same sources, as if they were one file."""
    sources = _other_domains(case)
    if not sources:
        return None
    return run_trial([join(sources)], case.target, case.options).row() | {"sources": len(sources)}


def single_sources(case: Case) -> Row | None:
    """The means over the same sources, each by itself."""
    rows = [run_trial([one], case.target, case.options).row() for one in _other_domains(case)]
    if not rows:
        return None
    means = {name: np.mean([row[name] for row in rows]) for name in ("source_only", "accuracy")}
    return means | {"sources": len(rows)}


def open_set(case: Case) -> Row | None:
    """By name, the first third of the classes is shared, and the last is in the target alone."""
    return _with_unknown(case, source_thirds=1)


def open_partial(case: Case) -> Row | None:
    """The same, and the middle third is in the source alone."""
    return _with_unknown(case, source_thirds=2)


def nothing_unknown(case: Case) -> Row:
    """What `--unknown` costs where it is not needed."""
    return run_trial([case.source], case.target, replace(case.options, unknown=True)).row()


def source_free(case: Case) -> Row:
    """Only a model of the source is given."""
    return _from_model(case.source, case.target, case.options)


def source_free_long_tail(case: Case) -> Row:
    return _from_model(case.source, _skewed(case), case.options)


def source_free_unshifted(case: Case) -> Row | None:
    halves = _halves(case)
    return _from_model(halves[0], halves[1], case.options) if halves else None


def no_summaries(case: Case) -> Row:
    """Only a model is given, and like one of format 1 it holds no summaries of its classes."""
    model = replace(source_model(case.source, case.options), summaries=None)
    return run_trial(model, case.target, case.options).row()


def _from_model(source: Collection, target: Collection, options: Options) -> Row:
    return run_trial(source_model(source, options), target, options).row()


def in_long_tail(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which examples stay, when the classes keep from all down to a tenth of theirs."""
    classes, numbers = np.unique(labels, return_inverse=True)
    chances = rng.permutation(np.geomspace(1, _RAREST, len(classes)))
    return np.asarray(rng.random(len(numbers)) < chances[numbers])


def _skewed(case: Case) -> Collection:
    kept = in_long_tail(np.array(case.target.labels, str), case.generator())
    return some_of_domain(case.target, kept)


def _with_classes(case: Case, count: int) -> Row:
    labels = np.array(case.target.labels, str)
    kept = case.generator().permutation(np.unique(labels))[:count]
    target = some_of_domain(case.target, np.isin(labels, kept))
    return run_trial([case.source], target, case.options).row()


def _halves(case: Case) -> list[Collection]:
    if case.pair != next(pair for pair in case.pairs if pair.source == case.pair.source):
        return []
    count = len(case.source)
    drawn = case.generator().permutation(count) < _UNSHIFTED * count
    return [some_of_domain(case.source, ~drawn), some_of_domain(case.source, drawn)]


def with_novel_classes(
    source: Collection, target: Collection, source_thirds: int
) -> tuple[Collection, Collection] | None:
    """The source keeps the first thirds of the classes, and the target loses the middle one."""
    ours, theirs = (np.array(one.labels, str) for one in (source, target))
    classes = np.unique(ours)
    third = len(classes) // 3
    if len(classes) < _FEWEST_CLASSES or not np.isin(theirs, classes[2 * third :]).any():
        return None
    return (
        some_of_domain(source, np.isin(ours, classes[: source_thirds * third])),
        some_of_domain(target, ~np.isin(theirs, classes[third : 2 * third])),
    )


def _with_unknown(case: Case, source_thirds: int) -> Row | None:
    if not (domains := with_novel_classes(case.source, case.target, source_thirds)):
        return None
    trial = run_trial(domains[:1], domains[1], replace(case.options, unknown=True))
    # The estimate is of the known examples alone, so it cannot be held against this accuracy.
    row = {name: trial.row()[name] for name in ("examples", "source_only", "accuracy", "set_aside")}
    return row | trial.unknown_scores()


def _with_labels(case: Case, rows: list[int]) -> Row:
    trial = run_trial([case.source], case.target, case.options, rows)
    return trial.row() | {"labels": len(rows)} | peers.labels_alone(trial)


def _other_domains(case: Case) -> list[Collection]:
    return [case.domain(name) for name in _other_names(case.pair, case.pairs)]


def _other_names(pair: Pair, pairs: Sequence[Pair]) -> list[str]:
    family = [p for p in pairs if (p.kind, p.family) == (pair.kind, pair.family)]
    names = sorted({name for p in family for name in (p.source, p.target)} - {pair.target})
    if len(names) < 2 or pair != next(p for p in family if p.target == pair.target):
        return []
    return names


def domains_of(pair: Pair, pairs: Sequence[Pair], variant: str) -> list[str]:
    """Those that a variant's result depends on."""
    takes_others = VARIANTS[variant] in (several_sources, pooled_sources, single_sources)
    return [*(_other_names(pair, pairs) if takes_others else [pair.source]), pair.target]


VARIANTS: dict[str, Variant] = {
    "as_is": as_is,
    "monitored": monitored,
    "long_tail": long_tail,
    "few_classes": few_classes,
    "one_class": one_class,
    "unshifted": unshifted,
    "chosen_labels": chosen_labels,
    "random_labels": random_labels,
    "several_sources": several_sources,
    "pooled_sources": pooled_sources,
    "single_sources": single_sources,
    "open_set": open_set,
    "open_partial": open_partial,
    "nothing_unknown": nothing_unknown,
    "source_free": source_free,
    "source_free_long_tail": source_free_long_tail,
    "source_free_unshifted": source_free_unshifted,
    "no_summaries": no_summaries,
}
