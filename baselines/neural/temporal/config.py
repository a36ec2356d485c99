"""Each model's settings: ones that a laptop can train, and the paper's."""

from dataclasses import dataclass, replace

BATCH = 200
HEADS = 2
DROPOUT = 0.1


@dataclass(frozen=True)
class Config:
    width: int = 32
    time_width: int = 16
    neighbours: int = 10
    """For attention, how many of the latest; for CAWN, how many walks."""
    learning_rate: float = 0.003
    epochs: int = 30
    patience: int = 5
    log_time: bool = True
    """Encode the logarithm of elapsed time, which a high learning rate cannot scramble."""


_PAPER = Config(width=100, time_width=100, learning_rate=0.0001, epochs=50, log_time=False)
_CONFIGS = {
    "default": {
        # DyRep's validation score stalls for many epochs before it rises again.
        "dyrep": Config(learning_rate=0.001, epochs=40, patience=15),
        "tgat": Config(epochs=15, patience=3),
        "cawn": Config(neighbours=32, epochs=8, patience=2),
    },
    "paper": {"tgat": replace(_PAPER, neighbours=20), "cawn": replace(_PAPER, neighbours=64)},
}


def config_for(model: str, name: str) -> Config:
    return _CONFIGS[name].get(model, _PAPER if name == "paper" else Config())
