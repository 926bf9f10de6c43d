"""The night that Nightjar is for: 74 tables from an SFTP server into PostgreSQL."""

from decimal import Decimal

import pytest

pytestmark = pytest.mark.slow

TABLES = [f"feed_{number:02}" for number in range(74)]
BAD = "feed_41"


def write_drop(project, table, amount):
    rows = f'id,amount,note\n1,10.50,{table}\n2,{amount},"two\nlines"\n'
    project.write(f"outbound/{table}_2026-03-02.csv", rows)


def rows_of(postgres, table):
    return postgres.query(f"SELECT id, amount, note FROM {table} ORDER BY id")


def tonights_rows(table):
    return [(1, Decimal("10.50"), table), (2, Decimal("7.25"), "two\nlines")]


def attempts(project):
    return {task["id"]: task["attempts"] for task in project.status()["tasks"]}


def test_one_bad_value_stops_one_table_and_one_retry_fixes_it(project, sshd, postgres):
    project.write_dag(
        {
            "connections": {
                "drops": sshd.connection(project.folder / "outbound"),
                "warehouse": {"url": postgres.url},
            },
            "defaults": {
                "columns": {"id": "integer", "amount": "decimal(12,2)"},
                "extract": {"from": "drops"},
                "publish": {"to": "warehouse"},
            },
            "tables": {name: {"extract": {"file": name + "_{{ date }}.csv"}} for name in TABLES},
        }
    )
    for table in TABLES:
        write_drop(project, table, "7.2S" if table == BAD else "7.25")
    postgres.query(f"CREATE TABLE {BAD} (id bigint, amount numeric(12,2), note text)")
    postgres.query(f"INSERT INTO {BAD} VALUES (9, 9, 'last night')")
    gate = ["gate", "night.yaml", "--date", "2026-03-02"]

    # More logins at once than the server's MaxStartups lets in.
    output = project.run("2026-03-02", "--jobs", 24, expect=1).output
    failed = [task for task in project.status()["tasks"] if task["state"] == "failed"]
    assert [task["id"] for task in failed] == [f"{BAD}.extract"]
    assert f"{BAD}_2026-03-02.csv:3" in failed[0]["error"] and "amount" in failed[0]["error"]
    assert "nightjar retry" in output
    assert rows_of(postgres, BAD) == [(9, 9, "last night")]
    assert all(rows_of(postgres, name) == tonights_rows(name) for name in TABLES if name != BAD)
    assert project.nightjar(*gate, expect=None).returncode != 0
    before = attempts(project)
    assert max(before.values()) == 1

    write_drop(project, BAD, "7.25")
    project.retry()
    repeated = [task for task, count in attempts(project).items() if count > before[task]]
    assert [task.split(".")[0] for task in repeated] == [BAD] * 5
    assert rows_of(postgres, BAD) == tonights_rows(BAD)
    assert postgres.query("SELECT count(*) FROM load_audit WHERE status = 'published'") == [(74,)]
    project.nightjar(*gate)
