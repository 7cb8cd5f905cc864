"""`artn check`, from a model and some batches to `check.json` and `check.html`."""

import dataclasses
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt.folder import evaluation, labelling, sheets
from artn_jax.adapt.folder.rounds import Answer
from artn_jax.adapt.request import USUAL_QUESTIONS
from artn_jax.adapt.scoring import Target, split_target
from artn_jax.analysis import charts, number_wording
from artn_jax.analysis.report import template
from artn_jax.data.readers.options import Reading
from artn_jax.data.rows import sample_rows
from artn_jax.drift.findings import ADAPT, LABEL, MEND, NO_PROFILE, NOTHING, Finding, Verdict, judge
from artn_jax.drift.profiling import Sampler
from artn_jax.errors import ArtnError, BadCell
from artn_jax.inference.model import Model
from artn_jax.inference.number_scores import Figure, number_score
from artn_jax.inference.outputs import decide
from artn_jax.inference.predict import Part, predict_parts, read_in_parts
from artn_jax.inference.scoring import exact_interval

_ACTIONS = {
    NOTHING: "There is nothing to do.",
    MEND: "Mend that in the file, and then run",
    ADAPT: "Adapt again:",
    LABEL: "Label some rows, and adapt with them:",
}
_MOST_FINDINGS = 10  # That are put into words.


@dataclass(frozen=True)
class Batch:
    name: str
    examples: int
    verdict: Verdict
    commands: dict[str, str]  # By action.
    score: Figure | None = None  # The accuracy or the RMSE, if the batch has labels.
    score_name: str = "accuracy"
    questions: str | None = None  # The sheet that `LABEL` asks for.

    def lines(self) -> list[str]:
        lines = [
            f"{one.text} {_ACTIONS[one.action]}"
            + (f" `{self.commands[one.action]}`" if one.action in self.commands else "")
            for one in self.verdict.findings[:_MOST_FINDINGS]
        ]
        if (more := len(self.verdict.findings) - len(lines)) > 0:
            lines.append(f"check.json has {more:,} more finding(s).")
        if self.score:
            lines.append(f"By its own labels, the {self.score_name} is {self.score_text}.")
        return lines

    @property
    def score_text(self) -> str:
        if self.score and self.score_name == "accuracy":
            return "{1:.1%} ({0:.1%} to {2:.1%})".format(*dataclasses.astuple(self.score))
        return number_wording.with_interval(self.score)


def check_files(
    location: str, paths: Sequence[str], output: str | None, reading: Reading, batch_size: int = 0
) -> tuple[list[Batch], list[str]]:
    """The batches in their order, and notes on the model. It writes into `output`, if given."""
    model, batches = Model.load(location), []
    given = evaluation.given_to(files.resolve(location))
    for number, path in enumerate(paths, start=1):
        sheet = f"to_label_{number}.csv"
        commands = _commands(location, path, output and str(Path(output, sheet)), model)
        batches.append(_check(model, path, reading, batch_size, given, commands))
    notes = [] if model.profile else [NO_PROFILE]
    if output is not None:
        _write(files.resolve(output), location, batches, notes)
    return batches, notes


def overview(batches: Sequence[Batch]) -> list[list[str]]:
    scored = next((batch.score_name for batch in batches if batch.score), None)
    rows = [["batch", "examples", "shift", "status", *([scored] if scored else [])]]
    for one in batches:
        shift = "-" if one.verdict.shift is None else f"{one.verdict.shift:.1f}"
        rows.append([one.name, f"{one.examples:,}", shift, one.verdict.status])
        rows[-1] += [one.score_text] if scored else []
    return rows


