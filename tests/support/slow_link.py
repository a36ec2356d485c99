"""A slow connection to a server on loopback, as a relay that delays every byte."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

ONE_WAY_SECONDS = 0.1


class SlowLink(socketserver.ThreadingTCPServer):
    """While `replies_pass` is clear, replies wait, so that a test can act before one arrives."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = ("127.0.0.1", urlsplit(url).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.posts, self.replies_pass = [], threading.Event()
        self.replies_pass.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.replies_pass.set()
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            replies = threading.Thread(target=self._pass_replies, args=[upstream], daemon=True)
            replies.start()
            while data := self.request.recv(2**20):
                time.sleep(ONE_WAY_SECONDS)
                upstream.sendall(data)
                if data.startswith(b"POST "):
                    self.server.posts.append(data.split()[1].decode())
            replies.join(30)  # a request is carried out although its sender has gone

    def _pass_replies(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(2**20):
                time.sleep(ONE_WAY_SECONDS)
                self.server.replies_pass.wait()
                self.request.sendall(data)
