"""A whole server in one tar file, which restores onto SQLite or PostgreSQL, a folder or S3."""

import base64
import json
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, LargeBinary, MetaData, Table, func, select

from ...errors import InputError
from ...packs.atomic import staged
from ...packs.manifest import Manifest
from ...packs.progress import Progress, silent, tracked
from ...packs.verify import describe_file
from ..infra.db.database import schema_revision
from ..infra.db.tables import Base, JobRow, PackRow, SubmissionRow, TokenRow
from ..infra.services import Services
from ..infra.storage import pack_key, plot_key, predictions_key
from .job_queue import UNFINISHED

INDEX = "backup.json"
_PASSING = ("alembic_version", "workers", "rates")


def back_up(services: Services, target: Path, progress: Progress = silent) -> int:
    """Safe while the server runs: the tables are one snapshot, and files never change."""
    if target.exists():
        raise InputError(f"{target} already exists, and was not overwritten. Name a new file.")
    isolation = {} if services.db.is_sqlite else {"isolation_level": "REPEATABLE READ"}
    with staged(target) as draft, services.workspace() as folder:
        with services.db.engine.connect().execution_options(**isolation) as connection:
            revision, keys = schema_revision(connection), dict(_stored_keys(connection))
            for table in _tables(Base.metadata):
                _dump(connection, table, folder / f"{table.name}.jsonl")
        draft.touch(mode=0o600)  # it holds hidden answers
        with tarfile.open(draft, "w", dereference=True) as tar:
            hashes = {
                f"tables/{dump.name}": _add(tar, dump, f"tables/{dump.name}")
                for dump in folder.iterdir()
            }
            for key, lasting in tracked(keys.items(), "Backing up files", len(keys), progress):
                try:
                    with services.storage.local(key) as path:
                        hashes[f"files/{key}"] = _add(tar, path, f"files/{key}")
                except FileNotFoundError:
                    if lasting:
                        raise
            index = json.dumps({"revision": revision, "sha256": hashes})
            (folder / INDEX).write_text(index, encoding="utf-8")
            tar.add(folder / INDEX, INDEX)
    return len(keys)


def restore(services: Services, source: Path, progress: Progress = silent) -> None:
    """Into a host that was opened without migrating, and holds nothing yet."""
    try:
        with tarfile.open(source) as tar, services.workspace() as folder:
            index = json.load(_member(tar, INDEX))
            _require_empty(services)
            services.db.migrate(index["revision"])
            hashes = index["sha256"]
            for name, sha256 in tracked(hashes.items(), "Restoring", len(hashes), progress):
                with (path := folder / Path(name).name).open("wb") as file:
                    shutil.copyfileobj(_member(tar, name), file)
                if describe_file(path).sha256 != sha256 or ".." in Path(name).parts:
                    raise tarfile.TarError(f"{name} is damaged")
                if name.startswith("files/"):
                    services.storage.put(name.removeprefix("files/").lstrip("/"), path, move=True)
                    path.unlink(missing_ok=True)
            _load_tables(services, folder)
    except (tarfile.TarError, KeyError, EOFError, FileNotFoundError, json.JSONDecodeError) as error:
        raise InputError(
            f"{source} is not a whole Linkboard backup ({error}). Nothing was restored."
        ) from error
    services.db.migrate()


def _require_empty(services: Services) -> None:
    with services.db.engine.connect() as connection:
        used = schema_revision(connection) and any(
            connection.scalar(select(func.count()).select_from(table))
            for table in (PackRow, TokenRow)
        )
    if used:
        raise InputError(
            "This server already holds packs or teams. Restore into a new home or an empty "
            "database."
        )


def _stored_keys(connection: Connection) -> Iterator[tuple[str, bool]]:
    """Each key, and whether it must exist: a waiting upload may be rejected and removed."""
    packs = select(PackRow.digest, PackRow.manifest, PackRow.plots)
    for digest, content, plots in connection.execute(packs).all():
        paths = Manifest.parse(content, digest).paths
        yield from ((pack_key(digest, path), True) for path in paths)
        yield from ((plot_key(digest, name), True) for name in plots)
    kept = select(SubmissionRow.id, SubmissionRow.status).where(SubmissionRow.status != "rejected")
    for submission_id, status in connection.execute(kept).all():
        yield predictions_key(submission_id), status == "scored"
    waiting = select(JobRow.subject).where(JobRow.kind == "add", JobRow.status.in_(UNFINISHED))
    yield from ((key, False) for key in connection.scalars(waiting).all())


def _tables(metadata: MetaData) -> list[Table]:
    return [table for table in metadata.sorted_tables if table.name not in _PASSING]


def _dump(connection: Connection, table: Table, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for row in connection.execute(select(table).execution_options(yield_per=100)).mappings():
            line = json.dumps(dict(row), default=lambda blob: base64.b64encode(blob).decode())
            print(line, file=file)


def _load_tables(services: Services, folder: Path) -> None:
    """In one transaction, and by the backup's own schema, which may be older than this code's."""
    with services.db.write() as session:
        metadata = MetaData()
        metadata.reflect(session.connection())
        for table in reversed(_tables(metadata)):
            session.execute(table.delete())  # the rows that migrations put there
        for table in _tables(metadata):
            blobs = [
                column.name for column in table.columns if isinstance(column.type, LargeBinary)
            ]
            with (folder / f"{table.name}.jsonl").open(encoding="utf-8") as file:
                for row in map(json.loads, file):
                    row |= {name: base64.b64decode(row[name]) for name in blobs}
                    given = {name: value for name, value in row.items() if value is not None}
                    session.execute(table.insert(), given)


def _add(tar: tarfile.TarFile, path: Path, name: str) -> str:
    tar.add(path, name)
    return describe_file(path).sha256


def _member(tar: tarfile.TarFile, name: str) -> IO[bytes]:
    if (file := tar.extractfile(name)) is None:
        raise tarfile.TarError(f"{name} is not a file")
    return file
