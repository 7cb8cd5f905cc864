"""Adapts a pair once, and then works out what other rules would have made of it.

The committee's answer stands in for the network that would learn it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from artn_jax.adapt import novelty
from artn_jax.adapt.choose import Signs, without_checks
from artn_jax.adapt.committee import Advice, Problem, advise, classifiers, few_labels
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.committee.estimate import calibrate
from artn_jax.adapt.committee.problem import dense
from artn_jax.adapt.committee.weights import weigh
from artn_jax.adapt.hints import Hints
from artn_jax.adapt.request import Options
from artn_jax.adapt.rules import RULES, Rules
from artn_jax.analysis.records import ADAPTED, LIKELY_HELPED, SOURCE_ONLY
from artn_jax.data.readers.meaning.collection import Collection
from artn_jax.data.rows import SparseRows
from artn_jax.inference.novelty import LIKELY_UNKNOWN
from artn_jax.runs.settings import Keys
from artn_jax.studies.pairs.peers import peer_scores
from artn_jax.studies.pairs.tasks import Pair, load, some_of_domain
from artn_jax.studies.pairs.trial import Trial, run_trial
from artn_jax.studies.pairs.variants import in_long_tail, with_novel_classes

# Other values for some constants, and False for the name of a candidate that is left out.
Changes = Mapping[str, Any]

# The candidates must be fitted again when one of these changes. The others only weigh and judge.
REFITTING = (
    *("least_move", "price_of_a_move", "plain_move", "false_alarms"),
    *("c_for_embeddings", "neighbour_weight"),
    *("names_weight", "names_skills"),
)
_FALSE_CLAIM = 4  # How many true claims of a gain one false claim undoes.
_SIGLIP_IMAGES = 400  # Of a domain. It takes four times as long as DINOv2-small to embed one.


@dataclass(frozen=True)
class Run:
    """One pair as it was adapted. Its arrays are of the whole target."""

    kind: str
    family: str
    advice: Advice
    signs: Signs
    before: np.ndarray  # The source-only model's classes.
    truth: np.ndarray
    peers: Mapping[str, float]
    labels: int = 0  # How many rows the committee may ask for.

    @property
    def candidates(self) -> list[str]:
        return [label_of(vote, self.advice.sample) for vote in self.advice.ensemble.votes]


def domains(pair: Pair) -> tuple[Collection, Collection]:
    reading = Options().reading
    return load(pair.path(pair.source), reading), load(pair.path(pair.target), reading)


def run_of(pair: Pair, trial: Trial, peers: Mapping[str, float] | None = None) -> Run:
    outcome = trial.outcome
    assert outcome.adapted.signs is not None
    before = outcome.source_only.trained.seen.predicted
    advice, signs = outcome.advice, outcome.adapted.signs
    return Run(pair.kind, pair.family, advice, signs, before, trial.truth, peers or {})


def _random_rows(count: int, most: int) -> np.ndarray:
    """A mask of `count` rows that keeps at most `most` of them."""
    return np.asarray(np.random.default_rng(0).permutation(count) < most)


def at_most(domain: Collection, examples: int) -> Collection:
    return some_of_domain(domain, _random_rows(len(domain), examples))


def adapted(pair: Pair) -> Run:
    (source, target), options = domains(pair), Options()
    return run_of(pair, run_trial([source], target, options), peer_scores(source, target, options))


def with_siglip(pair: Pair) -> Run:
    source, target = (at_most(domain, _SIGLIP_IMAGES) for domain in domains(pair))
    return run_of(pair, run_trial([source], target, Options(keys={"model.backbone": "siglip"})))


def as_word_counts(pair: Pair) -> Run:
    """A pair of tables that hold nothing but a text."""
    both = domains(pair)
    texts = [one.content.text(one.content.names[0]) for one in both]
    counter = CountVectorizer(max_features=5000, dtype=np.float32).fit(texts[0] + texts[1])
    source, target = (
        Collection(
            one.path,
            "vectors",
            SparseRows(csr_array(counter.transform(x))),
            one.labels,
            labels_given=True,
        )
        for one, x in zip(both, texts, strict=True)
    )
    return run_of(pair, run_trial([source], target, Options()))


def as_open_set(pair: Pair) -> Run | None:
    """As in the variant `open_set`. The target's novel rows have the class after the last."""
    if not (both := with_novel_classes(*domains(pair), source_thirds=1)):
        return None
    return run_of(pair, run_trial(both[:1], both[1], Options(unknown=True)))


