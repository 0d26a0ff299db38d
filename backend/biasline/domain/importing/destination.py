"""What an arm already holds when checkpoints are added to it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from biasline.domain.studies.run import Checkpoint, Clock, ModelDescription


@dataclass(frozen=True)
class StoredRun:
    checkpoints: Sequence[Checkpoint] = ()
    named_seed: int | None = None  # what its files said, if that is known
    contested: bool = False  # another run's weights have been sent to it
    closed: bool = False  # whatever was sending it checkpoints has finished
    gaps: Collection[int] = ()  # the steps of checkpoints that were damaged or never came

    @property
    def hashes(self) -> dict[int, str]:
        """By step."""
        return {each.step: each.tensor_hash for each in self.checkpoints}


@dataclass(frozen=True)
class Destination:
    """`runs` are by seed. The default is a new arm."""

    model: ModelDescription | None = None
    clock: Clock | None = None
    runs: Mapping[int, StoredRun] = field(default_factory=dict)
    seed: int | None = None  # of the run that is added to
