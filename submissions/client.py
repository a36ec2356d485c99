"""`linkboard.Client`: sign up, submit, and read the board."""

import tempfile
import time
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from ..errors import InputError, PackError, PredictionError, ServerError, explain
from ..packs.load import PackLike, load, remote_ref
from ..packs.pack import Pack
from ..packs.progress import Progress, silent
from ..packs.refs import PackRef
from .predictions import PredictionsLike, aligned
from .report import Comparison
from .schemas import (
    EntryDetails,
    Leaderboard,
    PackDetail,
    PackList,
    PackSummary,
    Submission,
)
from .team_client import TeamClient
from .transport import file_chunks
from .writer import write_values


class Client(TeamClient):
    """`server` defaults to `LINKBOARD_SERVER`; `token` to `LINKBOARD_TOKEN`, then to the one that
    `linkboard signup` or `login` kept. A server that restarts is waited for, for `patience`
    seconds."""

    def packs(self) -> list[PackSummary]:
        """Every version of every pack on the server."""
        return self._transport.call(PackList, "GET", "/packs", params={"all": True}).packs

    def describe(self, pack: PackLike) -> PackDetail:
        """A pack's manifest and limits. Raises if `pack` is at hand and is not the server's."""
        path, digest = self._locate(pack)
        detail = self._transport.call(PackDetail, "GET", path)
        if digest and digest != detail.digest:
            raise PackError(
                f"Your {detail.ref} (digest {digest[:12]}) is not the one on {self.server} (digest "
                f"{detail.digest[:12]}). It was built apart: download the server's, and use that."
            )
        return detail

    def submit(
        self,
        pack: PackLike,
        predictions: PredictionsLike,
        method: str,
        *,
        description: str = "",
        paper: str = "",
        code: str = "",
        private: bool = False,
        wait: bool = True,
        progress: Progress = silent,
    ) -> Submission:
        """Check test predictions here, upload them, and by default wait for the report."""
        try:
            details = EntryDetails(
                method=method, description=description, paper=paper, code=code, private=private
            )
        except ValidationError as error:
            raise InputError(explain(error)) from error
        self._required_token()
        detail = self.describe(pack)
        values = aligned(detail.manifest, predictions, "test")
        with tempfile.TemporaryDirectory(prefix="linkboard-") as folder:
            file = Path(predictions) if isinstance(predictions, str | PathLike) else None
            if file is None or file.stat().st_size > detail.max_upload_bytes:
                file = Path(folder) / "predictions.parquet"
                write_values(detail.manifest, values, file, "test")
            del values
            submission = self._upload(detail, file, details, progress)
        return self.wait(submission.id, progress=progress) if wait else submission

    def submission(self, submission_id: str) -> Submission:
        """A submission's status, and its report or error."""
        path = f"/submissions/{quote(submission_id, safe='')}"
        return self._transport.call(Submission, "GET", path, token=self.token)

    def wait(
        self, submission_id: str, timeout: float = 3600, progress: Progress = silent
    ) -> Submission:
        """The submission once it is scored. Raises if it is rejected, fails, or takes too long."""
        give_up, pause = time.monotonic() + timeout, 0.03
        while (state := self.submission(submission_id)).status in ("queued", "scoring"):
            if time.monotonic() > give_up:
                raise ServerError(
                    f"Submission {state.id} is still {state.status} after {timeout:g} s, and is "
                    f"not lost. Check later with `linkboard entry {state.id}`.",
                    "timeout",
                )
            place = f"number {state.queue_position} waiting for a worker"
            doing = place if state.queue_position else "being scored"
            progress(f"Submission {state.id} is stored, and {doing}", 0, 0)
            time.sleep(pause)
            pause = min(1.3 * pause, 2)
        if state.error and state.status == "rejected":
            raise PredictionError(state.error.message)
        if state.error:
            raise ServerError(
                f"Submission {state.id} failed: {state.error.message}", state.error.code
            )
        return state

    def update(self, submission_id: str, **changes: str) -> Submission:
        """Change `description`, `paper` or `code`, or set `visibility` to public or withdrawn."""
        path = f"/submissions/{quote(submission_id, safe='')}"
        return self._transport.call(
            Submission, "PATCH", path, json=changes, token=self._required_token()
        )

    def leaderboard(
        self, pack: PackLike, region: Mapping[str, float] | None = None, **filters: Any
    ) -> Leaderboard:
        """`filters` are the route's: `sort`, `has_code`, `q`, `page` and `per_page`."""
        path = f"{self._path(self.describe(pack))}/leaderboard"
        return self._transport.call(Leaderboard, "GET", path, params={**filters, **(region or {})})

    def export(
        self, pack: PackLike, kind: str, region: Mapping[str, float] | None = None, **filters: Any
    ) -> str:
        """The whole board as `csv`, `tex` or `bib`."""
        path = f"{self._path(self.describe(pack))}/leaderboard.{quote(kind, safe='')}"
        return self._transport.send("GET", path, params={**filters, **(region or {})}).text

    def compare(self, pack: PackLike, a: str, b: str) -> Comparison:
        """The paired comparison of two entries, by their ids."""
        path = f"{self._path(self.describe(pack))}/compare"
        return self._transport.call(
            Comparison, "GET", path, params={"a": a, "b": b}, token=self.token
        )

    def _upload(
        self, pack: PackDetail, file: Path, details: EntryDetails, progress: Progress
    ) -> Submission:
        if (size := file.stat().st_size) > pack.max_upload_bytes:
            raise PredictionError(
                f"These predictions take {size:,} bytes even as Parquet, and {self.server} accepts "
                f"{pack.max_upload_bytes:,}. Submit fewer runs."
            )
        return self._transport.call(
            Submission,
            "POST",
            f"{self._path(pack)}/submissions",
            token=self.token,
            params=details.model_dump(exclude_defaults=True),
            headers={"Content-Length": str(size), "Content-Type": "application/octet-stream"},
            body=lambda: file_chunks(file, progress),
        )

    def _locate(self, pack: PackLike) -> tuple[str, str | None]:
        """A pack's path in the API, and its digest if the pack is at hand."""
        if not isinstance(pack, Pack) and (ref := remote_ref(pack)) and not ref.hub_namespace:
            return self._path(ref), None
        pack = load(pack)
        return self._path(pack), pack.digest

    @staticmethod
    def _path(pack: Pack | PackRef | PackSummary) -> str:
        return f"/packs/{pack.name}/{pack.version}"
