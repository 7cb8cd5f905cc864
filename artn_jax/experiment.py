"""`train`: from settings, and perhaps a user's own task, method or module, to a run folder."""

import logging

import flax.linen as nn
import jax
from etils import epath

from artn_jax import files
from artn_jax.data.task import Task
from artn_jax.errors import ArtnError
from artn_jax.methods.method import Method
from artn_jax.methods.table import get_method, library_name
from artn_jax.models.pretrained import weights_file
from artn_jax.runs import idle_keys, run, run_folder
from artn_jax.runs.recipes import check_regression, for_own_module
from artn_jax.runs.run import Run
from artn_jax.runs.settings import (
    Settings,
    origin_of,
    update,
    with_batch_for,
    with_defaults,
    with_method,
)
from artn_jax.training import hosts
from artn_jax.training.devices import Devices

logger = logging.getLogger(__name__)


def train(
    settings: Settings,
    workdir: files.PathLike,
    task: Task | None = None,
    quiet: bool = False,
    *,
    method: Method | str | None = None,
    extractor: nn.Module | None = None,
) -> Run:
    """Trains in `workdir`, or resumes there. A run that has finished there is only opened.

    Args:
        settings: From `load_settings`, or a `Settings`.
        workdir: The run folder.
        task: The data. The default is the benchmark that the settings name.
        quiet: Hides the progress bar.
        method: A name or a `Method`, in place of the one that the settings name.
        extractor: A Flax module, in place of the backbone and the hidden layers. It is called
            as `module(x, train)`, and returns the features of the batch.

    Returns:
        The run, whose `results` are those of `results.json`, and whose `model` is a `Model`.
    """
    if not isinstance(settings, Settings):
        raise ArtnError("train needs Settings first. Use load_settings(PRESET) or Settings(...).")
    if task is not None and not isinstance(task, Task):
        raise ArtnError("task must be a Task. Write Task((inputs, labels), target_inputs).")
    # The report cannot find such a run's code or data later, so its figures are kept now.
    is_own = task is not None or extractor is not None or isinstance(method, Method)
    own_method = get_method(method) if isinstance(method, str) else method
    asked = _fitted_to(update(settings, {}), task, own_method, extractor)
    if task is not None and task.quantity:
        check_regression(asked)  # Before a folder is made for it.
    rounded = with_batch_for(asked, jax.device_count())
    Devices.all().local_slots(rounded.batch_size)  # Fails before any data is read.

    folder = files.resolve(workdir)
    with run_folder.claimed(folder, rounded) as settings:
        # The leader goes first, so that a shared disk gets each download once.
        loaded = task or hosts.leader_first(lambda: run.load_task(settings))
        if is_shared := jax.process_count() > 1:
            hosts.leader_first(lambda: weights_file(settings.model))
        prepared = run.prepare(settings, loaded, is_shared)
        if hosts.is_leader():
            is_rounded = rounded.batch_size != asked.batch_size
            # A resumed run may keep the size that it was started with.
            if is_rounded and settings.batch_size == rounded.batch_size:
                logger.info(f"batch_size is {settings.batch_size}, to divide among the devices.")
            for warning in idle_keys.warnings_for(settings, prepared.input_shape, own_method):
                logger.warning(warning)
        if hosts.leader_says(lambda: run_folder.is_finished(folder)):
            return run.reopen(folder, prepared, own_method, extractor)
        done = run.fit(settings, prepared, folder, quiet, own_method, extractor)
        if hosts.is_leader():
            done.model.save(folder / "model")
            if is_own and not done.task.quantity:  # The analysis is one of classes.
                _keep_the_analysis(folder, done, settings.seed)
            files.write_json(folder / "results.json", dict(done.results))  # It marks the end.
        return done


def _fitted_to(
    settings: Settings, task: Task | None, method: Method | None, extractor: nn.Module | None
) -> Settings:
    """The library's defaults are for small images, so other inputs get others."""
    if method is not None:
        settings = with_method(settings, library_name(method) or settings.method)
    is_images = task is None or (len(task.input_shape) == 3 and task.input_shape[-1] in (1, 3))
    if not is_images:
        settings = with_defaults(settings, {"model.backbone": "mlp", "data.normalize": "none"})
    if task is not None and not settings.data.source:
        settings = with_defaults(settings, {"data.benchmark": "own"})
    if extractor is None:
        return settings
    if not origin_of(settings).preset:
        settings = with_defaults(settings, {"data.normalize": "none"})
    return for_own_module(settings)


def _keep_the_analysis(folder: epath.Path, done: Run, seed: int) -> None:
    from artn_jax.analysis.summary import write_run_summary

    write_run_summary(folder, done, run.untrained(done, seed), compared=False)
