"""Class names vote as far as they are right about the source."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from artn_jax.adapt.committee import advise
from artn_jax.analysis import wording
from artn_jax.analysis.records import Adaptation, Choice
from artn_jax.inference.class_names import as_words
from tests.adapt.committee.problems import accuracy, pose

NAMES = np.eye(4, 12, dtype=np.float32)


def photographs(seed, backdrops):
    """Each class shows faintly in its name's column, and strongly in that of its backdrop."""
    rng = np.random.default_rng(seed)
    labels = np.arange(200) % 4
    x = 0.1 * rng.normal(size=(200, 12)) + NAMES[labels] + 3 * np.eye(4, 12, 4)[backdrops(labels)]
    return x.astype(np.float32), labels


@pytest.fixture(scope="module")
def misled():
    """The backdrops give the source's classes away, and two of them swap in the target."""
    source, labels = photographs(0, lambda y: y)
    target, truth = photographs(1, lambda y: np.array([1, 0, 2, 3])[y])
    problem, baseline = pose(source, labels, target, "embeddings")
    return problem, baseline, truth, advise(problem, baseline)


def test_good_names_correct_what_all_models_of_the_source_get_wrong(misled):
    problem, baseline, truth, without = misled
    advice = advise(replace(problem, names=NAMES), baseline)
    assert accuracy(without, truth) < 0.6 and accuracy(advice, truth) > 0.9
    assert advice.members[-1].name == "class names"
    assert sum(member.weight for member in advice.members) == pytest.approx(1)


@pytest.mark.parametrize("order", [[1, 2, 3, 0], [0, 0, 0, 0], [0, 1, 3, 2]])
def test_names_that_fail_on_the_source_change_nothing(misled, order):
    problem, baseline, _, without = misled
    advice = advise(replace(problem, names=NAMES[order]), baseline)
    np.testing.assert_array_equal(advice.pseudo_labels, without.pseudo_labels)
    assert advice.members == without.members


@pytest.mark.parametrize(
    "name", ["desk lamp", "Desk_Lamp", "DeskLamp", "03-desk-lamp", "DESK LAMP"]
)
def test_a_folders_name_is_read_as_words(name):
    assert as_words(name) == "desk lamp"


@pytest.mark.parametrize("verdict", ["unsure", "likely_helped"])
@pytest.mark.parametrize("could", [True, False])
def test_siglip_is_suggested_only_for_an_unsure_verdict_on_photographs(verdict, could):
    choice = Choice("adapted", verdict, "")
    adaptation = Adaptation(choice, choice, could_use_names=could)
    summary = SimpleNamespace(adaptation=adaptation, kept=SimpleNamespace(measured=None))
    steps = wording.next_steps(summary, "run")
    assert ("--backbone siglip" in " ".join(steps)) == (could and verdict == "unsure")
