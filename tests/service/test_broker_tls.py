import pytest
from kombu.exceptions import OperationalError

from linkboard.service.infra.broker import Broker
from tests.support.fixtures import require_program
from tests.support.processes import Process, accepts_connections, free_port, wait_until
from tests.support.services import self_signed


def test_rediss_takes_only_a_trusted_certificate_for_the_host(tmp_path):
    (certificate, key), port = self_signed(tmp_path), free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    files = ["--tls-key-file", key, "--tls-cert-file", certificate, "--dir", tmp_path]

    def send(host, query=""):
        app = Broker(f"rediss://{host}:{port}/0{query}").new_app()
        with app.connection_for_write() as connection:  # not the pool's, which all apps share
            app.send_task("linkboard.score", ["id"], connection=connection)

    with Process([require_program("redis-server"), *options, *files], tmp_path / "log"):
        wait_until(lambda: accepts_connections(port), "Redis")
        send("127.0.0.1", trusted := f"?ssl_ca_certs={certificate}")
        with pytest.raises(OperationalError, match="self-signed"):
            send("127.0.0.1")
        with pytest.raises(OperationalError, match="Hostname mismatch"):
            send("localhost", trusted)
