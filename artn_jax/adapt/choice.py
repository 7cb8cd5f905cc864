"""Which model to keep, and what to say of it."""

from artn_jax.adapt.committee import Advice
from artn_jax.adapt.hints import Hints
from artn_jax.analysis import harm
from artn_jax.analysis.records import (
    ADAPTED,
    LIKELY_HELPED,
    NOT_ADAPTED,
    SOURCE_ONLY,
    UNSURE,
    Choice,
)

NOT_ASKED = Choice(SOURCE_ONLY, NOT_ADAPTED, "No adaptation was asked for.")


def from_advice(advice: Advice) -> Choice:
    return Choice(ADAPTED if advice.keep_adapted else SOURCE_ONLY, advice.verdict, advice.reason)


def for_named_method(advice: Advice, pair: harm.Comparison, hints: Hints) -> Choice:
    """The committee's choice, unless training itself plainly went wrong."""
    if advice.keep_adapted and not len(hints.given_rows) and (reason := harm.plain_harm(pair)):
        return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)
    return from_advice(advice)


def for_end_to_end(advice: Advice, pair: harm.Comparison, hints: Hints) -> Choice:
    """Signs of harm decide, and the committee can only confirm.

    It sees the source-only network's features, and so cannot see what that network is blind to.
    """
    if not len(hints.given_rows):
        if reason := harm.plain_harm(pair):
            return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)
        if hints.shares is not None:
            if reason := harm.harm_to_shares(pair, hints.shares.tolist()):
                return Choice(SOURCE_ONLY, NOT_ADAPTED, reason)
        elif reason := harm.possible_harm(pair):
            return Choice(SOURCE_ONLY, UNSURE, reason)
    elif not advice.keep_adapted:
        return from_advice(advice)  # Labels show what the features cannot.
    if advice.verdict == LIKELY_HELPED:
        return from_advice(advice)
    reason = "Adapting shows no sign of harm, but simpler models could not confirm that it helped."
    return Choice(ADAPTED, UNSURE, reason)


def with_new_classes(choice: Choice) -> Choice:
    """The source-only model can never answer with a class that only a given label has."""
    if choice.kept == ADAPTED:
        return choice
    return Choice(ADAPTED, UNSURE, "Only the adapted model knows the classes that you added.")


def without_summaries(choice: Choice) -> Choice:
    """A source that was guessed from the target cannot vouch for what is learned from it."""
    if choice.verdict != LIKELY_HELPED:
        return choice
    return Choice(choice.kept, UNSURE, f"{choice.reason} But they all rest on a guessed source.")


def overridden(choice: Choice, keep: str) -> Choice:
    """What `--keep` makes of a choice. It cannot make the evidence any stronger."""
    if keep in ("auto", choice.kept):
        return choice
    other = "adapted" if choice.kept == ADAPTED else "source-only"
    reason = f"You asked for it. The evidence was for the {other} model. {choice.reason}"
    return Choice(keep, UNSURE if keep == ADAPTED else NOT_ADAPTED, reason)
