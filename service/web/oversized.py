"""A body over the limit is refused unread, and still in the application's own words."""

from flask import request
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask, Task, WSGITask
from waitress.utilities import RequestEntityTooLarge

from ..infra.errors import TooLarge
from .context import services

_OVERSIZED = "linkboard.oversized"


class _Oversized(WSGITask):
    def execute(self) -> None:
        self.get_environment()[_OVERSIZED] = True
        self.set_close_on_finish()  # the rest of the body is still on its way
        super().execute()


class Channel(HTTPChannel):
    """waitress would answer such a request itself, in plain text."""

    @staticmethod
    def error_task_class(channel: HTTPChannel, refused: HTTPRequestParser) -> Task:
        oversized = isinstance(refused.error, RequestEntityTooLarge)
        return (_Oversized if oversized else ErrorTask)(channel, refused)


def refuse_oversized() -> None:
    if request.environ.get(_OVERSIZED):
        raise TooLarge(services().settings.max_upload_bytes)
