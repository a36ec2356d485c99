"""What each kind of job does. Any of them may be run again after an interruption."""

from collections.abc import Callable

from ...packs.progress import Progress
from ..host import Host
from .baselines import baseline, train
from .building import add, generate
from .queue import Claim
from .scoring import score
from .showing import plots, publish

HANDLERS: dict[str, Callable[[Host, Claim, Progress], None]] = {
    "score": score,
    "rescore": score,
    "baseline": baseline,
    "train": train,
    "plots": plots,
    "publish": publish,
    "generate": generate,
    "add": add,
}
