"""Telling by its files whose benchmark a folder holds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...packs.durations import EACH_TIMESTAMP
from ...packs.progress import Progress
from . import geom_gcn, heart, ogb, planetoid, tgb, tgb_seq
from .benchmark import Benchmark


@dataclass(frozen=True)
class Peer:
    title: str
    task: str
    datasets: Callable[[Path], list[str]]
    """The names of those of which a folder holds any file."""
    read: Callable[[Path, str, Progress], Benchmark]
    prefix: str = ""
    """Of a pack's name, where another peer has datasets of the same names."""
    flags: tuple[str, ...] = ()
    """Those that may still change how it is imported."""
    window: str | None = None
    """What its examples take as a step, if not a batch."""


PEERS = (
    Peer("TGB", "temporal", tgb.datasets, tgb.read, flags=("--window",)),
    Peer(
        "TGB-Seq",
        "temporal",
        tgb_seq.datasets,
        tgb_seq.read,
        flags=("--window",),
        window=EACH_TIMESTAMP,
    ),
    Peer("HeaRT", "link", heart.datasets, heart.read, "heart-"),
    Peer("OGB", "link", ogb.datasets, ogb.read),
    Peer("Geom-GCN", "node", geom_gcn.datasets, geom_gcn.read),
    Peer("Planetoid", "node", planetoid.datasets, planetoid.read),
)


@dataclass(frozen=True)
class PeerDataset:
    peer: Peer
    folder: Path
    name: str


def find_dataset(folder: Path, pack_name: str | None) -> PeerDataset | None:
    """Where a folder holds several, as Planetoid's does, the pack's name chooses."""
    # PyTorch Geometric keeps the authors' files in `raw/`.
    for place in (folder, folder / "raw"):
        for peer in PEERS:
            if not (names := peer.datasets(place)):
                continue
            wanted = [n for n in names if re.search(rf"\b{re.escape(n)}\b", pack_name or "", re.I)]
            if len(chosen := wanted or names) > 1:
                raise InputError(
                    f"{place} holds several of {peer.title}'s datasets: {', '.join(names)}. Choose "
                    f"one by putting it in the pack's name, as in --name {names[0].lower()}."
                )
            return PeerDataset(peer, place, chosen[0])
    return None
