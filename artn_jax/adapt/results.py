"""The contents of `results.json`."""

import dataclasses
from typing import Any

from artn_jax.adapt.finishing import Candidate
from artn_jax.adapt.pipeline import Outcome
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, ModelSummary, Summary
from artn_jax.inference.scoring import Score


def results_of(outcome: Outcome, summary: Summary) -> dict[str, Any]:
    """The kept model's figures, the verdict, and then both models' figures."""
    assert summary.adaptation is not None
    adaptation, choice = summary.adaptation, summary.adaptation.choice
    both = {
        SOURCE_ONLY: _of_model(outcome.source_only, summary.before, summary.classes),
        ADAPTED: _of_model(outcome.adapted, summary.after, summary.classes),
    }
    verdict = {
        "kept": choice.kept,
        "verdict": choice.verdict,
        "reason": choice.reason,
        "warnings": summary.warnings,
        "agreement": summary.agreement,
        "round": adaptation.round,
        "given_labels": adaptation.given_labels,
        "strangers": adaptation.strangers,
        "target_left_out": dataclasses.asdict(summary.left_out),
        "candidates": [dataclasses.asdict(opinion) for opinion in adaptation.opinions],
        "sources": [dataclasses.asdict(source) for source in adaptation.sources],
    }
    return both[choice.kept] | verdict | both


def _of_model(
    candidate: Candidate, found: ModelSummary, classes: tuple[str, ...]
) -> dict[str, Any]:
    facts = found.facts
    return {
        **candidate.results,
        **_of_score("source", facts.source, classes),
        **_of_score("target", found.target, classes),
        "estimated_accuracy": dataclasses.asdict(found.estimate) if found.estimate else None,
        "shares": facts.shares,
        "atc": facts.atc,
        "infomax": facts.infomax,
        "bnm": facts.bnm,
        "a_distance": facts.a_distance,
    }


def _of_score(domain: str, score: Score | None, classes: tuple[str, ...]) -> dict[str, Any]:
    recalls = dict(zip(classes, score.recalls, strict=False)) if score else None
    return {
        f"{domain}_accuracy": score.accuracy if score else None,
        f"{domain}_test_examples": score.examples if score else 0,
        f"{domain}_mean_recall": score.mean_recall if score else None,
        f"{domain}_recalls": recalls,
    }
