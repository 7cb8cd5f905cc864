"""Where each network of one `adapt` keeps its checkpoints and logs."""

from dataclasses import dataclass

from etils import epath

from artn_jax.adapt import rounds
from artn_jax.analysis.report import training_folder
from artn_jax.runs import run_folder
from artn_jax.runs.settings import Settings


@dataclass(frozen=True)
class Workdir:
    """Without a `top`, every folder is None, and nothing is written."""

    top: epath.Path | None = None
    round: rounds.Round = rounds.Round()  # noqa: RUF009

    def begin(self, settings: Settings, digest: str) -> None:
        """Checks that the data is what the folder was started with, and then opens the round."""
        if self.top:
            run_folder.record(self.top, settings, digest)
            rounds.begin(self.top, self.round)

    @property
    def baseline(self) -> epath.Path | None:
        return self.top / run_folder.BASELINE if self.top else None

    @property
    def adapted(self) -> epath.Path | None:
        return training_folder(self.top, self.round.number) if self.top else None

    @property
    def unaided(self) -> epath.Path | None:
        """For a named method's network that is trained without the given labels."""
        if self.top and rounds.read(self.top, 0).answers:
            return self.top / "rounds" / "without_labels"
        return self.top
