"""Redis, PostgreSQL and S3 on loopback, each private to whoever starts it."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg

from .processes import Process, accepts_connections, free_port


def find_program(name):
    """Debian keeps PostgreSQL's programs off the path."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), reverse=True)
    return shutil.which(name) or next(map(str, debian), None)


class Redis(Process):
    """It saves nothing, so each start finds it empty."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def ready(self):
        return accepts_connections(self.port)


class Postgres(Process):
    stop_signal = signal.SIGINT  # its fast shutdown, which does not wait for clients

    def __init__(self, folder, durable=True):
        self.port = free_port()
        self.url = f"postgresql://linkboard@127.0.0.1:{self.port}/postgres"
        # Not under `folder`, which the unprivileged user may be unable to enter.
        self._data = Path(tempfile.mkdtemp(prefix="linkboard-postgres-"))
        options = {"cwd": self._data}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            user = pwd.getpwnam("nobody")
            os.chown(self._data, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        setup = ["-U", "linkboard", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        initdb = [find_program("initdb"), "-D", self._data, *setup]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        command = [find_program("postgres"), "-D", self._data, "-h", "127.0.0.1", "-p", self.port]
        command += ["-k", "", "-c", "max_connections=200", "-c", f"fsync={durable}"]
        super().__init__(command, folder / "postgres.log", **options)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._data)

    def ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def new_database(self):
        """An empty schema, which stands apart like a database without copying 300 files."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"


class S3(Process):
    """moto's server. `environment` sends S3 clients to it, and nowhere else."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_SESSION_TOKEN": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.url,
        }
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", self.port]
        super().__init__(command, folder / "s3.log", env=os.environ | self.environment)

    def ready(self):
        return accepts_connections(self.port)

    def new_bucket(self):
        name = f"test-{secrets.token_hex(6)}"
        httpx2.put(f"{self.url}/{name}", timeout=60).raise_for_status()
        return f"s3://{name}/linkboard"


def self_signed(folder):
    """The files of a certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "fullchain.pem", folder / "privkey.pem"
    making = "req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *making.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key
