"""Refusals that have an HTTP status of their own. Any other `InputError` is a 422."""

import errno
import math

from ...errors import LinkboardError, ServerError


class Refusal(LinkboardError):
    status = 400


class Unauthorised(Refusal):
    status, code = 401, "unauthorised"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class Conflict(Refusal):
    status, code = 409, "conflict"


class Closed(Conflict):
    code = "closed"


class TooMany(Refusal):
    status = 429

    def __init__(self, message: str, code: str, wait: float) -> None:
        self.retry_after = max(1, math.ceil(wait))
        minutes = math.ceil(self.retry_after / 60)
        when = (
            f"{self.retry_after} s"
            if self.retry_after <= 120
            else f"{minutes // 60} h {minutes % 60} min"
        )
        super().__init__(f"{message} Try again in {when}.")
        self.code = code


class DiskFull(Refusal):
    status, code = 507, "disk_full"

    def __init__(self) -> None:
        super().__init__(
            "The server's disk is full, so nothing was stored and nothing was damaged. "
            "Tell its host, and try again once there is room."
        )


class DatabaseFailed(ServerError):
    """The database is down or full. Its words are for the host, and never for a reply."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(
            f"The database failed: {' '.join(str(cause).split())}. Check LINKBOARD_DATABASE_URL, "
            "and that the database exists, is up and has room.",
            "unavailable",
        )
        self.full = "disk is full" in str(cause) or getattr(cause, "sqlstate", None) == "53100"


def is_disk_full(error: Exception) -> bool:
    """Whether a file system, SQLite or PostgreSQL has run out of room."""
    if isinstance(error, DatabaseFailed):
        return error.full
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
