"""`artn adapt`, from the user's files to a whole run folder."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt import adapters
from artn_jax.adapt.folder import labelling, predictions, rounds
from artn_jax.adapt.folder import sample as samples
from artn_jax.adapt.folder.goals import Outcome, goal_of
from artn_jax.adapt.folder.labelling import TO_LABEL
from artn_jax.adapt.folder.review import Review
from artn_jax.adapt.folder.rounds import ADAPTED_MODEL, Round
from artn_jax.adapt.folder.sample import TO_CHECK, Sample
from artn_jax.adapt.networks import Workdir, predict_all
from artn_jax.adapt.plan import AUTO, Plan, make_plan, plan_from_model
from artn_jax.adapt.request import USUAL_QUESTIONS, Options, Positive
from artn_jax.adapt.scoring import Target
from artn_jax.analysis import stored
from artn_jax.analysis.records import ADAPTED, SOURCE_ONLY, AnySummary
from artn_jax.analysis.report import training_folder, write_report
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.predict import read_inputs, to_csv
from artn_jax.progress import stage
from artn_jax.runs import run_folder
from artn_jax.runs.run_folder import BASELINE
from artn_jax.runs.settings import EXECUTION_KEYS, to_flat

logger = logging.getLogger(__name__)

_READING, _POSITIVE = "reading.json", "positive.json"


def adapt_files(
    sources: Sequence[files.PathLike],
    location: files.PathLike,
    folder: epath.Path,
    options: Options,
) -> AnySummary:
    """Fills a run folder or goes on with it, and returns the summary that its report shows."""
    of_data = replace(options.reading, encoding=_data_encoding(folder, options, len(sources) + 1))
    plan, target = _read_and_plan(sources, location, folder, replace(options, reading=of_data))
    index, classes, reading = labelling.index_of(target), plan.task.classes, options.reading
    to_train = labelling.read_given(options.labels, index, classes, reading)
    to_check = labelling.read_given(options.checks, index, classes, reading)
    for text in plan.notes:
        logger.info(text)
    for text in plan.warnings:
        logger.warning(text)
    with run_folder.claimed(folder, plan.settings):
        last, earlier, drawn = rounds.latest(folder), rounds.finished(folder), samples.read(folder)
        trained = (last or Round()).labels
        if max([*trained, *(drawn or Sample()).rows], default=0) >= len(target.order):
            raise ArtnError(
                f"The data has changed since {folder} was started. Choose another --workdir."
            )
        given, checked = samples.divided(drawn, trained, to_train, to_check, index, options)
        current = _following(last, given, target, options)
        options = replace(options, positive=options.positive or _stored_positive(folder))
        goal = goal_of(plan, current, options)
        if earlier == current.number and _stands_from_an_earlier_version(folder, options):
            return _reopened(plan, folder)

        is_replaced = options.labels is not None or earlier != current.number
        replaced = (earlier or 0) if is_replaced else None
        warnings = goal.warnings(checked)
        if is_replaced and labelling.has_unused(folder / TO_LABEL, given, index, classes, reading):
            warnings.append(
                f"{TO_LABEL} has labels that this round does not use. The file is put away in "
                f"rounds/{replaced}/, from where you can give it to --labels."
            )
        if labelling.has_unused(folder / TO_CHECK, given | checked, index, classes, reading):
            warnings.append(f"{TO_CHECK} has labels that are not used yet. Give it to --checks.")
        for text in warnings:
            logger.warning(text)
        logger.info(_announcement(plan, current))

        outcome = goal.adapt(workdir_for(plan, folder, current))
        sample = samples.drawn(drawn, checked, given, to_check, outcome.differs, index, options)
        if checked:
            outcome = goal.checked(outcome, sample)
        with stage("Writing the report"):
            asked = outcome.questions(options.ask, list(sample.rows)).tolist()
            summary = goal.summary(outcome, Review(target, sample, asked, to_train, current.number))
            summary = replace(summary, warnings=(*summary.warnings, *warnings))
            files.write_json(folder / _READING, {"encoding": of_data.encoding})
            if options.positive:
                files.write_json(folder / _POSITIVE, dataclasses.asdict(options.positive))
            _save_models(outcome, folder)
            _write_predictions(target, outcome, folder)
            labelling.write_questions(folder, target, asked, replaced)
            samples.write_sheet(folder, target, sample, drawn, current.number)
            samples.store(folder, sample)
            _write_findings(goal.results(outcome, summary), outcome, summary, folder)
    return summary


def _stored_positive(folder: epath.Path) -> Positive | None:
    """So that a later round does not move the operating point unasked."""
    if not (folder / _POSITIVE).exists():
        return None
    found: Positive = files.from_json(Positive, files.read_json(folder / _POSITIVE))
    logger.info(f"The earlier --positive {found.name} still holds. Give it again to change it.")
    return found


def _data_encoding(folder: epath.Path, options: Options, count: int) -> str | None:
    """Of the `count` sources and target. `--encoding` may be meant for a file of labels alone."""
    given = options.reading.encoding
    if given and given.count(",") >= count - 1:
        return ",".join(given.split(",")[:count])
    if (folder / _READING).exists() and (options.labels or options.checks or not given):
        stored_encoding: str | None = files.read_json(folder / _READING).get("encoding")
        return stored_encoding
    return given


def _following(
    last: Round | None, labels: dict[int, str], target: Target, options: Options
) -> Round:
    # An earlier answer keeps its stored name and digest, so that it alone starts no new round.
    known = {(one.row, one.label): one for one in (last or Round()).answers}
    answers = [
        known.get((row, label)) or rounds.Answer(row, target.names[row], label, target.digest(row))
        for row, label in labels.items()
    ]
    unknown = False if options.no_unknown else options.unknown or None
    if unknown is None and last and last.unknown:
        logger.info("The earlier --unknown still holds. --no-unknown undoes it.")
    return rounds.following(last, answers, options.target_shares, unknown)


def _read_and_plan(
    sources: Sequence[files.PathLike], target: files.PathLike, folder: epath.Path, options: Options
) -> tuple[Plan, Target]:
    """A folder that was started before goes on with its own settings, whatever today's are."""
    stored_keys, reading = None, options.reading
    if (folder / "config.json").exists():
        flat = to_flat(run_folder.read_settings(folder))
        stored_keys = {key: value for key, value in flat.items() if key not in EXECUTION_KEYS}
        logger.info(f"Going on with {folder}, and the settings that it was started with.")
        reading = replace(reading, as_in_format_2=files.format_version(folder / "config.json") < 3)
    if saved := [source for source in sources if _holds_model(source)]:
        if len(saved) > 1:
            raise ArtnError(f"{saved[0]} and {saved[1]} are both saved models. Give only one.")
        # A run writes over its own model/, which must not be the one that it starts from.
        start, top = (Path(path).expanduser().resolve() for path in (saved[0], folder))
        if top == start or top in start.parents and _holds_model(top):
            raise ArtnError(f"{folder} holds the model to adapt. Choose another --workdir.")
        model = Model.load(saved[0])
        if reading.regression and not model.output.is_number:
            raise ArtnError(f"{saved[0]} predicts classes. Remove --regression.")
        if model.output.is_number:
            raise ArtnError(f"{saved[0]} predicts a number, so it needs its source. Give that.")
        others = [source for source in sources if source not in saved]
        *labelled, data = read_inputs(model, [*others, target], reading)
        return plan_from_model(model, str(saved[0]), data, options, stored_keys, labelled)
    *source_data, target_data = opening.read([*sources, target], reading)
    return make_plan(source_data, target_data, options, stored_keys)


