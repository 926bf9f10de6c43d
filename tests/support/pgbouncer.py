"""Debian's PgBouncer in transaction mode, in front of a test's database."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.project import PATIENCE, free_port, is_listening, wait_until
from support.tools import unavailable

CONFIGURATION = """
[databases]
{name} = host=127.0.0.1 port={server_port} user={user}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {pool_size}
ignore_startup_parameters = extra_float_digits
server_reset_query = DISCARD ALL
server_reset_query_always = {forgets:d}
"""


class PgBouncer:
    """Every client is `user`. If it `forgets`, no transaction finds what an earlier one set."""

    def __init__(self, database, user="postgres", pool_size=20, forgets=True):
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not program:
            unavailable("PgBouncer is not installed")
        self.port = free_port()
        self.url = f"postgresql://{user}@127.0.0.1:{self.port}/{database.name}"
        self.folder = Path(tempfile.mkdtemp(prefix="nightjar-pgbouncer-"))
        self.folder.chmod(0o755)
        file = self.folder / "pgbouncer.ini"
        places = {"name": database.name, "server_port": database.server.port, "port": self.port}
        file.write_text(
            CONFIGURATION.format(**places, user=user, pool_size=pool_size, forgets=forgets)
        )
        self.log = self.folder / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen([program, file], stderr=log, **database.server.account)
        wait_until(self.is_ready, "PgBouncer to start")

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return is_listening(self.port)

    def close(self):
        self.process.kill()
        self.process.wait(PATIENCE)
        shutil.rmtree(self.folder)


@pytest.fixture
def pgbouncer(postgres):
    """Call it to start one."""
    started = []

    def start(**options):
        started.append(PgBouncer(postgres, **options))
        return started[-1]

    yield start
    for pooler in started:
        pooler.close()
