"""`artn adapt`, from the user's files to a whole run folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from etils import epath

from artn_jax import files
from artn_jax.adapt import answers, named, pipeline, rounds, source_free, stages
from artn_jax.adapt.findings import make_summary
from artn_jax.adapt.options import Options
from artn_jax.adapt.plan import Plan, make_plan
from artn_jax.adapt.results import results_of
from artn_jax.adapt.rounds import ADAPTED_MODEL
from artn_jax.adapt.workdir import Workdir
from artn_jax.analysis import stored
from artn_jax.analysis.records import SOURCE_ONLY, Summary
from artn_jax.analysis.report import write_report
from artn_jax.data.readers.meaning import opening
from artn_jax.errors import ArtnError
from artn_jax.inference.model import Model
from artn_jax.inference.predict import read_inputs, to_csv
from artn_jax.progress import stage
from artn_jax.runs import run_folder
from artn_jax.runs.run_folder import BASELINE
from artn_jax.runs.settings import EXECUTION_KEYS, to_flat

logger = logging.getLogger(__name__)


def adapt_files(
    sources: Sequence[files.PathLike], target: files.PathLike, folder: epath.Path, options: Options
) -> Summary:
    """Fills a run folder or goes on with it, and returns the summary that its report shows."""
    plan = _read_and_plan(sources, target, folder, options)
    new_answers = _read_answers(plan, options)
    for text in plan.notes:
        logger.info(text)
    for text in plan.warnings:
        logger.warning(text)
    with run_folder.claimed(folder, plan.settings):
        last = rounds.latest(folder)
        current = rounds.following(last, new_answers, options.target_shares, options.unknown)
        if _is_finished_in_format_1(folder) and current == rounds.Round() and _is_plain(options):
            return _reopened(plan, folder)
        given = {one.row: one.label for one in current.answers}
        hints = plan.hints(given, current.target_shares, current.unknown)
        for text in hints.warnings:
            logger.warning(text)
        logger.info(_announcement(plan, current))
        earlier = rounds.finished(folder)
        outcome = pipeline.adapt(plan, hints, options.keep, Workdir(folder, current), quiet=False)
        with stage("Writing the report"):
            summary = make_summary(plan, hints, outcome, options.ask, current.number)
            assert summary.adaptation is not None
            _save_models(outcome, folder)
            _write_predictions(plan, outcome, folder)
            is_answered = options.labels is not None or earlier != current.number
            names = [example.input for example in summary.adaptation.to_label]
            rounds.write_questions(folder, names, (earlier or 0) if is_answered else None)
            _write_findings(outcome, summary, folder)
    return summary


def _read_and_plan(
    sources: Sequence[files.PathLike], target: files.PathLike, folder: epath.Path, options: Options
) -> Plan:
    """A folder that was started before goes on with its own settings, whatever today's are."""
    stored_keys = None
    if (folder / "config.json").exists():
        flat = to_flat(run_folder.read_settings(folder))
        stored_keys = {key: value for key, value in flat.items() if key not in EXECUTION_KEYS}
        logger.info(f"Going on with {folder}, and the settings that it was started with.")
    if saved := [source for source in sources if source_free.holds_model(source)]:
        if len(sources) > 1:
            raise ArtnError(f"{saved[0]} is a saved model, which must be the only source.")
        source_free.check_folders(saved[0], folder)
        model = Model.load(saved[0])
        [data] = read_inputs(model, [target], options.reading)
        return source_free.make_plan(model, str(saved[0]), data, options, stored_keys)
    *source_data, target_data = opening.read([*sources, target], options.reading)
    return make_plan(source_data, target_data, options, stored_keys)


def _read_answers(plan: Plan, options: Options) -> list[rounds.Answer]:
    if options.labels is None:
        return []
    all_names, inputs = plan.target.names, plan.target_inputs
    names = [all_names[row] for row in plan.target_order]
    path = Path(options.labels).expanduser()
    labels = answers.read_answers(path, names, plan.task.classes, options.reading)
    if not labels:
        logger.warning(f"No label is filled in in {path}, so it adds nothing.")
    return [
        rounds.Answer(row, str(names[row]), label, answers.example_digest(inputs, row))
        for row, label in labels.items()
    ]


def _announcement(plan: Plan, current: rounds.Round) -> str:
    settings, task = plan.settings, plan.task
    source = "a saved model" if plan.saved else f"{len(task.source):,} source"
    text = (
        f"{settings.method} for {settings.steps:,} steps, on {source} and "
        f"{len(task.target):,} target examples"
    )
    return (
        f"{text}, with {len(current.answers):,} given label(s)." if current.answers else f"{text}."
    )


def _is_plain(options: Options) -> bool:
    """Whether the options ask for nothing that format 1 lacked."""
    return options.keep == "auto" and options.ask == Options().ask


def _is_finished_in_format_1(folder: epath.Path) -> bool:
    if not all((folder / name).exists() for name in ("results.json", stored.NAME)):
        return False
    return "verdict" not in files.read_json(folder / "results.json")


def _reopened(plan: Plan, folder: epath.Path) -> Summary:
    """The result as it stands. Judging it again could replace a model that is in use."""
    data = stages.prepare(plan)
    prepared = data.prepared
    if plan.settings.method != SOURCE_ONLY:
        prepared = named.recalibrated(plan, data)[0]
    run_folder.record(folder, plan.settings, prepared.digest)
    logger.info(
        f"An earlier version finished {folder}, so its models are left as they are. For a verdict "
        "and an estimate of accuracy, use a new --workdir."
    )
    summary = stored.read_summary(folder)
    write_report(folder, summary)
    return summary


def _save_models(outcome: pipeline.Outcome, folder: epath.Path) -> None:
    outcome.kept.model.save(folder / "model")
    if outcome.adapted is not outcome.source_only:
        outcome.source_only.model.save(folder / BASELINE / "model")
    if outcome.adapted is not outcome.kept:
        outcome.adapted.model.save(folder / ADAPTED_MODEL)
    elif (folder / ADAPTED_MODEL).exists():
        (folder / ADAPTED_MODEL).rmtree()  # It is in model/ now, or among the earlier rounds.


def _write_predictions(plan: Plan, outcome: pipeline.Outcome, folder: epath.Path) -> None:
    """They come from the very model that is saved, as those of `artn predict` do."""
    model, users_order = outcome.kept.model, np.argsort(plan.target_order)
    probabilities, novelty = stages.predict_all(model, outcome.raw.target)
    probabilities = probabilities[users_order]
    novelty = None if novelty is None else novelty[users_order]
    text = to_csv(plan.target.names, probabilities, model.classes, novelty, plan.target.ids)
    files.write(folder / "predictions.csv", text)


def _write_findings(outcome: pipeline.Outcome, summary: Summary, folder: epath.Path) -> None:
    results = results_of(outcome, summary)
    if outcome.adapted is not outcome.source_only:
        files.write_json(folder / BASELINE / "results.json", results[SOURCE_ONLY])
    stored.write_summary(folder, summary)
    write_report(folder, summary)
    files.write_json(folder / "results.json", results)  # Last: it marks the end of the round.
