"""Running the application under waitress."""

import json
import socket
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from ...errors import InputError
from ..infra.errors import DiskFull
from ..infra.services import Services
from ..jobs.worker import working
from .app import create_app


class _JsonError(Error):
    """What waitress refuses by itself, in the API's shape."""

    def __init__(self, status: int, reason: str, code: str, message: str) -> None:
        self.code, self.reason, self._error = status, reason, {"code": code, "message": message}

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"error": self._error}).encode()
        return f"{self.code} {self.reason}", [("Content-Type", "application/json")], body


class _Parser(HTTPRequestParser):
    error: Any

    def received(self, data: bytes) -> int:
        try:
            consumed = super().received(data)
        except OSError:  # waitress spools a body to disk before the application sees it
            self.error = _JsonError(
                DiskFull.status, "Insufficient Storage", DiskFull.code, str(DiskFull())
            )
            self.completed = True
            with suppress(OSError):
                self.close()
            self.body_rcv = None
            return len(data)
        if error := self.error:
            self.expect_continue = False  # or the client would be told to send what is refused
            message = error.body
            if error.code == 413:
                limit = self.adj.max_request_body_size - 1
                message = (
                    f"The upload is over this server's limit of {limit:,} bytes. Send it as "
                    "Parquet, or gzipped."
                )
            self.error = _JsonError(
                error.code, error.reason, error.reason.lower().replace(" ", "_"), message
            )
        return consumed


class _Channel(HTTPChannel):
    parser_class = _Parser


def listen(address: str, port: int) -> socket.socket:
    """Claim the port before any long work, so that a clash shows at once."""
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return socket.create_server((address, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {address}:{port} ({error}). Is another server running there? "
            "Choose another --port."
        ) from error


def serve(
    services: Services, listener: socket.socket, workers: bool, ready: Callable[[str], None]
) -> None:
    """Serve until interrupted. `ready` is told the address."""
    settings = services.settings
    tempfile.tempdir = str(services.scratch)  # uploads spool where the free space is watched
    proxies = {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.trusted_proxies,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    server = create_server(
        create_app(services),
        sockets=[listener],
        ident="linkboard",
        threads=settings.web_threads,
        max_request_body_size=settings.max_upload_bytes + 1,
        recv_bytes=262_144,  # four times the upload speed of the default
        connection_limit=500,
        asyncore_use_poll=True,
        **(proxies if settings.trusted_proxies else {}),
    )
    server.channel_class = _Channel
    address, port = listener.getsockname()[:2]
    with ExitStack() as stack:
        if workers:
            stack.enter_context(working(services))
        ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run()
