"""Waiting for other people's locks without making anybody else wait, and saying who holds them."""

import os
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest

from support.nights import Nights, date_of

from support.project import PATIENCE, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def nights(project, postgres_warehouse):
    return Nights(project, postgres_warehouse)


@contextmanager
def transaction(postgres, sql, user="postgres"):
    """Yields the id of the server's process."""
    with closing(postgres.connect(user)) as connection:
        connection.cursor().execute(f"SET application_name = '<b>report</b>'; BEGIN; {sql}")
        yield connection.get_backend_pid()


def start(nights, night, *arguments, **files):
    nights.drop(night, **files)
    return nights.project.start("run", "night.yaml", "--date", date_of(night), *arguments)


def await_lock(project, night, task):
    """Returns the task's reason."""

    def waiting():
        status = project.status(date_of(night))
        found = status["task"][task] if status else {}
        return found.get("progress", {}).get("waits_for_lock") and found["reason"]

    return wait_until(waiting, f"{task} to wait for a lock")


def test_adding_a_column_lets_readers_past_and_names_the_analyst(nights, project, postgres):
    analyst = postgres.new_role("analyst")
    nights.define(claims={"new_columns": "add"})
    nights.run(1, claims="id\n1\n")
    postgres.query(f"GRANT SELECT ON claims TO {analyst}")
    queued = "SELECT 1 FROM pg_locks WHERE relation = 'claims'::regclass AND NOT granted"

    with transaction(postgres, "SELECT 'a secret' FROM claims", analyst) as pid:
        run = start(nights, 2, claims="id,v\n2,new\n")
        reason = await_lock(project, 2, "claims.publish")
        wait_until(lambda: postgres.query(queued), "another try")
        assert postgres.query(f"SET lock_timeout = '{PATIENCE}s'; TABLE claims") == [("1",)]

        holder = f"held by process {pid} (role {analyst}, application <b>report</b>"
        assert f"waiting for a lock on claims, {holder}" in reason
        assert "idle in transaction, since " in reason and "secret" not in reason
        printed = " ".join(nights.command("status", 2, expect=None).stdout.split())
        assert "Waiting: claims.publish" in printed and holder in printed

    assert run.wait(PATIENCE) == 0
    assert nights.rows("claims") == [("2", "new")]
    assert project.status(date_of(2))["task"]["claims.publish"]["reason"] is None


def test_waits_name_the_holder_and_not_the_queue(nights, project, postgres):
    loader = postgres.new_role("loader")
    postgres.query(
        f"""GRANT CREATE ON DATABASE {postgres.name} TO {loader};
        GRANT ALL ON SCHEMA public TO {loader};
        CREATE TABLE orders AS SELECT 1 AS id;
        CREATE TABLE edited AS SELECT 1 AS id;
        GRANT ALL ON orders, edited TO {loader}"""
    )
    url = postgres.server.url(postgres.name, loader)
    nights.warehouse.connections["warehouse"]["url"] = url
    nights.connections["shop"] = {"url": url}
    nights.define(copied={"extract": {"from": "shop", "table": "orders"}}, edited={})
    queued = "SELECT 1 FROM pg_locks WHERE relation = 'orders'::regclass AND NOT granted"
    psql = [postgres.server.programs / "psql", "-qX", postgres.url, "-c"]

    with transaction(postgres, "TABLE orders; UPDATE edited SET id = 5") as pid:
        alter = subprocess.Popen([*psql, "ALTER TABLE orders ADD v text"])
        wait_until(lambda: postgres.query(queued), "the ALTER TABLE to queue")
        run = start(nights, 1, "--accept", "past_night", "--reason", "a test", edited="id\n2\n")
        holder = f"held by process {pid} (role postgres, application <b>report</b>)"
        assert await_lock(project, 1, "copied.extract") == f"waiting for a lock on orders, {holder}"
        assert await_lock(project, 1, "edited.publish") == f"waiting for a lock on edited, {holder}"

    assert alter.wait(PATIENCE) == 0
    assert run.wait(PATIENCE) == 0


def test_a_rollback_that_waits_names_the_holder(nights, project, postgres):
    nights.define(claims={"publish": {"keep_versions": 1}})
    nights.run(1, claims="id\n1\n")
    nights.run(2, claims="id\n2\n")

    with transaction(postgres, "LOCK claims IN SHARE MODE") as pid:
        rollback = project.start("rollback", "night.yaml", "claims")
        wait_until(lambda: f"claims, held by process {pid} " in rollback.output.read_text())

    assert rollback.wait(PATIENCE) == 0


def test_a_wait_for_sqlite_names_the_writer(project, sqlite_warehouse):
    nights = Nights(project, sqlite_warehouse)
    nights.define(claims={})
    nights.run(1, claims="id\n1\n")

    with closing(sqlite3.connect(project.folder / "warehouse.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        run = start(nights, 2, claims="id\n2\n")
        assert f"held by process {os.getpid()} (" in await_lock(project, 2, "claims.publish")

    assert run.wait(PATIENCE) == 0


def test_a_dump_holds_up_nothing_and_retention_drops_what_is_left(nights, project, postgres):
    after = {"sql": "SELECT 1", "connection": "warehouse", "after": ["claims"]}
    definition = {"tasks": {"after": after}, "claims": {"publish": {"keep_versions": 1}}}
    nights.define(**definition, top={"retention": {"landing": "1ms"}})
    nights.run(1, claims="id\n1\n")
    nights.run(2, claims="id\n2\n")
    nights.run(3, "--until", "validate-counts", expect=None, claims="id\n3\n")
    postgres.query("CREATE TABLE ballast AS SELECT generate_series(1, 200000) AS id")
    command = [postgres.server.programs / "pg_dump", postgres.url]

    # Nothing reads the ballast, so it stops part way with all its locks.
    with subprocess.Popen(command, stdout=subprocess.PIPE) as dump:
        assert any(line.startswith(b"COPY public.ballast") for line in dump.stdout)
        nights.run(3)
        assert dump.poll() is None
        assert nights.rows("claims", "id") == [("3",)]
        assert len(nights.tables_like("nightjar_stage")) == 1
        assert len(nights.tables_like("nightjar_version")) == 2
        (warning,) = project.status(date_of(3))["table"]["claims"]["warnings"]
        assert "left a staging table" in warning and "application pg_dump" in warning
        dump.stdout.read()
    assert dump.returncode == 0

    nights.run(3)
    assert nights.tables_like("nightjar_stage") == []
    assert len(nights.tables_like("nightjar_version")) == 1
    project.nightjar("rollback", "night.yaml", "claims")
    assert nights.rows("claims", "id") == [("2",)]
