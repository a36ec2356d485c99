"""Each model's settings: ones that a laptop can train, and the papers'."""

from dataclasses import dataclass, replace

BATCH = 200
HEADS = 2
DROPOUT = 0.1


@dataclass(frozen=True)
class Config:
    width: int = 32
    time_width: int = 16
    neighbours: int = 10
    """How many of a node's latest contacts are read; for CAWN, how many walks."""
    learning_rate: float = 0.003
    slowing: float = 1.0
    """Multiplies the learning rate after each epoch."""
    epochs: int = 30
    patience: int = 5
    log_time: bool = True
    """Encode the logarithm of elapsed time, which a high learning rate cannot scramble."""

    # For GraphMixer, DyGFormer and TPNet

    layers: int = 1
    expansion: int = 2
    """How many times wider than its input the inside of a layer is."""
    dropout: float = 0.0
    part_width: int = 16
    """Of each of DyGFormer's channels, and of TPNet's pair feature."""
    patch: int = 1
    """How many contacts make one of DyGFormer's tokens."""
    context: int = 200
    """How many neighbours' features GraphMixer averages."""
    decay: float = 3.0
    """In the length of the training period, a hop of TPNet's walks fades by exp(-decay)."""

    # For models that rerank a shortlist

    rivals: int = 6
    """How many wrong candidates are drawn for each training query."""


_PAPER = Config(width=100, time_width=100, learning_rate=0.0001, epochs=50, log_time=False)
_DYGLIB = replace(
    _PAPER, width=172, neighbours=20, epochs=100, patience=20, layers=2, expansion=4, dropout=0.1
)
_CONFIGS = {
    "default": {
        # JODIE's and DyRep's validation scores stall for many epochs before they rise again.
        "jodie": Config(learning_rate=0.001, epochs=50, patience=10, log_time=False),
        "dyrep": Config(learning_rate=0.001, epochs=40, patience=15),
        "tgat": Config(epochs=15, patience=3),
        "cawn": Config(neighbours=32, epochs=8, patience=2),
        "graphmixer": Config(slowing=0.8, epochs=8, patience=3),
        "dygformer": Config(neighbours=31, patch=4, slowing=0.7, epochs=4, patience=2),
        "tpnet": Config(slowing=0.75, epochs=7, patience=2),
    },
    "paper": {
        "tgat": replace(_PAPER, neighbours=20),
        "cawn": replace(_PAPER, neighbours=64),
        # Where the authors tuned a setting for each dataset, these are UCI's.
        "graphmixer": replace(_DYGLIB, dropout=0.4, context=2000),
        "dygformer": replace(_DYGLIB, neighbours=31, part_width=50),
        "tpnet": replace(_DYGLIB, part_width=64, decay=0.38),
    },
}


def config_for(model: str, name: str, reranks: bool = False) -> Config:
    config = _CONFIGS[name].get(model, _PAPER if name == "paper" else Config())
    if reranks and name == "default":  # an epoch scores several rivals for each link
        return replace(config, slowing=0.7, epochs=3)
    return config
