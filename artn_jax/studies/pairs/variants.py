"""The ways in which a pair is run. To add one, write a function and name it in `VARIANTS`."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from artn_jax.adapt.options import Options
from artn_jax.data.readers.collection import Collection
from artn_jax.data.readers.join import join
from artn_jax.studies.pairs import peers
from artn_jax.studies.pairs.tasks import Pair, load, some_of_domain
from artn_jax.studies.pairs.trial import Row, run_trial

_RAREST = 0.1  # The part of its examples that the rarest class of a long tail keeps.
_UNSHIFTED = 0.4  # The part of the source that becomes the target.


@dataclass(frozen=True)
class Case:
    """What a variant is given."""

    pair: Pair
    pairs: Sequence[Pair]  # All that the list has.
    options: Options  # `options.ask` is the number of labels.
    row_of: Callable[[str], Row]  # Another variant's result for this pair, which is run if need be.

    @property
    def source(self) -> Collection:
        return self.domain(self.pair.source)

    @property
    def target(self) -> Collection:
        return self.domain(self.pair.target)

    def domain(self, name: str) -> Collection:
        return load((self.pair.root / name).expanduser(), self.options.reading)

    def generator(self) -> np.random.Generator:
        seed = self.options.keys.get("seed", 0)
        return np.random.default_rng([seed, zlib.crc32(self.pair.name.encode())])


# It returns None for a pair to which it does not apply.
Variant = Callable[[Case], Row | None]


def as_is(case: Case) -> Row:
    trial = run_trial([case.source], case.target, case.options)
    asked = trial.outcome.advice.rows_to_label(min(case.options.ask, len(trial.truth) // 2))
    return trial.row() | {"asked": asked.tolist()}


def long_tail(case: Case) -> Row:
    """The target's classes, in a random order, keep from all down to a tenth of their examples."""
    target, rng = case.target, case.generator()
    classes, labels = np.unique(np.array(target.labels, str), return_inverse=True)
    chances = rng.permutation(np.geomspace(1, _RAREST, len(classes)))
    skewed = some_of_domain(target, rng.random(len(labels)) < chances[labels])
    return run_trial([case.source], skewed, case.options).row()


def unshifted(case: Case) -> Row | None:
    """The target is a random part of the source. It runs once for each source."""
    if case.pair != next(pair for pair in case.pairs if pair.source == case.pair.source):
        return None
    count = len(case.source)
    drawn = case.generator().permutation(count) < _UNSHIFTED * count
    source, target = some_of_domain(case.source, ~drawn), some_of_domain(case.source, drawn)
    return run_trial([source], target, case.options).row()


def chosen_labels(case: Case) -> Row:
    """The rows that `to_label.csv` would name are labelled."""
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


def _with_labels(case: Case, rows: list[int]) -> Row:
    trial = run_trial([case.source], case.target, case.options, rows)
    return trial.row() | {"labels": len(rows)} | peers.labels_alone(trial)


def _other_domains(case: Case) -> list[Collection]:
    pair = case.pair
    family = [p for p in case.pairs if (p.kind, p.family) == (pair.kind, pair.family)]
    names = sorted({name for p in family for name in (p.source, p.target)} - {pair.target})
    if len(names) < 2 or pair != next(p for p in family if p.target == pair.target):
        return []
    return [case.domain(name) for name in names]


VARIANTS: dict[str, Variant] = {
    "as_is": as_is,
    "long_tail": long_tail,
    "unshifted": unshifted,
    "chosen_labels": chosen_labels,
    "random_labels": random_labels,
    "several_sources": several_sources,
    "pooled_sources": pooled_sources,
}
