"""The pairs on which the rules are tried, and what is done to each pair first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from artn_jax.studies.pairs.tasks import Pair, some_of_domain
from benchmarks import replay
from benchmarks.replay import Changes, Run

_MOST_PAIRS = 3  # Of a family.
_FEW_ROWS = 20  # Of a target.
_SMALL_TARGETS = (30, 60, 100)  # Rows.


class Case(NamedTuple):
    family: str
    figures: Callable[[Changes], Mapping[str, float]]
    candidates: Sequence[str] = ()


def spread(pairs: Sequence[Pair], most: int) -> list[Pair]:
    """Some pairs of each family, from its first to its last."""
    chosen = []
    for family in dict.fromkeys(pair.family for pair in pairs):
        own = [pair for pair in pairs if pair.family == family]
        places = np.unique(np.linspace(0, len(own) - 1, most).round().astype(int))
        chosen += [own[place] for place in places]
    return chosen


def replayed(runs: Sequence[Run]) -> list[Case]:
    return [Case(run.family, partial(replay.judged, run), run.candidates) for run in runs]


def with_skewed(runs: Sequence[Run]) -> list[Run]:
    return [*runs, *(replay.skewed(run, seed) for seed, run in enumerate(runs))]


@dataclass(frozen=True)
class Cases:
    """No pair is adapted until a check asks for it. `adapted` should remember its runs."""

    pairs: Sequence[Pair]
    adapted: Callable[[Pair], Run]

    def as_is_and_skewed(self) -> list[Case]:
        return replayed(self._as_is_and_skewed)

    def small(self) -> list[Case]:
        return replayed([replay.small(run, rows) for run in self._as_is for rows in _SMALL_TARGETS])

    def labelled(self, labels: int) -> list[Case]:
        return replayed([replace(run, labels=labels) for run in self._as_is])

    def measurements(self) -> list[Case]:
        tables = [self.adapted(pair) for pair in self._of("table", "sensors", most=1)]
        changed = [replay.in_new_unit(x) for x in tables if x.advice.spaces.plain.numeric.any()]
        return replayed(self._read_as("measurements") + changed)

    def embeddings(self) -> list[Case]:
        return replayed(self._read_as("embeddings"))

    def word_counts(self) -> list[Case]:
        return replayed(with_skewed([replay.as_word_counts(pair) for pair in self._of("text")]))

    def with_class_names(self) -> list[Case]:
        pairs = self._of("images", "photographs", most=1)
        return replayed(with_skewed([replay.with_siglip(pair) for pair in pairs]))

    def screened(self) -> list[Case]:
        runs = []
        for pair in spread(self.pairs, 1):
            if with_novel_rows := replay.as_open_set(pair):
                runs += [with_novel_rows, self.adapted(pair)]
        return [Case(run.family, partial(replay.screened, run)) for run in runs]

    def dart_with_labels(self, labels: int) -> list[Case]:
        def case(pair: Pair) -> Case:
            given = self.adapted(pair).advice.questions(labels).tolist()
            return Case(pair.family, partial(replay.retrained, pair, given))

        return [case(pair) for pair in self._for_training]

    def after_dart(self) -> list[Case]:
        """The whole target, a few rows of it, and a part of the source in its place."""
        cases = []
        for pair in self._for_training + self._of("signal", most=1):
            source, target = replay.domains(pair)
            is_first = np.random.default_rng(0).random(len(source)) < 0.6
            halves = some_of_domain(source, is_first), some_of_domain(source, ~is_first)
            keys = {"model.backbone": "conv1d"} if pair.kind == "signal" else {}
            for both in ((source, target), (source, replay.at_most(target, _FEW_ROWS)), halves):
                cases.append(
                    Case(pair.family, partial(replay.chosen, replay.with_dart(*both, keys)))
                )
        return cases

    def _of(self, *kinds: str, most: int = _MOST_PAIRS) -> list[Pair]:
        return spread([pair for pair in self.pairs if pair.kind in kinds], most)

    def _read_as(self, kind: str) -> list[Run]:
        return [run for run in self._as_is_and_skewed if run.advice.sample.kind == kind]

    @property
    def _for_training(self) -> list[Pair]:
        """Tables have many more families than the other kinds, so every second one is enough."""
        return self._of("table", "sensors", most=1)[::2] + self._of("text", "images", most=1)

    @property
    def _as_is(self) -> list[Run]:
        return [self.adapted(pair) for pair in spread(self.pairs, _MOST_PAIRS)]

    @cached_property
    def _as_is_and_skewed(self) -> list[Run]:
        return with_skewed(self._as_is)