def _check(
    model: Model,
    path: str,
    reading: Reading,
    batch_size: int,
    given: Sequence[Answer],
    commands: dict[str, str],
) -> Batch:
    sampler, truths, answers, missing, questions = Sampler(model), [], [], [], None
    try:
        for part in predict_parts(model, read_in_parts(model, [path], reading, True), batch_size):
            sampler.add(part.inputs, part.prediction)
            missing, questions = sorted(part.examples.unshared), questions or _questions(part)
            if any(label is not None for label in part.examples.labels):
                truth, outputs = _truth(model, part, given), part.prediction.probabilities
                found = outputs[:, 0] if model.output.is_number else decide(outputs, model.point)
                truths.append(truth[~np.isnan(truth)])
                answers.append(found[~np.isnan(truth)])
    except BadCell as error:
        return Batch(path, sampler.examples, Verdict((Finding.of(error),)), commands)
    verdict, score = judge(model, sampler.seen, missing), None
    if sum(map(len, truths)):
        score = _score(model, np.concatenate(truths), np.concatenate(answers))
    asks = any(finding.action == LABEL for finding in verdict.findings)
    name = "rmse" if model.output.is_number else "accuracy"
    return Batch(
        path, sampler.examples, verdict, commands, score, name, questions if asks else None
    )


def _truth(model: Model, part: Part, given: Sequence[Answer]) -> np.ndarray:
    """NaN where no score may count an example."""
    if model.output.is_number:
        truth = np.array(part.examples.labels, float)
    else:
        numbers = evaluation.class_labels(part.examples.labels, part.examples.path, model)
        truth = np.where(numbers < 0, np.nan, numbers)
    return np.where(evaluation.are_given(given, part.names, part.inputs), np.nan, truth)


def _score(model: Model, truth: np.ndarray, answers: np.ndarray) -> Figure | None:
    if model.output.is_number:
        found = number_score(truth, answers[:, None])
        return found.rmse if found else None
    low, high = exact_interval(int(np.sum(truth == answers)), len(truth))
    return Figure(low, float(np.mean(truth == answers)), high)


def _questions(part: Part) -> str:
    """Random rows, since they show how common each answer truly is."""
    examples, labels = split_target(part.examples)
    target = Target(examples, np.arange(len(examples)), part.inputs, labels)
    rows = sample_rows(len(examples), USUAL_QUESTIONS).tolist()
    return sheets.questions(target, dict.fromkeys(rows, sheets.TRAIN))


def _commands(location: str, path: str, sheet: str | None, model: Model) -> dict[str, str]:
    adapt = ["artn", "adapt", location, path, "--workdir", "NEW_FOLDER"]
    if model.output.is_number:  # Such a model cannot stand in for its source.
        adapt = ["artn", "adapt", "SOURCE", path, "--regression", "--workdir", "NEW_FOLDER"]
    check = ["artn", "check", location, path]
    found = {MEND: check, ADAPT: adapt, LABEL: [*adapt, "--labels", sheet or "LABELS.csv"]}
    return {action: shlex.join(words) for action, words in found.items()}


def _write(folder: epath.Path, location: str, batches: list[Batch], notes: list[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise ArtnError(f"--output {folder} is a file. Give a folder.")
    for number, batch in enumerate(batches, start=1):
        path = folder / f"to_label_{number}.csv"
        if batch.questions:
            if path.exists() and not sheets.is_blank(path.read_bytes(), batch.questions):
                labelling.put_away(path, folder / "earlier")
            files.write(path, batch.questions)
    page = template("check.html").render(
        name=location,
        notes=notes,
        batches=batches,
        table=overview(batches),
        charts_over_time=_over_time(batches),
    )
    files.write(folder / "check.html", page.encode(errors="replace"))
    content = {"model": location, "notes": notes, "batches": list(map(_as_json, batches))}
    files.write_json(folder / "check.json", content)


def _over_time(batches: list[Batch]) -> list[charts.LineChart]:
    found = []
    for title, values in (
        ("shift", [batch.verdict.shift for batch in batches]),
        (batches[0].score_name, [one.score.value if one.score else None for one in batches]),
    ):
        known = {number: x for number, x in enumerate(values, start=1) if x is not None}
        if len(known) > 1:
            series = {title: (list(known), list(known.values()))}
            found.append(charts.line_chart(f"The {title} of each batch", series, 1))
    return found


def _as_json(batch: Batch) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": batch.name,
        "examples": batch.examples,
    } | batch.verdict.as_json()
    for finding in found["findings"]:
        finding["command"] = batch.commands.get(finding["action"])
    return found | {batch.score_name: batch.score and dataclasses.asdict(batch.score)}
