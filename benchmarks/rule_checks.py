"""For each constant of `Rules`: its other values, and the figure and cases that judge it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from artn_jax.adapt.request import Options
from benchmarks.rule_cases import Case, Cases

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
SMALL_CLAIMS: Grids = {"gain_errors": (0.0, 0.5, 1.0, 2.0)}
ESTIMATE: Grids = {"cost_of_dissent": (0.0, 0.5, 1.0, 1.5)}
RANGE: Grids = {"range_below": (0.0, 0.3, 0.5), "range_above": ((1, 0), (0.1, 0), (0.03, 0.55))}
LABELS: Grids = {
    "revived_weight": (1e-9, 0.1),
    "label_loss_scale": (1e6, 2.0),
    "label_noise": ((0.3, 0.3), (0.03, 1.5)),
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
NAMED_GIVEN: Grids = {"named_given_share": (0.0, 0.25)}
NAMED: Grids = {"source_drop": (1.0, 0.1), "least_a_distance": (-9.0, 0.25)}

# The checks that choose the committee for the headline.
COMMITTEE = ("Accuracy", "Accuracy on tables", "Accuracy on embeddings")
_ASKED = Options().ask
_HANDFUL = 5  # Labels, which is below `Rules.fewest_labels`.


class Check(NamedTuple):
    """Each rule in `grids` is judged by one figure on the same cases. Higher is better."""

    title: str
    figure: str
    cases: Callable[[], Sequence[Case]]
    grids: Grids
    tries_candidates: bool = False  # Then each candidate of those cases is judged as well.


def checks(cases: Cases) -> list[Check]:
    plain, labelled = cases.as_is_and_skewed, partial(cases.labelled, _ASKED)
    return [
        Check("Accuracy", "accuracy", plain, {**WEIGHTS, **SMOOTHING}),
        Check("Accuracy on tables", "accuracy", cases.measurements, COLUMNS, True),
        Check("Accuracy on embeddings", "accuracy", cases.embeddings, EMBEDDINGS, True),
        Check("Accuracy on word counts", "accuracy", cases.word_counts, WORDS),
        Check("Accuracy with SigLIP", "accuracy", cases.with_class_names, NAMES),
        Check("Claims of a gain", "credit", plain, CLAIMS),
        Check("Claims on small targets", "credit", cases.small, SMALL_CLAIMS),
        Check("Error of the estimate", "closeness", plain, ESTIMATE),
        Check("Interval score", "interval", plain, RANGE),
        Check("Accuracy with labels", "accuracy", labelled, LABELS),
        Check("Mean recall with labels", "mean_recall", labelled, RARE_CLASSES),
        Check("Claims with five labels", "credit", partial(cases.labelled, _HANDFUL), FEW_LABELS),
        Check("Error with labels", "closeness", labelled, LABELLED_ESTIMATE),
        Check("Interval score with labels", "interval", labelled, LABELLED_RANGE),
        Check("Screening", "screening", cases.screened, NOVELTY),
        Check("DART with labels", "adapted", partial(cases.dart_with_labels, _ASKED), NAMED_GIVEN),
        Check("Accuracy after DART", "accuracy", cases.after_dart, NAMED),
    ]