def _holds_model(location: files.PathLike) -> bool:
    """Whether this is a run folder or a `model/` folder, finished or not."""
    folder = files.resolve(location)
    marks = ("model.json", "model/model.json", "metrics.jsonl", "source_only/metrics.jsonl")
    return folder.is_dir() and any((folder / mark).is_file() for mark in marks)


def workdir_for(plan: Plan, folder: epath.Path, current: Round) -> Workdir:
    def begin(digest: str) -> None:
        run_folder.record(folder, plan.settings, digest)
        rounds.begin(folder, current)

    scaler = None
    if plan.settings.method == AUTO and rounds.finished(folder) == current.number:
        saved = (folder / name for name in (ADAPTED_MODEL, "model"))
        scaler = next((Model.load(one).scaler for one in saved if one.exists()), None)
    # Round 0 is the network without labels, unless labels came with the first command.
    first = current if rounds.latest(folder) is None else rounds.read(folder, 0)
    unaided = folder / "rounds" / "without_labels" if first.answers else folder
    adapted = training_folder(folder, current.number)
    return Workdir(folder / BASELINE, adapted, unaided, begin, scaler)


def _announcement(plan: Plan, current: Round) -> str:
    settings, task = plan.settings, plan.task
    source = "a saved model" if plan.source.is_synthetic else f"{len(task.source):,} source"
    text = (
        f"{settings.method} for {settings.steps:,} steps, on {source} and "
        f"{len(task.target):,} target examples"
    )
    return (
        f"{text}, with {len(current.answers):,} given label(s)." if current.answers else f"{text}."
    )


