"""orbax checkpoints of the train state. All processes take part in a save."""

from typing import Self

import jax
import orbax.checkpoint as ocp
from etils import epath

from artn_jax.errors import ArtnError, first_line
from artn_jax.files import FORMAT_VERSION
from artn_jax.training.state import TrainState


class Checkpoints:
    """Keeps the last two. orbax marks one as whole only once it is, so a kill loses no more."""

    def __init__(self, folder: epath.Path) -> None:
        self._folder = folder
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        self._manager = ocp.CheckpointManager(folder, options=options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._manager.close()

    @property
    def latest_step(self) -> int | None:
        step: int | None = self._manager.latest_step()
        return step

    def save(self, step: int, state: TrainState) -> None:
        if step != self.latest_step:
            version = {"format_version": FORMAT_VERSION}
            self._manager.save(
                step, args=ocp.args.StandardSave(state), force=True, custom_metadata=version
            )

    def restore(self, like: TrainState) -> TrainState:
        """The latest state, placed as `like` is, whichever number of processes wrote it."""
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
        try:
            state: TrainState = self._manager.restore(
                self.latest_step, args=ocp.args.StandardRestore(target)
            )
        except (ValueError, OSError, KeyError) as error:
            raise ArtnError(
                f"{self._folder / str(self.latest_step)} is damaged ({first_line(error)}). "
                "Delete that folder to resume from the checkpoint before it."
            ) from error
        return state
