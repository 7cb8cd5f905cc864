"""Every tuned constant of `adapt`. A benchmark varies them with `dataclasses.replace`.

Limits on time and memory are not tuned, and stay beside the code that they bound.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    # Finding a moved column. A named method's run folder holds a digest of the corrected target,
    # so a change to the first two would keep such a run from resuming.
    least_move: float = 0.2  # In deviations, or as the logarithm of their ratio, beyond noise.
    price_of_a_move: float = 0.1  # In log likelihood a row, or one class could pose as another.
    plain_move: float = 0.8  # A move this large is no drift, but a new unit or zero point.

    # The candidates.
    # Logistic regression's C, which is otherwise 1. An embedding spreads its signal thinly.
    c_for_embeddings: float = 0.003
    neighbour_weight: float = 0.7  # In a row's answer, when self-training smooths the answers.

    # Their weights.
    deficit_scale: float = 0.02  # This much less accuracy on the source divides a weight by e.
    # Cohen's kappa between neighbours' classes, over which clusters go from useless to trusted.
    cluster_kappas: tuple[float, float] = (0.5, 0.75)
    likelihood_scale: float = 0.5  # A log likelihood lower by this a row divides a weight by e.
    # Drifting instruments move all classes alike, so this much of a class's own move counts
    # against a labelling. In an embedding each class goes its own way, and none of it does.
    own_drift: float = 0.1
    uncorrected_weight: float = 0.2  # Of a candidate that ignores a plainly changed unit.
    # On a table, the network is three kinds of model in one. Among clusters, the likelihood judges.
    table_network_weight: float = 3.0
    names_weight: float = 0.5  # Of the whole. Class names alone owe nothing to the source.
    # Of a trained model's lead over guessing, what the names need to count at all, and in full.
    names_skills: tuple[float, float] = (0.7, 0.9)
    false_alarms: float = 0.001  # Of each of the two tests that the target differs at all.

    # A few labels.
    revived_weight: float = 0.1  # Of all that was ruled out without labels, and of labels alone.
    label_loss_scale: float = 2.0  # The squared error of one wrong label divides a weight by e.
    # A label's least noise beside kernels of variance 1, where classes lie apart and overlap.
    label_noise: tuple[float, float] = (0.03, 1.5)
    rare_share: float = 0.75  # Of an even share of the source. A class with less is rare.
    clearly_rarer: float = 1.64  # In standard errors, which chance gives one time in twenty.
    least_doubt: float = 0.1  # The committee can be sure and wrong, so any row may be asked for.

    # The estimate of accuracy.
    cost_of_dissent: float = 1.0  # The share of the candidates' disagreement that becomes error.
    # A share of the estimate. All candidates can share a mistake, so their dissent gives no floor.
    # `benchmarks/left_out.py` fits it to hold 19 times in 20, as a margin for unseen families.
    range_below: float = 0.5
    labels_for_range: int = 5  # That floor rests on as much evidence as this many labels.
    range_above: tuple[float, float] = (0.03, 0.55)  # A constant, and a share of the error.
    labels_for_half: int = 30  # With this many, the labels say as much as the agreement does.

    # Training a named method.
    named_given_share: float = 0.25  # Labelled rows are repeated up to this share of the source.

    # The verdict.
    few_changes: float = 0.01  # Of the predictions. An estimated loss below it is noise too.
    clear_gain: float = 0.03
    # With too few labels to judge by, a gain must also be this many times its standard error.
    gain_errors: float = 1.0
    clear_support: float = 0.25  # Five candidates for a change to every three against it.
    self_trained_weight: float = 0.25  # From here on, the answer follows the target's own groups.
    prior_change: float = 0.1  # Two sets of class shares differ if this much must change class.
    source_drop: float = 0.1  # Of held-out source accuracy, which shows that training went wrong.
    least_a_distance: float = 0.25  # Chance alone gives up to this.
    fewest_labels: int = 10  # Fewer train the model, but are too few to judge it by.
    decisive_lead: float = 2.0  # In standard errors of a sign test on the labelled rows.

    # Novelty, on a scale from a typical known example, at 0, to a typical novel one, at 1.
    borderline: tuple[float, float] = (0.45, 0.75)
    limit_between_groups: float = 0.6  # If the novel examples form a group of their own.
    limit_without_group: float = 1.1  # If the known examples merely trail off.
    as_close: float = 0.15  # So far beyond a class's nearest examples, others still stand for it.
    may_be_the_class: float = 0.8  # Its nearest examples stand for it, even when they are this far.
    anchor_reach: float = 0.2  # Of the squared distance within which 9 in 10 rows have an anchor.
    target_weight: float = 0.8  # In where a class lies, once the target has examples of it.


RULES = Rules()
