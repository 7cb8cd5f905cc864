"""Every rule for the kept model and the verdict, when the label is a number."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from artn_jax.analysis.records import (
    ADAPTED,
    LIKELY_HELPED,
    NOT_ADAPTED,
    SOURCE_ONLY,
    UNSURE,
    Choice,
)

_BY_CHANCE = 0.05
_LEANING = 0.16  # One standard error.
_FEWEST_LABELS = 5
_FEWEST_EXAMPLES = 30  # A network that follows the candidates on fewer rows knows too little.


@dataclass(frozen=True)
class Signs:
    correction: float  # The share of the shift that was taken for the instrument's.
    examples: int  # Of the target.
    is_named_method: bool
    # On each labelled row, the source-only model's squared error less the adapted one's, which
    # did not see that label.
    gains: np.ndarray


def choose(signs: Signs | None, checks: np.ndarray | None = None) -> Choice:
    """`checks` are gains as in `Signs`, on the random sample. None means no adapted model."""
    if signs is None:
        return Choice(SOURCE_ONLY, NOT_ADAPTED, "No adaptation was asked for.")
    choice = _without_labels(signs)
    if len(signs.gains):
        usual = Choice(ADAPTED, UNSURE, "The adapted model was fitted to your labels.")
        choice = _by_errors(signs.gains, "given label(s), each left out in turn", usual)
    return choice if checks is None else _by_errors(checks, "checked example(s)", choice)


def _without_labels(signs: Signs) -> Choice:
    if signs.correction >= 0.5:
        reason = (
            "The inputs moved in ways that the source's own examples never do, as when the "
            "instrument changes. So the adapted model undoes that move."
        )
        return Choice(ADAPTED, UNSURE, reason)
    cause = "Nothing shows that the instrument moved rather than the population"
    if signs.is_named_method:
        return Choice(SOURCE_ONLY, UNSURE, f"{cause}, and aligning two populations does harm.")
    if signs.examples < _FEWEST_EXAMPLES:
        return Choice(SOURCE_ONLY, NOT_ADAPTED, f"{cause}, and the target is small.")
    reason = f"{cause}, so the domains were not aligned. The adapted model follows several others."
    return Choice(ADAPTED, UNSURE, reason)


def _by_errors(gains: np.ndarray, what: str, earlier: Choice) -> Choice:
    """A paired t test. `earlier` settles a draw."""
    where = f"On the {len(gains):,} {what}"
    if len(gains) < _FEWEST_LABELS:
        return earlier
    size = abs(gains.mean()) / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-30)
    by_chance, leader = stdtr(len(gains) - 1, -size), ADAPTED if gains.mean() > 0 else SOURCE_ONLY
    lead = f"{where}, the {'adapted' if leader == ADAPTED else 'source-only'} model errs less"
    if by_chance <= _BY_CHANCE:
        verdict = LIKELY_HELPED if leader == ADAPTED else NOT_ADAPTED
        return Choice(leader, verdict, f"{lead}. Chance would hardly give such a lead.")
    if by_chance <= _LEANING:
        return Choice(leader, UNSURE, f"{lead}, but that could be chance.")
    return Choice(earlier.kept, UNSURE, f"{where}, the models err alike. {earlier.reason}")