def skewed(run: Run, seed: int) -> Run:
    """The same source-only model, on a target that is thinned as in the variant `long_tail`."""
    return _on_rows(run, in_long_tail(run.truth, np.random.default_rng(seed)))


def small(run: Run, rows: int) -> Run:
    """The same source-only model, on so many random rows of the target."""
    return _on_rows(run, _random_rows(len(run.truth), rows))


def _on_rows(run: Run, kept: np.ndarray) -> Run:
    problem, baseline = run.advice.problem, run.advice.baseline
    problem = replace(
        problem,
        target=problem.target[kept],
        rows=np.arange(kept.sum()),
        given=problem.given[kept],
        is_novel=problem.is_novel[kept],
    )
    advice = advise(problem, replace(baseline, probabilities=baseline.probabilities[kept]))
    return replace(run, advice=advice, before=run.before[kept], truth=run.truth[kept], peers={})


def in_new_unit(run: Run) -> Run:
    """The same table, with the target's most telling column of numbers multiplied by ten."""
    advice = run.advice
    problem, classify = advice.problem, advice.baseline.classify
    assert classify is not None
    source, target = np.nan_to_num(advice.sample.source), np.array(problem.target)
    target[:, np.argmax(classifiers.importances(advice.sample, source) * problem.numeric)] *= 10
    baseline = replace(advice.baseline, probabilities=classify(target))
    advice = advise(replace(problem, target=target), baseline)
    return replace(run, advice=advice, before=baseline.probabilities.argmax(1), peers={})


def rules_with(changes: Changes) -> Rules:
    return replace(RULES, **{x.name: changes[x.name] for x in fields(RULES) if x.name in changes})


def label_of(vote: Vote, sample: Problem) -> str:
    return f"{sample.kind}: {vote.name}"


def readvised(run: Run, changes: Changes) -> Advice:
    """Unless the candidates are fitted again, the second round keeps the start that it had."""
    rules, advice = rules_with(changes), run.advice
    if any(getattr(rules, name) != getattr(RULES, name) for name in REFITTING):
        advice = advise(replace(advice.problem, rules=rules), advice.baseline)
    sample, likelihood = replace(advice.sample, rules=rules), advice.evidence.likelihood
    evidence = replace(
        advice.evidence,
        clustered=float(np.interp(advice.evidence.kappa, rules.cluster_kappas, (0, 1))),
        likelihood=replace(likelihood, own_drift=rules.own_drift * bool(likelihood.own_drift)),
    )
    votes = [vote for vote in advice.ensemble.votes if changes.get(label_of(vote, sample), True)]
    # The class names get their share apart from the weighing.
    ensemble = advice.ensemble if sample.names is not None else weigh(votes, evidence, sample)
    left_out = advice.left_out
    if run.labels:
        space, rows = advice.spaces.logarithmic, np.arange(len(sample.rows))
        asked = few_labels.most_useful(sample, space, ensemble.answer, rows, run.labels)
        given = np.where(np.isin(rows, asked), run.truth[sample.rows], -1)
        sample = replace(sample, given=given)
        ensemble, left_out = few_labels.use_labels(ensemble, sample, space, evidence)
    posterior = calibrate(ensemble, sample, evidence.source_accuracy, left_out)
    return replace(
        advice,
        sample=sample,
        evidence=evidence,
        ensemble=ensemble,
        posterior=posterior,
        left_out=left_out,
    )


