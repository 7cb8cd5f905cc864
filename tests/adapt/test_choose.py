"""The kept model and the verdict: each row of the manual's table, and then whole runs."""

import re
from dataclasses import fields, replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from artn_jax import DomainAdaptationClassifier, Term, get_method
from artn_jax.adapt.choose import Assessed, Paired, Signs, choose, overridden
from artn_jax.adapt.rules import RULES
from artn_jax.analysis import harm
from artn_jax.analysis.records import Choice, Facts
from artn_jax.inference.scoring import Score
from tests.adapt.committee.problems import blobs, drifted

PAGE = (Path(__file__).parents[2] / "docs" / "how-auto-works.md").read_text()
MANUAL = {
    int(number) if number.isdecimal() else number: (kept.replace(" ", "_"), verdict)
    for number, verdict, kept in re.findall(
        r"^\| (C?\d+) \|.*\| `(\w+)` \| ([\w ]+) \|$", PAGE, re.M
    )
}
EVEN, SKEWED = (0.1,) * 10, (0.5, 0.42) + (0.01,) * 8
NAMED, RAW = {"is_named_method": True}, {"is_named_method": True, "is_end_to_end": True}


def facts(shares=EVEN, accuracy=0.95, distance=1.5):
    return Facts("m", Score(accuracy, 500), shares, None, 0, 0, distance)


def pair(before=None, after=None, examples=1000, is_corrected=False):
    return {
        "pair": harm.Comparison(before or facts(), after or facts(), EVEN, examples, is_corrected)
    }


def choice_for(changes):
    """Without changes, the signs are those of a plain success."""
    others = {key: value for key, value in changes.items() if key != "checks"}
    signs = replace(Signs(**pair(), gain=0.1, changed=0.2, support=0.5), **others)
    return choose([Assessed(None, None), Assessed(None, None, signs)], RULES, changes.get("checks"))


FORGOT, SPREAD = pair(after=facts(accuracy=0.7)), pair(facts(SKEWED))
TINY = pair(facts(distance=None), examples=9, is_corrected=True)
ALIKE = {"is_shifted": False}
CASES = [
    ("C1", NAMED | FORGOT | {"checks": Paired(50, 5, 0)}, "hardly give such a lead"),
    ("C1", ALIKE | {"checks": Paired(9, 7, 1)}, "hardly give such a lead"),
    ("C2", {"labels": 30, "wins": 9, "checks": Paired(50, 0, 5)}, "hardly give such a lead"),
    ("C3", ALIKE | {"checks": Paired(50, 4, 0)}, "could be chance"),
    ("C4", {"checks": Paired(50, 2, 6)}, "could be chance"),
    ("C5", ALIKE | {"checks": Paired(50, 1, 0)}, "nothing to adapt to"),
    ("C6", {"checks": Paired(50, 0, 1)}, "does not tell them apart"),
    ("C6", {"checks": Paired(10, 0, 0)}, "does not tell them apart"),
    ("C7", {"gain": 0.02, "checks": Paired(50, 3, 2)}, "does not tell them apart"),
    (8, {"checks": Paired(9, 0, 4)}, "too few to judge"),
    (1, NAMED | FORGOT | {"labels": 8, "wins": 5}, "favour the changes"),
    (2, NAMED | FORGOT, "held-out source"),
    (2, NAMED | FORGOT | {"labels": 1, "wins": 1}, "held-out source"),
    (2, NAMED | FORGOT | {"labels": 30, "wins": 6, "losses": 4}, "held-out source"),
    (2, NAMED | pair(after=facts(SKEWED)), "collapsed"),
    (2, RAW | SPREAD | {"target_prior": SKEWED}, "shares that you gave"),
    (3, RAW | SPREAD, "look skewed"),
    (3, RAW | SPREAD | {"labels": 30, "wins": 1, "losses": 9}, "look skewed"),
    (4, {"labels": 30, "wins": 1, "losses": 9, "gain": -0.2}, "speak against"),
    (5, RAW | SPREAD | {"labels": 30, "wins": 5, "losses": 3, "support": 0}, "favour the changes"),
    (5, pair(examples=19) | {"labels": 10, "wins": 2}, "favour the changes"),
    (6, {"labels": 30, "wins": 3, "losses": 3}, "no clear gain"),
    (6, {"labels": 30, "gain": 0, "is_shifted": False}, "no clear gain"),
    (7, {"is_shifted": False}, "nothing to adapt to"),
    (7, {"is_shifted": False, "labels": 1}, "nothing to adapt to"),
    (7, NAMED | pair(facts(distance=0.05)), "nothing to adapt to"),
    (7, NAMED | pair(facts(distance=None), examples=9), "too few examples"),
    (8, {}, "agree on most"),
    (8, FORGOT, "agree on most"),
    (8, NAMED | pair(examples=20), "agree on most"),
    (8, NAMED | TINY | {"gain": 0.15}, "agree on most"),
    (8, RAW | SPREAD | {"target_prior": EVEN}, "agree on most"),
    (9, RAW | {"gain": -0.1, "support": -0.5}, "no sign of harm"),
    (10, {"gain": -0.3, "is_broken": True, "prior_ambiguity": 0.3}, "reject most"),
    (11, {"prior_ambiguity": 0.3, "is_broken": True}, "only columns"),
    (11, {"prior_ambiguity": 0.3, "self_trained_weight": 0.5}, "follows the groups"),
    (12, {"prior_ambiguity": 0.3}, "the safe one"),
    (12, {"prior_ambiguity": 0.3, "labels": 1, "wins": 1}, "the safe one"),
    (13, {"changed": 0.005, "gain": 0.002, "is_broken": True}, "hardly any"),
    (14, {"support": 0.2, "self_trained_weight": 0.5}, "disagree on many"),
    (14, {"gain": 0.02, "is_broken": True}, "too small"),
    (14, NAMED | TINY | {"is_broken": True}, "too small"),
    (15, pair(examples=19), "too small"),
    (15, {"support": 0.2}, "disagree on many"),
    (15, {"gain": 0.02}, "too small"),
]


