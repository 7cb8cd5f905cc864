"""Every rule for the kept model and the verdict. They judge the trained models' own answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from artn_jax.adapt.networks import Trained
from artn_jax.adapt.rules import Rules
from artn_jax.analysis.harm import Comparison, effective_classes, total_variation
from artn_jax.analysis.records import (
    ADAPTED,
    LIKELY_HELPED,
    NOT_ADAPTED,
    SOURCE_ONLY,
    UNSURE,
    Choice,
    Estimate,
)

_BY_CHANCE = 0.05  # The level of the one-sided sign test on the checks.


@dataclass(frozen=True)
class Signs:
    """What speaks for and against an adapted model, beside the source-only one."""

    pair: Comparison  # Each model's held-out source accuracy and predicted class shares.
    gain: float  # In estimated accuracy.
    changed: float  # The share of the target on which the two models differ.
    support: float  # On those rows, the candidates' votes for it minus those against it.
    is_shifted: bool = True  # The target can be told from the source.
    is_broken: bool = False  # Some column is plainly in another unit, or is missing.
    self_trained_weight: float = 0.0  # Of the candidates that follow the target's own groups.
    prior_ambiguity: float = 0.0  # With two classes, how far their shares depend on the view.
    labels: int = 0  # How many were given.
    wins: int = 0  # Labelled rows that only the adapted model gets right, without their labels.
    losses: int = 0  # Those that only the source-only model gets right.
    target_prior: Sequence[float] | None = None  # If the user gave it.
    is_named_method: bool = False  # It adapted by itself, and did not learn the committee's answer.
    is_end_to_end: bool = False  # Then the candidates see only the source-only network's features.
    adds_classes: bool = False
    source_is_saved: bool = False  # The source-only model is a saved one, and the rows are made up.
    source_is_guessed: bool = False


@dataclass(frozen=True)
class Assessed:
    """A model that could be kept."""

    trained: Trained
    estimate: Estimate  # Of its accuracy on the target.
    signs: Signs | None = None  # None for the source-only model.


@dataclass(frozen=True)
class Paired:
    """The two models on the same random sample of the target, which neither was trained on."""

    examples: int
    wins: int  # Those that only the adapted model gets right.
    losses: int  # Those that only the source-only model gets right.
    weighted: tuple[float, float] | None = None  # What the two are worth, if they count unevenly.


def choose(models: Sequence[Assessed], rules: Rules, checks: Paired | None = None) -> Choice:
    """From the source-only model and, if one was trained, the adapted one."""
    signs = models[-1].signs
    if signs is None:
        return Choice(SOURCE_ONLY, NOT_ADAPTED, "No adaptation was asked for.")
    choice = without_checks(signs, rules)
    if checks:
        choice = _by_checks(checks, choice, rules)
    if signs.adds_classes and choice.kept == SOURCE_ONLY:
        return Choice(ADAPTED, UNSURE, "Only the adapted model knows the classes that you added.")
    return choice


def _by_checks(checks: Paired, earlier: Choice, rules: Rules) -> Choice:
    """A sign test on the examples where just one model is right. `earlier` settles a draw."""
    wins, losses = checks.weighted or (checks.wins, checks.losses)
    counts = (
        f"Of the {checks.examples:,} checked example(s), only the adapted model gets "
        f"{checks.wins:,} right, and only the source-only model {checks.losses:,}."
    )
    if checks.weighted:
        counts += f" By their weights, that is {wins:.1f} against {losses:.1f}."
    leader = ADAPTED if wins > losses else SOURCE_ONLY
    if wins != losses and betainc(max(wins, losses), min(wins, losses) + 1, 0.5) <= _BY_CHANCE:
        verdict = LIKELY_HELPED if leader == ADAPTED else NOT_ADAPTED
        return Choice(leader, verdict, f"{counts} Chance would hardly give such a lead.")
    if checks.examples < rules.fewest_labels:
        return Choice(
            earlier.kept, earlier.verdict, f"{earlier.reason} {counts} That is too few to judge by."
        )
    if abs(wins - losses) > np.sqrt(wins + losses):
        return Choice(leader, UNSURE, f"{counts} That lead could be chance.")
    verdict = NOT_ADAPTED if earlier.verdict == NOT_ADAPTED else UNSURE
    reason = (
        f"{counts} That does not tell them apart, so the other evidence chose. {earlier.reason}"
    )
    return Choice(earlier.kept, verdict, reason)


def without_checks(signs: Signs, rules: Rules) -> Choice:
    choice = _by_evidence(signs, rules)
    if 0 < signs.labels < rules.fewest_labels and choice.kept == SOURCE_ONLY:
        more = f"It takes {rules.fewest_labels} labels, or a clear lead, to outweigh that."
        return Choice(SOURCE_ONLY, choice.verdict, f"{choice.reason} {more}")
    follows_groups = signs.self_trained_weight >= rules.self_trained_weight
    has_grounds = signs.labels or follows_groups or signs.is_broken or signs.is_end_to_end
    if signs.source_is_saved and choice.kept == ADAPTED and not has_grounds:
        reason = f"{choice.reason} But the saved model knows more than its summaries, so it stays."
        return Choice(SOURCE_ONLY, UNSURE, reason)
    if signs.source_is_guessed and choice.verdict == LIKELY_HELPED and not signs.labels:
        return Choice(ADAPTED, UNSURE, f"{choice.reason} But they all rest on a guessed source.")
    return choice


def overridden(choice: Choice, keep: str) -> Choice:
    """What `--keep` makes of a choice. It cannot make the evidence any stronger."""
    if keep in ("auto", choice.kept):
        return choice
    other = "adapted" if choice.kept == ADAPTED else "source-only"
    reason = f"You asked for it. The evidence was for the {other} model. {choice.reason}"
    return Choice(keep, UNSURE if keep == ADAPTED else NOT_ADAPTED, reason)


def _by_evidence(signs: Signs, rules: Rules) -> Choice:
    """The first rule that applies decides. The manual's table has them in this order."""
    changes = f"Adapting changes {signs.changed:.0%} of the predictions"
    labels = f"the {signs.labels:,} given label(s)"
    gains, loses = signs.gain >= rules.clear_gain, signs.gain < -rules.few_changes
    lead, has_labels = signs.wins - signs.losses, signs.labels >= rules.fewest_labels
    favoured = Choice(ADAPTED, LIKELY_HELPED, f"{changes}, and {labels} favour the changes.")

    if gains and lead > 0 and lead >= rules.decisive_lead * np.sqrt(signs.wins + signs.losses):
        return favoured
    if reason := _harm(signs, rules):
        return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)
    if not (has_labels and lead > 0) and (reason := _harm_if_skewed(signs, rules)):
        return Choice(SOURCE_ONLY, UNSURE, reason)
    if has_labels:
        if loses:
            return Choice(SOURCE_ONLY, UNSURE, f"{changes}, and {labels} speak against that.")
        if gains and lead > 0:
            return favoured
        return Choice(ADAPTED, UNSURE, f"{changes}, and {labels} show no clear gain from that.")
    if reason := _nothing_to_adapt_to(signs, rules):
        return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)

    # Each changed row is won or lost, so on a small target a gain can be the luck of a few rows.
    standard_error = np.sqrt(signs.changed / signs.pair.examples)
    gains = gains and signs.gain >= rules.gain_errors * standard_error
    is_ambiguous = signs.prior_ambiguity > rules.prior_change
    if gains and signs.support >= rules.clear_support and signs.is_shifted and not is_ambiguous:
        reason = f"{changes}, and models that adapt in different ways agree on most of the changes."
        return Choice(ADAPTED, LIKELY_HELPED, reason)
    if signs.is_end_to_end:  # The candidates cannot see what the source-only network is blind to.
        reason = "Adapting shows no sign of harm, but simpler models could not confirm a gain."
        return Choice(ADAPTED, UNSURE, reason)
    if loses:
        reason = f"{changes}, and models that adapt in other ways reject most of the changes."
        return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)

    follows_groups = signs.self_trained_weight >= rules.self_trained_weight
    has_grounds = (signs.is_broken or follows_groups) and signs.changed >= rules.few_changes
    if is_ambiguous:
        reason = _two_readings(has_grounds, follows_groups)
        return Choice(ADAPTED if has_grounds else SOURCE_ONLY, UNSURE, reason)
    if signs.changed < rules.few_changes:
        reason = "The target differs from the source, but adapting changes hardly any prediction."
        return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)
    doubt = "and the likely gain is too small to be sure of"
    if gains:
        doubt = "but models that adapt in different ways disagree on many of them"
    kept = ADAPTED if has_grounds and signs.gain > 0 else SOURCE_ONLY
    return Choice(kept, UNSURE, f"{changes}, {doubt}.")


