"""Waking workers through Celery. A message says only "look at your queue", so none is precious."""

import logging
import threading
from queue import SimpleQueue
from typing import Any

from celery import Celery

from ...errors import InputError

DRAIN_TASK = "linkboard.drain"
log = logging.getLogger(__name__)


def broker_queue(queue: str) -> str:
    return f"linkboard.{queue}"


class Broker:
    def __init__(self, url: str) -> None:
        if not url.startswith(("memory://", "redis://", "rediss://")):
            raise InputError("LINKBOARD_BROKER_URL must look like redis://HOST:6379/0.")
        self._url = url
        self._wanted: SimpleQueue[str] = SimpleQueue()
        self._lock = threading.Lock()
        self._sender: threading.Thread | None = None
        self.reachable = True
        """Whether the latest message went through."""

    def new_app(self) -> Any:
        """Celery selects queues for a whole app, so each consumer needs its own."""
        app = Celery("linkboard", broker=self._url, set_as_current=False)
        in_memory = self._url.startswith("memory")
        app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            # Without these, a frozen Redis blocks its caller for most of a minute.
            broker_transport_options={"polling_interval": 0.02}
            if in_memory
            else {"socket_timeout": 5, "socket_connect_timeout": 2, "max_retries": 0},
        )
        return app

    def wake(self, queue: str) -> None:
        """Returns at once: a request never waits for the broker."""
        self._wanted.put(queue)
        with self._lock:
            if self._sender is None:
                self._sender = threading.Thread(target=self._send_forever, daemon=True)
                self._sender.start()

    def _send_forever(self) -> None:
        app = self.new_app()
        while True:
            queue = self._wanted.get()
            try:
                app.send_task(DRAIN_TASK, queue=broker_queue(queue), expires=60)
                self.reachable = True
            except Exception as error:
                if self.reachable:
                    log.warning(
                        "The broker is unreachable (%s); workers will find jobs by themselves",
                        error,
                    )
                self.reachable = False
                while not self._wanted.empty():
                    self._wanted.get()
