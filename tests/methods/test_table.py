"""Which terms a method runs: those of its own file, those that it borrows, and added ones."""

from dataclasses import replace

import pytest

from artn_jax import Term, get_method, load_settings
from artn_jax.methods import artn, dann, dart, discrepancy, joint, rtn, table
from artn_jax.methods.table import METHODS, build_method
from artn_jax.runs.recipes import method_of
from tests.helpers import random_batch, run_recipe, tiny_recipe


def seven(context):
    return 7.0 + 0 * context.source.logits.sum()


def names(terms):
    return [term.name for term in terms]


def test_changing_artns_class_or_domain_term_changes_what_artn_trains(monkeypatch):
    monkeypatch.setattr(artn, "classification", lambda keys: Term("class", seven))
    monkeypatch.setattr(dann, "features", lambda c: (0 * c.source.features, 0 * c.target.features))
    metrics = run_recipe(tiny_recipe("artn", steps=1), [random_batch()])[1][0]
    assert metrics["loss/class"] == 7
    assert metrics["loss/domain"] == pytest.approx(1.3863, abs=1e-4)  # D sees only zeros.


@pytest.mark.parametrize("borrowed", [{}, {"entropy": 0.1, "discrepancy": "coral", "domain": 1.0}])
@pytest.mark.parametrize(
    ("name", "file"),
    [("artn", artn), ("dann", dann), ("dart", dart), ("joint", joint), ("rtn", rtn)]
    + [("cmd", discrepancy)],
)
def test_a_methods_terms_are_those_of_its_own_file(name, file, borrowed, monkeypatch):
    keys, written = replace(METHODS[name].keys, **borrowed), file.one_phase
    monkeypatch.setattr(
        file, "one_phase", lambda *terms: written(*(replace(t, function=seven) for t in terms))
    )
    changed = [term for term in build_method(name, keys).terms() if term.function is seven]
    assert changed == list(file.method(keys).terms())


def test_the_keys_add_each_part_of_the_other_papers_once():
    everything = replace(METHODS["joint"].keys, discrepancy="coral")
    first, *others = (
        replace(build_method(name, everything), name="")
        for name in ("joint", "source_only", "dann", "artn", "dart", "rtn", "dan", "adda")
    )
    assert names(first.terms()) == ["class", "domain", "cosine", "entropy", "discrepancy"]
    assert all(other == first for other in others)


@pytest.mark.parametrize(
    ("config", "acts"),
    [
        ("usps_mnist:joint_plus", [False, True, True]),
        ("usps_mnist:adda", [False, True]),
        ("usps_mnist:cycada", [False, False, True, True]),
        ("usps_mnist:source_only", [True]),
    ],
)
def test_an_added_term_acts_in_each_phase_that_adapts(config, acts):
    method = method_of(load_settings(config)).with_term(Term("seven", seven))
    phases = map(method.phase, range(len(method.phases)))
    assert [any("seven" in names(u.terms) for u in phase.updates) for phase in phases] == acts


def test_the_families_of_methods_follow_from_the_table():
    assert table.CLOSED_FORMS == ("tca", "gfk", "sa", "lssa")
    assert "cycada" in table.TRANSLATORS and not get_method("dann").translations
