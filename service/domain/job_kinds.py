"""The kinds of job, and the queue that each waits in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class JobKind:
    queue: str
    scores: bool = False
    """It scores the submission that is its subject, and so has the shorter deadline."""
    owns_file: bool = False
    """Its subject is the key of a stored file that is of no use once the job is cancelled."""
    sharded: bool = False
    """It is one piece of a baseline. The pieces' subjects differ only after the last dash."""


# Scoring has a queue to itself, so that nothing a host starts can delay a researcher.
# Training has one too, so that days of it cannot keep a new board empty.
KINDS = {
    "score": JobKind("score", scores=True),
    "validate": JobKind("score", scores=True),
    "train": JobKind("train", owns_file=True, sharded=True),
    "baseline": JobKind("build"),
    "rescore": JobKind("build", scores=True),
    "generate": JobKind("build"),
    "add": JobKind("build", owns_file=True),
    "plots": JobKind("build"),
    "publish": JobKind("build"),
}
QUEUES = tuple(dict.fromkeys(kind.queue for kind in KINDS.values()))