def judged(run: Run, changes: Changes) -> dict[str, float]:
    """The figures of the model that would be kept, on the sample's rows that have no label."""
    advice, before = readvised(run, changes), run.before
    after, rows, given = before.copy(), advice.sample.rows, advice.sample.given
    after[rows] = advice.labels
    after = advice.without_own_label(after)
    was_right, is_right = (x[rows] == given for x in (before, after))
    signs = replace(
        run.signs,
        pair=replace(run.signs.pair, examples=len(before)),
        gain=advice.estimate(after).value - advice.estimate(before).value,
        changed=float(np.mean((before != after)[rows])),
        support=advice.support(before, after),
        is_shifted=advice.evidence.is_shifted,
        is_broken=advice.evidence.is_broken,
        self_trained_weight=advice.self_trained_weight,
        prior_ambiguity=advice.prior_ambiguity(before, after),
        labels=int(np.sum(given >= 0)),
        wins=int(np.sum(is_right & ~was_right)),
        losses=int(np.sum(was_right & ~is_right)),
    )
    choice = without_checks(signs, advice.sample.rules)
    kept, scored = after if choice.kept == ADAPTED else before, rows[given < 0]
    baseline, accuracy = (float(np.mean((x == run.truth)[scored])) for x in (before, kept))
    estimate, claims = advice.estimate(kept), choice.verdict == LIKELY_HELPED
    truth, has_gained = run.truth[scored], accuracy >= baseline + 0.01
    miss = max(estimate.low - accuracy, accuracy - estimate.high, 0)
    recalls = [np.mean(kept[scored][truth == label] == label) for label in np.unique(truth)]
    return {
        "source_only": 100 * baseline,
        "accuracy": 100 * accuracy,
        "mean_recall": 100 * float(np.mean(recalls)),
        "closeness": -100 * abs(estimate.value - accuracy),
        # Gneiting and Raftery's score of a 90% interval: its width, and 20 times any miss.
        "interval": -100 * (estimate.high - estimate.low + 20 * miss),
        "low_holds": estimate.low <= accuracy,
        "holds": miss == 0,
        "claims": claims,
        "true_claims": claims and has_gained,
        "credit": 100 * claims * (1 if has_gained else -_FALSE_CLAIM),
    }


def screened(run: Run, changes: Changes) -> dict[str, float]:
    """The mean of the shares of known rows that are kept, and of any novel rows that are found."""
    problem, advice = replace(run.advice.problem, rules=rules_with(changes)), run.advice
    if problem.kind == "measurements":
        problem = replace(problem, source=advice.move_source(problem.source, problem.domains))
    hints = Hints(tuple(map(str, range(problem.class_count))), problem.given, unknown=True)
    scores = novelty.fit(problem, None, hints).novelty.score(dense(problem.target, problem.rows))
    is_novel = (run.truth < 0) | (run.truth >= problem.class_count)
    right = (scores > LIKELY_UNKNOWN) == is_novel
    shares = [right[rows].mean() for rows in (is_novel, ~is_novel) if rows.any()]
    return {"screening": 100 * float(np.mean(shares))}


def retrained(pair: Pair, given: Sequence[int], changes: Changes) -> dict[str, float]:
    """A whole run of DART, for the constants that shape a named method's training."""
    source, target = domains(pair)
    options = Options(keys={"method": "dart"})
    row = run_trial([source], target, options, given, rules_with(changes)).row()
    return {"adapted": row["adapted"]}


class NamedRun(NamedTuple):
    signs: Signs
    accuracies: Mapping[str, float]  # Of the source-only model and the adapted one.


def with_dart(source: Collection, target: Collection, keys: Keys) -> NamedRun:
    trial = run_trial([source], target, Options(keys={**keys, "method": "dart"}))
    signs, row = trial.outcome.adapted.signs, trial.row()
    assert signs is not None
    return NamedRun(signs, {name: row[name] for name in (SOURCE_ONLY, ADAPTED)})


def chosen(run: NamedRun, changes: Changes) -> dict[str, float]:
    return {"accuracy": run.accuracies[without_checks(run.signs, rules_with(changes)).kept]}
