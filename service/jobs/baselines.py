"""Baselines as jobs. Each ends as an ordinary entrant does: with a file, queued for scoring."""

import hashlib
import math
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from sqlalchemy.orm import Session

from ...baselines.registry import BASELINES, run_baseline, train_baseline
from ...baselines.training import Training
from ...packs.progress import Progress
from ...submissions.predictions import aligned
from ...submissions.schemas import EntryDetails
from ...submissions.writer import write_values
from ..db.tables import BASELINES_TEAM, JobRow, PackRow
from ..host import Host
from ..intake import accept
from .queue import Claim, enqueue, finishing

_MOST_PIECES = 256
_SETTINGS = ("runs", "seed", "config", "epochs")


def queue_baselines(
    host: Host,
    session: Session,
    row: PackRow,
    names: Iterable[str],
    training: Training = Training(),  # noqa: B008 - frozen
) -> list[JobRow]:
    """A neural model's work is cut into runs of graphs, which any number of workers share."""
    jobs, settings = [], {name: getattr(training, name) for name in _SETTINGS}
    for name in names:
        if not BASELINES[name].neural:
            jobs.append(enqueue(host, session, "baseline", row.digest, model=name))
            continue
        order = {"digest": row.digest, "model": name, "settings": settings}
        keys = _piece_keys(host, row.digest, name, training)
        jobs += [enqueue(host, session, "train", key, **order) for key in keys]
    return jobs


def training_prefix(digest: str) -> str:
    """How the subjects of a pack's training jobs start. They are their results' storage keys."""
    return f"training/{digest}/"


def baseline(host: Host, claim: Claim, progress: Progress) -> None:
    name = claim.payload["model"]
    predictions = run_baseline(name, host.pack(claim.subject), "test", progress)
    with finishing(host, claim, submission=_enter(host, claim.subject, name, predictions)):
        pass


def train(host: Host, claim: Claim, progress: Progress) -> None:
    """Train one piece. Whichever job finds every piece stored joins them into the entry."""
    digest, name = claim.payload["digest"], claim.payload["model"]
    training = Training(**claim.payload["settings"])
    pieces = _piece_keys(host, digest, name, training)
    if not host.storage.exists(claim.subject):
        _train_piece(host, claim, training, pieces[claim.subject], progress)
    result = {}
    with suppress(FileNotFoundError):  # another job has joined and removed them meanwhile
        if all(map(host.storage.exists, reversed(pieces))):
            predictions = np.concatenate([_read_piece(host, key) for key in pieces])
            result["submission"] = _enter(host, digest, name, predictions, training.flags())
    with finishing(host, claim, **result):
        pass
    for key in pieces if result else ():
        host.storage.delete(key)


def _piece_keys(host: Host, digest: str, name: str, training: Training) -> dict[str, range]:
    graphs = range(host.manifest(digest).graphs)
    size = math.ceil(len(graphs) / _MOST_PIECES)
    settings = hashlib.sha256(training.flags().encode()).hexdigest()[:12]
    stem = f"{training_prefix(digest)}{name}-{settings}"
    return {f"{stem}-{first}": graphs[first : first + size] for first in graphs[::size]}


def _train_piece(
    host: Host, claim: Claim, training: Training, graphs: range, progress: Progress
) -> None:
    # Outside the scratch folder, which goes with its process: the next attempt resumes from here.
    kept = host.settings.home / "checkpoints" / claim.id
    training = replace(
        training, device=host.settings.device.removeprefix("torch-"), checkpoints=kept
    )
    pack = host.pack(claim.payload["digest"])
    predictions = train_baseline(claim.payload["model"], pack, "test", training, progress, graphs)
    with host.workspace() as folder:
        np.save(path := folder / "piece.npy", predictions, allow_pickle=False)
        host.storage.put(claim.subject, path, move=True)
    shutil.rmtree(kept, ignore_errors=True)


def _read_piece(host: Host, key: str) -> np.ndarray:
    with host.storage.local(key) as path:
        return np.load(path, allow_pickle=False)


def _enter(host: Host, digest: str, name: str, predictions: np.ndarray, flags: str = "") -> str:
    manifest = host.manifest(digest)
    command = f"linkboard baseline {name} {manifest.ref} --out predictions.csv {flags}"
    description = f"{BASELINES[name].description} Made by: {command}"
    with host.db.read() as session:
        row = session.get_one(PackRow, digest)
    with host.workspace() as folder:
        path = folder / "predictions.parquet"
        write_values(manifest, aligned(manifest, predictions, "test"), path, "test")
        with path.open("rb") as file:
            details = EntryDetails(method=name, description=description)
            return accept(host, row, BASELINES_TEAM, details, file, path.stat().st_size).id