def _stands_from_an_earlier_version(folder: epath.Path, options: Options) -> bool:
    """Whether an earlier version wrote the result, and the options ask for no other."""
    if not (folder / stored.NAME).exists() or options.ask != USUAL_QUESTIONS:
        return False
    if options.checks or options.ask_checks or options.positive:
        return False
    if files.format_version(folder / "results.json") == files.FORMAT_VERSION:
        return False
    adaptation = stored.read_summary(folder).adaptation
    if adaptation is None:
        return False
    wanted = adaptation.advised.kept if options.keep == "auto" else options.keep
    return wanted == adaptation.choice.kept


def _reopened(plan: Plan, folder: epath.Path) -> AnySummary:
    """The result as it stands. Judging it again could replace a model that is in use."""
    job = adapters.prepare(plan, plan.hints(), Workdir(), quiet=True)
    run_folder.record(folder, plan.settings, job.corrected.digest)
    logger.info(
        f"An earlier version finished {folder}, so its models are left as they are. For today's "
        "verdict and estimate of accuracy, use a new --workdir."
    )
    summary = stored.read_summary(folder)
    write_report(folder, summary)
    return summary


def _save_models(outcome: Outcome, folder: epath.Path) -> None:
    models = outcome.models
    models[outcome.choice.kept].save(folder / "model")
    if ADAPTED in models:
        models[SOURCE_ONLY].save(folder / BASELINE / "model")
    if ADAPTED in models and outcome.choice.kept != ADAPTED:
        models[ADAPTED].save(folder / ADAPTED_MODEL)
    elif (folder / ADAPTED_MODEL).exists():
        (folder / ADAPTED_MODEL).rmtree()  # It is in model/ now, or among the earlier rounds.


def _write_predictions(target: Target, outcome: Outcome, folder: epath.Path) -> None:
    """They come from the very model that is saved, as those of `artn predict` do."""
    model, users_order = outcome.models[outcome.choice.kept], np.argsort(target.order)
    outputs, novelty = predict_all(model, outcome.raw.target)
    novelty = None if novelty is None else novelty[users_order]
    names, ids = target.examples.names, target.examples.ids
    text = to_csv(names, outputs[users_order], model.output, novelty, ids)
    files.write(folder / predictions.PREDICTIONS, text)
    if not model.output.is_number:
        predictions.write_probabilities(folder, outputs[users_order])


def _write_findings(
    results: dict[str, Any], outcome: Outcome, summary: AnySummary, folder: epath.Path
) -> None:
    if ADAPTED in outcome.models:
        files.write_json(folder / BASELINE / "results.json", results[SOURCE_ONLY])
    stored.write_summary(folder, summary)
    write_report(folder, summary)
    files.write_json(folder / "results.json", results)  # Last: it marks the end of the round.