def _harm(signs: Signs, rules: Rules) -> str | None:
    """A sign that a method's training went wrong, whatever the target's class prior is.

    The committee's network is meant to leave the source behind, and its estimate judges it.
    """
    if not signs.is_named_method:
        return None
    pair = signs.pair
    if (before := pair.before.source) and (after := pair.after.source):
        allowed = max(rules.source_drop, 1 / np.sqrt(before.examples))  # A small sample is noisy.
        if before.accuracy - after.accuracy > allowed:
            return "Adapting lost much accuracy on held-out source examples."
    if pair.collapsed:
        return "The adapted model's predictions collapsed onto fewer classes."
    if signs.is_end_to_end and signs.target_prior is not None:
        gaps = [
            total_variation(one.shares, signs.target_prior) for one in (pair.before, pair.after)
        ]
        if gaps[1] > gaps[0] + rules.prior_change:
            return "Adapting moved the predictions away from the class shares that you gave."
    return None


def _harm_if_skewed(signs: Signs, rules: Rules) -> str | None:
    """A sign of harm that holds if the target's class prior differs from the source's."""
    before, after = signs.pair.before.shares, signs.pair.after.shares
    if not signs.is_end_to_end or signs.target_prior is not None or not signs.pair.looks_skewed:
        return None
    if total_variation(before, after) <= rules.prior_change:
        return None
    if len(before) == 2:
        return (
            "Adapting moved many answers from one class to the other. With two classes, a shift "
            "in the data and a change in how common the classes are look the same."
        )
    if effective_classes(after) > effective_classes(before):
        return "The target's classes look skewed, and adapting spread its predictions over more."
    return None


def _nothing_to_adapt_to(signs: Signs, rules: Rules) -> str | None:
    pair, looks_alike = signs.pair, not (signs.is_shifted or signs.is_end_to_end)
    if signs.is_named_method and not pair.is_corrected:
        if (distance := pair.before.a_distance) is None:
            return "There are too few examples to tell the target from the source."
        looks_alike |= distance < rules.least_a_distance
    if looks_alike:
        return "The target cannot be told from the source, so there is nothing to adapt to."
    return None


def _two_readings(has_grounds: bool, follows_groups: bool) -> str:
    outcome = "the model that never saw the target is the safe one."
    if has_grounds and follows_groups:
        outcome = "the boundary only follows the groups that the target itself forms."
    elif has_grounds:
        outcome = "only columns that are plainly in another unit, or missing, were corrected."
    return (
        "One of the two classes may have become more common, or the boundary between them may have "
        f"moved. The data alone cannot tell which, so {outcome}"
    )
