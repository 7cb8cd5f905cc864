"""For each constant of `Rules` and each candidate: the cases that try it, and its other values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from artn_jax.adapt.request import Options
from artn_jax.studies.pairs.tasks import Pair
from benchmarks import replay
from benchmarks.replay import Changes, Run

Grids = Mapping[str, tuple[Any, ...]]

# The first value of each constant turns its rule off, or is the plain choice.
WEIGHTS: Grids = {
    "deficit_scale": (1e6, 0.05, 0.02, 0.01),
    "cluster_kappas": ((-2, -1), (0.3, 0.6), (0.5, 0.75), (0.7, 0.9)),
    "likelihood_scale": (1e6, 1.0, 0.5, 0.25),
    "own_drift": (0.0, 0.1, 0.25, 0.5),
    "table_network_weight": (1.0, 2.0, 3.0, 5.0),
    "self_trained_weight": (0.0, 0.1, 0.25, 0.5),
    "few_changes": (0.0, 0.01, 0.03),
}
COLUMNS: Grids = {
    "plain_move": (1e6, 1.5, 0.8),
    "least_move": (0.8, 0.2),
    "price_of_a_move": (0.0, 0.1),
    "uncorrected_weight": (1.0, 0.5, 0.2, 0.05),
}
SMOOTHING: Grids = {"neighbour_weight": (0.0, 0.7), "false_alarms": (0.5, 0.001)}
EMBEDDINGS: Grids = {"c_for_embeddings": (0.3, 0.003)}
WORDS: Grids = {"counts: words, all": (False, True), "counts: words, shared": (False, True)}
NAMES: Grids = {"names_weight": (0.0, 0.25, 0.5), "names_skills": ((-2, -1), (0.7, 0.9))}
CLAIMS: Grids = {
    "clear_gain": (0.0, 0.03, 0.06),
    "clear_support": (-1.0, 0.1, 0.25, 0.5),
    "prior_change": (1.0, 0.2, 0.1, 0.05),
}
ESTIMATE: Grids = {"cost_of_dissent": (0.0, 0.5, 1.0, 1.5)}
RANGE: Grids = {"range_below": (0.0, 0.3, 0.5), "range_above": ((1, 0), (0.1, 0), (0.03, 0.55))}
LABELS: Grids = {
    "revived_weight": (1e-9, 0.1),
    "label_loss_scale": (1e6, 2.0),
    "label_noise": ((0.3, 0.3), (0.03, 1.5)),
    "label_offset": (0.0, 0.3),
    "least_doubt": (1e-9, 0.1),
    "clearly_rarer": (1e6, 1.64),
}
RARE_CLASSES: Grids = {"rare_share": (0.0, 0.75)}
FEW_LABELS: Grids = {"fewest_labels": (1, 10), "decisive_lead": (0.0, 2.0)}
LABELLED_ESTIMATE: Grids = {"labels_for_half": (10**9, 30, 10)}
LABELLED_RANGE: Grids = {"labels_for_range": (10**9, 20, 5)}
NOVELTY: Grids = {
    "borderline": ((-9, -9), (0.45, 0.75)),
    "limit_between_groups": (0.5, 0.6),
    "limit_without_group": (0.6, 1.1),
    "as_close": (9.0, 0.15),
    "may_be_the_class": (-9.0, 0.8),
    "anchor_reach": (1.0, 0.5, 0.2),
    "target_weight": (0.0, 0.8, 1.0),
}
SOURCE: Grids = {"source_weight": (1.0, 0.2)}
GIVEN: Grids = {"given_share": (0.0, 0.1)}
NAMED_GIVEN: Grids = {"named_given_share": (0.0, 0.25)}
NAMED: Grids = {
    "source_drop": (1.0, 0.1),
    "least_a_distance": (-9.0, 0.25),
    "fewest_examples": (0, 30),
}

# The checks that choose the committee for the headline.
COMMITTEE = ("Accuracy", "Accuracy on tables", "Accuracy on embeddings")
_MOST_PAIRS = 3  # Of a family.
_HANDFUL = 5  # Labels, which is below `Rules.fewest_labels`.
_FEW_ROWS = 20  # Of a target, which is below `Rules.fewest_examples`.


class Case(NamedTuple):
    family: str
    figures: Callable[[Changes], Mapping[str, float]]


class Check(NamedTuple):
    """Each rule in `grids` is judged by one figure on the same cases. Higher is better."""

    title: str
    figure: str
    cases: Callable[[], Sequence[Case]]
    grids: Grids


def spread(pairs: Sequence[Pair], most: int = _MOST_PAIRS) -> list[Pair]:
    """Some pairs of each family, from its first to its last."""
    chosen = []
    for family in dict.fromkeys(pair.family for pair in pairs):
        own = [pair for pair in pairs if pair.family == family]
        places = np.unique(np.linspace(0, len(own) - 1, most).round().astype(int))
        chosen += [own[place] for place in places]
    return chosen


def cases_of(runs: Sequence[Run], judge: Callable[..., Mapping[str, float]]) -> list[Case]:
    return [Case(run.family, partial(judge, run)) for run in runs]


def checks(pairs: Sequence[Pair], adapted: Callable[[Pair], Run]) -> Iterator[Check]:
    """`adapted` should remember its runs. Other cases are made when a check asks for them."""
    pairs = spread(pairs)
    as_is, asked = [adapted(pair) for pair in pairs], Options().ask
    texts = [pair for pair in pairs if pair.kind == "text"]
    images = [pair for pair in pairs if pair.kind in ("images", "photographs")]
    tables = spread([pair for pair in pairs if pair.kind in ("table", "sensors")], 1)

    def with_skewed(runs: Sequence[Run]) -> list[Run]:
        return [*runs, *(replay.skewed(run, seed) for seed, run in enumerate(runs))]

    def replayed(runs: Sequence[Run], labels: int = 0) -> Callable[[], list[Case]]:
        return lambda: cases_of([replace(run, labels=labels) for run in runs], replay.judged)

    def whole(method: str, labels: int) -> Callable[[], list[Case]]:
        def case(pair: Pair) -> Case:
            given = adapted(pair).advice.questions(labels).tolist()
            return Case(pair.family, partial(replay.retrained, pair, method, given))

        return lambda: [case(pair) for pair in tables[::2]]

    def counts() -> list[Case]:
        return replayed(with_skewed([replay.as_word_counts(pair) for pair in texts]))()

    def with_class_names() -> list[Case]:
        runs = [replay.adapted(pair, {"model.backbone": "siglip"}) for pair in spread(images, 1)]
        return replayed(with_skewed(runs))()

    def screened() -> list[Case]:
        found = [run for pair in spread(pairs, 1) if (run := replay.as_open_set(pair))]
        closed = [adapted(x) for x in spread(pairs, 1) if x.family in {y.family for y in found}]
        return cases_of(found + closed, replay.screened)

    def after_dart() -> list[Case]:
        return [
            Case(pair.family, partial(replay.chosen, replay.with_dart(pair, rows)))
            for pair in tables[::2]
            for rows in (None, _FEW_ROWS)
        ]

    def votes(runs: Sequence[Run]) -> Grids:
        found = (
            replay.label_of(x, run.advice.sample) for run in runs for x in run.advice.ensemble.votes
        )
        return dict.fromkeys(found, (False, True))

    every = with_skewed(as_is)
    measured = [run for run in every if run.advice.sample.kind == "measurements"]
    measured += [
        replay.in_new_unit(adapted(x))
        for x in tables
        if adapted(x).advice.spaces.plain.numeric.any()
    ]
    embedded = [run for run in every if run.advice.sample.kind == "embeddings"]
    plain, labelled = replayed(every), replayed(as_is, asked)
    yield Check("Accuracy", "accuracy", plain, {**WEIGHTS, **SMOOTHING})
    yield Check(
        "Accuracy on tables", "accuracy", replayed(measured), {**COLUMNS, **votes(measured)}
    )
    yield Check(
        "Accuracy on embeddings", "accuracy", replayed(embedded), {**EMBEDDINGS, **votes(embedded)}
    )
    yield Check("Accuracy on word counts", "accuracy", counts, WORDS)
    yield Check("Accuracy with SigLIP", "accuracy", with_class_names, NAMES)
    yield Check("Claims of a gain", "credit", plain, CLAIMS)
    yield Check("Error of the estimate", "closeness", plain, ESTIMATE)
    yield Check("Interval score", "interval", plain, RANGE)
    yield Check("Accuracy with labels", "accuracy", labelled, LABELS)
    yield Check("Mean recall with labels", "mean_recall", labelled, RARE_CLASSES)
    yield Check("Claims with five labels", "credit", replayed(as_is, _HANDFUL), FEW_LABELS)
    yield Check("Error with labels", "closeness", labelled, LABELLED_ESTIMATE)
    yield Check("Interval score with labels", "interval", labelled, LABELLED_RANGE)
    yield Check("Screening", "screening", screened, NOVELTY)
    yield Check("The adapted network", "adapted", whole("auto", 0), SOURCE)
    yield Check("The adapted network with labels", "adapted", whole("auto", asked), GIVEN)
    yield Check("DART with labels", "adapted", whole("dart", asked), NAMED_GIVEN)
    yield Check("Accuracy after DART", "accuracy", after_dart, NAMED)
