"""Whether ARTN and DART would earn a vote on the committee of `auto`.

Each is trained on the first pair of every family, with the network that `auto` would use. Their
answers then join the committee's, and count as much as those of its other networks.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from artn_jax.adapt import adapters
from artn_jax.adapt.committee.candidates import Vote
from artn_jax.adapt.networks import Workdir
from artn_jax.adapt.plan import make_plan
from artn_jax.adapt.request import Options
from artn_jax.studies.pairs.tasks import Pair, read_pairs
from artn_jax.studies.tables import markdown
from benchmarks.replay import Run, adapted, domains, judged

METHODS = {"artn": "ARTN", "dart": "DART"}


def answer_of(method: str, pair: Pair, run: Run) -> np.ndarray:
    """Its probabilities for the committee's sample of the target."""
    keys: dict[str, object] = {"method": method}
    if run.advice.sample.kind == "measurements":
        keys |= {"model.ensemble": True, "model.hidden": (64, 64)}
    options = Options(keys=keys)
    source, target = domains(pair)
    plan, _ = make_plan([source], replace(target, labels=[None] * len(target)), options)
    job = adapters.prepare(plan, plan.hints(), Workdir(), quiet=True)
    return job.train(plan.settings, job.corrected, None).seen.probabilities[run.advice.sample.rows]


def compared(pair: Pair, run: Run) -> dict[str, float]:
    start, ensemble = time.process_time(), run.advice.ensemble
    votes = [Vote(name, answer_of(key, pair, run), "network") for key, name in METHODS.items()]
    seconds, truth = time.process_time() - start, run.truth[run.advice.sample.rows]
    larger = replace(run.advice, ensemble=replace(ensemble, votes=[*ensemble.votes, *votes]))
    plain = judged(run, {})
    return {
        "Source only": plain["source_only"],
        **{vote.name: 100 * float(np.mean(vote.answer.argmax(1) == truth)) for vote in votes},
        "Kept model": plain["accuracy"],
        "With both votes": judged(replace(run, advice=larger), {})["accuracy"],
        "CPU seconds for both": seconds,
    }


def table(rows: pd.DataFrame) -> str:
    """`rows` are indexed by their kind."""
    lines = [
        [kind, len(part), *(f"{mean:.1f}" for mean in part.mean())]
        for kind, part in rows.groupby(level=0, sort=False)
    ]
    return markdown(["Kind", "Families", *rows.columns], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="as for `artn suite`")
    parser.add_argument("--kinds", nargs="+", default=["sensors", "table", "text", "images"])
    arguments = parser.parse_args()
    first: dict[str, Pair] = {}
    for pair in read_pairs(arguments.tasks):
        if pair.kind in arguments.kinds:
            first.setdefault(pair.family, pair)
    rows = [compared(pair, adapted(pair)) for pair in first.values()]
    print(table(pd.DataFrame(rows, [pair.kind for pair in first.values()])))


if __name__ == "__main__":
    main()
