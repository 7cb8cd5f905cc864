"""orbax checkpoints of the train state. All processes take part in a save."""

import contextlib
import errno
import json
import re
import shutil
from collections.abc import Iterator
from typing import Any, Self

import jax
import orbax.checkpoint as ocp
from etils import epath

from artn_jax.errors import ArtnError, first_line, is_interface_error
from artn_jax.files import FORMAT_VERSION, is_remote
from artn_jax.runs.migrations import state_from_format_1
from artn_jax.training.state import TrainState

_METADATA_BYTES = 2**20
# tensorstore's codes for bytes that are wrong, cut off or missing.
_DAMAGE = re.compile(r"DATA_LOSS|OUT_OF_RANGE|NOT_FOUND|FAILED_PRECONDITION(?!.*os_error_code)")


class Checkpoints:
    """Keeps the last two. orbax marks one as whole only once it is, so a kill loses no more."""

    def __init__(self, folder: epath.Path, read_only: bool = False) -> None:
        self._folder = folder
        options = ocp.CheckpointManagerOptions(max_to_keep=2, cleanup_tmp_directories=True)
        if read_only:
            options = ocp.CheckpointManagerOptions(create=False, enable_async_checkpointing=False)
        # Without a handler, orbax warns whenever it reads a checkpoint's metadata.
        handler = ocp.StandardCheckpointHandler()
        self._manager = ocp.CheckpointManager(folder, options=options, item_handlers=handler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._writing():
            self._manager.close()

    @property
    def latest_step(self) -> int | None:
        step: int | None = self._manager.latest_step()
        return step

    def save(self, step: int, state: TrainState) -> None:
        """Returns once the host has a copy. The next save, or closing, waits for the files."""
        if step != self.latest_step:
            version = {"format_version": FORMAT_VERSION}
            with self._writing():
                self._manager.wait_until_finished()
                self._check_room(state)
                self._manager.save(
                    step, args=ocp.args.StandardSave(state), force=True, custom_metadata=version
                )

    def restore(self, like: TrainState) -> TrainState:
        """The latest state, placed as `like` is, whichever number of processes wrote it."""
        path = self._folder / str(self.latest_step)
        with _reading(path):
            version = _format_version(path)
            if version == 1:
                return state_from_format_1(self._read(_stored_layout(path, like)), like)
            if version <= FORMAT_VERSION:
                state: TrainState = self._read(jax.tree.map(ocp.utils.to_shape_dtype_struct, like))
                return state
        raise ArtnError(
            f"{path} has format version {version}, and this artn_jax reads up to "
            f"{FORMAT_VERSION}. Upgrade artn_jax."
        )

    def _check_room(self, state: TrainState) -> None:
        """A write that fails half way makes orbax's threads print their own tracebacks."""
        size = sum(x.nbytes for x in jax.tree.leaves(state)) + _METADATA_BYTES
        if not is_remote(self._folder) and shutil.disk_usage(self._folder).free < size:
            raise OSError(errno.ENOSPC, "No space left on device")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # tensorstore's own errors are ValueErrors.
            raise ArtnError(
                f"Could not write a checkpoint in {self._folder} ({first_line(error)}). Check that "
                "its disk has room and may be written to, and repeat the command."
            ) from error

    def _read(self, layout: Any) -> Any:
        return self._manager.restore(self.latest_step, args=ocp.args.StandardRestore(layout))


@contextlib.contextmanager
def _reading(path: epath.Path) -> Iterator[None]:
    """Advises deleting a checkpoint only on evidence that its own files are at fault."""
    try:
        yield
    except Exception as error:  # orbax wraps a failed read in a plain Exception.
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if is_interface_error(cause):
            raise
        unreadable = (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError)
        if isinstance(cause, unreadable) or _DAMAGE.match(str(cause)):
            raise ArtnError(
                f"{path} is damaged. Delete that folder to resume from the checkpoint before it."
            ) from error
        raise ArtnError(
            f"Could not read {path} ({first_line(cause)}). Keep that folder. Check the free "
            "memory, the permissions and the connection to its storage, and repeat the command."
        ) from error


def _format_version(path: epath.Path) -> int:
    """Read directly, because orbax answers any failure to read this file with an empty record."""
    stored = json.loads((path / "_CHECKPOINT_METADATA").read_bytes())
    return int(stored["custom_metadata"]["format_version"])


def _stored_layout(path: epath.Path, like: TrainState) -> Any:
    """The shapes in a checkpoint, as plain dictionaries and lists, placed as `like` is."""
    stored = ocp.StandardCheckpointHandler().metadata(path / "default").tree
    sharding = like.step.sharding
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), stored)
