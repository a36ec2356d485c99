"""What a user can say about how a neural baseline is trained."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..errors import InputError, refuse_unknown
from ..submissions.formats import MAX_RUNS

CONFIGS = ("default", "paper")
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Training:
    runs: int = 1
    seed: int = 0
    """Run r uses seed + r."""
    config: str = "default"
    epochs: int | None = None
    """A cap in place of the recipe's."""
    device: str = "auto"
    processes: int = 1
    """How many graphs train at once on a CPU. The predictions are the same with any number."""
    checkpoints: Path | None = None
    """A folder that keeps finished work, from which an interrupted run carries on."""

    def __post_init__(self) -> None:
        refuse_unknown([self.config], CONFIGS, "config")
        if not 1 <= self.runs <= MAX_RUNS:
            raise InputError(f"runs must be from 1 to {MAX_RUNS}, not {self.runs}.")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed must be from 0 to {MAX_SEED}, not {self.seed}.")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"epochs must be at least 1, not {self.epochs}.")

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.runs)

    def flags(self) -> str:
        """The options of `linkboard baseline` that give the same predictions."""
        config = f" --config {self.config}" * (self.config != "default")
        epochs = f" --epochs {self.epochs}" * (self.epochs is not None)
        return f"--runs {self.runs} --seed {self.seed}{config}{epochs}"

    def checkpoint(self, *work: object) -> Path | None:
        """Where `work` is kept. What was made with other settings is never taken for it."""
        if self.checkpoints is None:
            return None
        identity = json.dumps([__version__, self.config, self.epochs, *work])
        return self.checkpoints / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.npz"