@pytest.mark.parametrize(("row", "changes", "words"), CASES)
def test_each_row_of_the_manual_holds(row, changes, words):
    choice = choice_for(changes)
    assert (choice.kept, choice.verdict) == MANUAL[row] and words in choice.reason


def test_no_row_of_the_manual_lacks_a_case():
    assert set(MANUAL) == {row for row, _, _ in CASES}


def test_an_added_class_or_a_guessed_source_makes_the_verdict_unsure():
    for changes in ({"is_shifted": False, "adds_classes": True}, {"source_is_guessed": True}):
        choice = choice_for(changes)
        assert (choice.kept, choice.verdict) == ("adapted", "unsure")


def test_a_saved_model_is_given_up_only_for_labels_groups_or_a_new_unit():
    saved = {"source_is_saved": True}
    assert choice_for({}).kept == "adapted" and choice_for(saved).kept == "source_only"
    for grounds in ({"labels": 30}, {"self_trained_weight": 1}, {"is_broken": True}):
        assert choice_for(saved | grounds).kept == "adapted"


def test_keep_cannot_make_a_verdict_stronger():
    against = Choice("source_only", "not_adapted", "No shift.")
    assert overridden(against, "auto") == overridden(against, "source_only") == against
    assert overridden(against, "adapted").verdict == "unsure"


def test_collapse_and_class_shift_are_warned_of():
    warnings = harm.harm_warnings(pair(after=facts(SKEWED))["pair"])
    assert [text.partition(":")[0] for text in warnings] == ["Collapse", "Class shift"]


def test_every_tuned_constant_is_in_use():
    code = "".join(map(Path.read_text, (Path(__file__).parents[2] / "artn_jax").rglob("*.py")))
    assert [field.name for field in fields(RULES) if f"rules.{field.name}" not in code] == []


X, Y = blobs([50] * 4, seed=1)
TARGET, TRUTH = blobs([50] * 4, seed=2)


def test_the_verdict_is_about_the_saved_network_and_not_the_committee():
    config = {"optimizer.learning_rate": 1e-7}
    model = DomainAdaptationClassifier(steps=100, config=config).fit(X, Y, drifted(TARGET))
    accuracy = model.score(drifted(TARGET), TRUTH)
    assert accuracy < 0.6 and model.verdict_name_ != "likely_helped"
    assert model.estimated_accuracy_["value"] == pytest.approx(accuracy, abs=0.15)


def test_the_adapted_model_knows_a_class_that_the_target_lacks_in_the_targets_units():
    later = 3 * TARGET + 40
    model = DomainAdaptationClassifier(steps=100).fit(X, Y, later[TRUTH < 3])
    assert model.adapted_ and model.score(later[TRUTH == 3], TRUTH[TRUTH == 3]) > 0.9


@pytest.mark.parametrize("labels", [0, 1])
def test_a_method_that_forgets_the_source_is_rejected_with_or_without_a_label(labels):
    def one_answer(context):
        return -jnp.mean(context.source.logits[:, 0] - context.source.logits[:, 1:].max(1))

    method = get_method("adabn").with_term(Term("one_answer", one_answer, 10.0))
    given = np.where(np.arange(len(TRUTH)) < labels, TRUTH, -1)
    model = DomainAdaptationClassifier(method, steps=100).fit(X, Y, TARGET + 0.5, given)
    assert not model.adapted_ and "held-out source" in model.verdict_
    assert model.score(TARGET + 0.5, TRUTH) > 0.9
