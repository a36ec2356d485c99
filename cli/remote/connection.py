"""The client, imported only by a command that needs it, so that `--help` stays quick."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...submissions.client import Client


def connect(server: str | None, token: str | None = None) -> "Client":
    from ...submissions.client import Client

    return Client(server, token)
