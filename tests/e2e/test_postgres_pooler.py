"""Through a pooler in transaction mode, no setting is lost and none is left for other clients."""

from contextlib import closing

import pytest

from support.nights import Nights, date_of
from support.project import PATIENCE, wait_until
from support.sources import odbc_driver

pytestmark = pytest.mark.slow

AWKWARD_DEFAULTS = [
    "extra_float_digits = 0",
    "DateStyle = 'SQL, DMY'",
    "IntervalStyle = sql_standard",
    "TimeZone = 'Asia/Kolkata'",
    "bytea_output = escape",
    "standard_conforming_strings = off",
]

SOURCE = r"""
CREATE TABLE readings (id integer, f float8, at timestamptz, span interval, b bytea, v text);
INSERT INTO readings
SELECT id, 0.1::float8 + 0.2::float8 * id,
       '2026-03-01 22:00:00.5+00', '-1 day +02:00', '\x00ff', 'a\b'
  FROM generate_series(1, 600) AS id;
CREATE TABLE guarded AS SELECT generate_series(1, 3) AS id;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_only ON guarded USING (id = 1);
"""


@pytest.fixture
def nights(project, postgres_warehouse):
    return Nights(project, postgres_warehouse)


@pytest.fixture
def loader(postgres):
    role = postgres.new_role("loader")
    postgres.query(
        f"""{SOURCE}
        GRANT CREATE ON DATABASE {postgres.name} TO {role};
        GRANT ALL ON SCHEMA public TO {role};
        GRANT ALL ON readings, guarded TO {role};"""
    )
    for setting in AWKWARD_DEFAULTS:
        postgres.query(f"ALTER ROLE {role} SET {setting}")
    return role


def differences(postgres, copy):
    columns = "id, f, at, span::text, b, v"
    return postgres.query(f"SELECT {columns} FROM readings EXCEPT SELECT {columns} FROM {copy}")


@pytest.mark.parametrize("client", ["libpq", "odbc"])
def test_a_source_gives_every_row_and_digit_or_fails(nights, postgres, pgbouncer, loader, client):
    pooler = pgbouncer(user=loader)
    url = pooler.url
    if client == "odbc":
        place = f"Server=127.0.0.1;Port={pooler.port};Database={postgres.name}"
        url = f"{odbc_driver('PostgreSQL Unicode')};{place};UID={loader};CommLog=0"
    nights.connections["shop"] = {"url": url}
    shared = {"from": "shop", "snapshot": "books"}
    nights.define(
        copied={"extract": {**shared, "table": "readings", "parallel": 3, "where": r"v = 'a\b'"}},
        hidden={"extract": {"from": "shop", "table": "guarded"}},
    )
    nights.run(1, "--accept", "past_night", "--reason", "a test", expect=1)

    (error,) = nights.errors(1).values()
    assert "row-level security" in error and "guarded" in error
    assert differences(postgres, "copied") == []


def test_a_warehouse_stores_every_digit_and_no_policy_hides_a_row(
    nights, postgres, pgbouncer, loader
):
    nights.warehouse.connections["warehouse"]["url"] = pgbouncer(user=loader).url
    nights.connections["shop"] = {"url": postgres.url}
    postgres.query("CREATE TABLE twin (LIKE readings)")
    postgres.query(f"ALTER TABLE twin OWNER TO {loader}")
    copied = {
        "mode": "diff",
        "extract": {"from": "shop", "table": "readings", "part_size": "1kB"},
        "stage": {"parallel": 3},
        "publish": {"keep_versions": 1},
        "validate-counts": {"sql": [r"SELECT min(length(v)) = length('a\b') FROM staging"]},
    }
    vacuum = {"sql": "VACUUM twin", "connection": "warehouse", "after": ["twin"]}
    nights.define(tasks={"vacuum": vacuum}, twin=copied, guarded={"columns": {"id": "integer"}})
    nights.run(1, "--accept", "past_night", "--reason", "a test", expect=1, guarded="id\n1\n")

    (error,) = nights.errors(1).values()
    assert "row-level security" in error
    assert nights.rows("guarded", "id") == [(1,), (2,), (3,)]
    assert differences(postgres, "twin") == []
    nights.project.nightjar("rollback", "night.yaml", "twin")
    assert nights.rows("twin") == []


def test_other_clients_find_their_settings_as_they_were(nights, pgbouncer, loader):
    import psycopg2

    pooler = pgbouncer(user=loader, pool_size=1, forgets=False)
    nights.warehouse.connections["warehouse"]["url"] = pooler.url
    nights.connections["shop"] = {"url": pooler.url}
    nights.define(copied={"extract": {"from": "shop", "table": "readings"}})
    with closing(psycopg2.connect(pooler.url, application_name="other")) as other:
        other.autocommit = True
        cursor = other.cursor()
        cursor.execute("SELECT name, setting FROM pg_settings")
        before = cursor.fetchall()
        nights.run(1, "--accept", "past_night", "--reason", "a test")
        cursor.execute("SELECT name, setting FROM pg_settings")
        assert cursor.fetchall() == before


def test_a_pooled_wait_names_the_holder(nights, project, postgres, pgbouncer):
    nights.warehouse.connections["warehouse"]["url"] = pgbouncer().url
    postgres.query("CREATE TABLE claims (id bigint)")
    nights.define(claims={})
    nights.drop(1, claims="id\n1\n")

    def reason():
        status = project.status(date_of(1))
        return status and status["task"]["claims.publish"]["reason"]

    with closing(postgres.connect()) as holder:
        holder.cursor().execute("BEGIN; LOCK claims IN SHARE MODE")
        run = project.start("run", "night.yaml", "--date", date_of(1))
        assert f"on claims, held by process {holder.get_backend_pid()} " in wait_until(reason)
    assert run.wait(PATIENCE) == 0
