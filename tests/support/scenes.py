"""Small nights in known states, for the tests of what people are shown."""

import pytest

from support.page import add_history
from support.project import Project, wait_until

DATE = "2026-03-02"
MARKUP = "<img src=x onerror=alert(1)>"
SECRET = "correct-horse-battery"

# Stands for a task at work: it prints, and goes on once the test writes the file `go`.
UNTIL_GO = "echo first; until [ -e go ]; do sleep 0.05; done; echo second"


def table_dag(tables, **others):
    return {
        "connections": {"drops": {"url": "file:drops"}, "dw": {"url": "sqlite:warehouse.db"}},
        "defaults": {"retries": 0, "extract": {"from": "drops"}, "publish": {"to": "dw"}},
        "tables": tables,
        **others,
    }


def start_night(project, running, date=DATE):
    """Starts night.yaml, and returns its engine once the task `running` is."""
    engine = project.start("run", "night.yaml", "--date", date, "--jobs", 4)

    def is_running():
        status = project.status(date)
        return status and status["task"][running]["state"] == "running"

    wait_until(is_running, f"{running} to run")
    return engine


@pytest.fixture(scope="session")
def failed_night(tmp_path_factory):
    """Two nights. On the second, `claims` has markup for a number; `rates` always publishes.

    Tests share it, so they only read it."""
    project = Project(tmp_path_factory.mktemp("failed_night"))
    claims = {
        "columns": {"amount": "integer"},
        "deadline": "06:00",
        "owner": f"ops {MARKUP}",
        "runbook": "javascript:alert(1)",
        "extract": {"file": "claims.csv"},
    }
    dag = table_dag(
        {"claims": claims, "rates": {"extract": {"file": "rates.csv"}}},
        deadline="07:00",
        timezone="Asia/Tokyo",
        links={"wan": {"rate": "1MB/s", "windows": [{"from": "1:00", "to": "1:00", "rate": 0}]}},
        tasks={
            "report": {"run": "true", "after": ["claims", "rates"]},
            "shout": {"run": f"echo '{MARKUP}'"},
        },
    )
    dag["connections"]["erp"] = {"url": "postgresql://etl@localhost/erp", "password": SECRET}
    project.write_dag(dag)
    project.write("drops/claims.csv", "id,amount\n1,10\n2,20\n")
    project.write("drops/rates.csv", "id,rate\n1,a\n")
    project.run("2026-03-01")
    project.write("drops/claims.csv", f"id,amount\n1,10\n2,{MARKUP}\n")
    project.write("drops/rates.csv", "id,rate\n1,a\n2,b\n3,c")
    project.run(DATE, expect=1)
    yield project
    project.close()


OPPORTUNITY = "stg_salesforce_opportunity_"
LOOKALIKES = [OPPORTUNITY + end for end in ("history", "line_item", "role", "split", "stage")]
BROKEN = OPPORTUNITY + "line_item"
REGIONS = [f"region_{number:02}" for number in range(12)]
CLEAN_NIGHT, RETRIED_NIGHT = "2026-02-28", "2026-03-01"
RUNS_OF_BUSY_MONTH = 41
HOUR_MS = 3_600_000


def busy_dag():
    tables = {name: {} for name in [*REGIONS, *LOOKALIKES, "rates"]}
    tables["brokers"] = {"owner": "broking"}
    tables["ledger"] = tables["accounts"] = {"publish": {"group": "books"}}
    tasks = {f"check_{name}": {"run": "true", "after": [name]} for name in REGIONS}
    tasks["pipeline"] = {"run": "true", "after": LOOKALIKES}
    tasks["board_pack"] = {"run": "true", "after": ["pipeline", "brokers"]}
    tasks["sampled"] = {"run": "true", "after": [f"{BROKEN}.extract"]}
    tasks["export"] = {"run": "test ! -e flaky || ! rm flaky", "retries": 1, "retry_delay": "1ms"}
    return table_dag(
        {name: {**more, "extract": {"file": f"{name}.csv"}} for name, more in tables.items()},
        tasks=tasks,
        retention={"runs": "36500d"},
    )


def alter_past(project):
    """Makes `rates` a second slower each night, and the retry of `brokers` five hours late."""
    run = f"(SELECT id FROM run WHERE name = '{RETRIED_NIGHT}')"
    later = f"started_ms = started_ms + {5 * HOUR_MS}, finished_ms = finished_ms + {5 * HOUR_MS}"
    place = "(SELECT count(*) FROM run WHERE name < (SELECT name FROM run WHERE id = run_id))"
    retried = "(task LIKE 'brokers.%' OR task = 'board_pack') AND outcome = 'success'"
    for sql in (
        f"UPDATE task SET started_ms = finished_ms - iif(name = 'rates.stage', 1000 * {place}, 10)"
        " WHERE state = 'success'",
        f"UPDATE attempt SET {later} WHERE run_id = {run} AND {retried}",
        f"UPDATE task SET {later} WHERE run_id = {run}"
        " AND (table_name = 'brokers' OR name = 'board_pack')",
        f"UPDATE run SET finished_ms = finished_ms + {5 * HOUR_MS} WHERE id = {run}",
    ):
        project.query(sql, "home/state.db")


@pytest.fixture(scope="session")
def busy_month(tmp_path_factory):
    """On RETRIED_NIGHT, `brokers` and `export` fail once. On DATE, BROKEN and `ledger` have failed,
    and `rates` has its first rows.

    Tests share it, so they only read it."""
    project = Project(tmp_path_factory.mktemp("busy_month"))
    dag = busy_dag()
    dag["defaults"]["columns"] = {"id": "integer"}
    dag["tables"]["rates"]["validate-counts"] = {"min_rows": 0}
    project.write_dag(dag)
    for name in dag["tables"]:
        project.write(f"drops/{name}.csv", "id\n" + "1\n" * (name != "rates"))
    project.run(CLEAN_NIGHT)
    add_history(project.home, RUNS_OF_BUSY_MONTH - 3)

    project.write("flaky", "")
    project.write("drops/brokers.csv", "id\nnone\n")
    project.run(RETRIED_NIGHT, expect=1)
    project.write("drops/brokers.csv", "id\n2\n")
    project.retry(RETRIED_NIGHT)

    project.write("drops/rates.csv", "id\n" + "1\n" * 5000)
    project.write("drops/ledger.csv", "id\nnone\n")
    dag["tables"][BROKEN]["validate-counts"] = {"min_rows": 2}
    project.write_dag(dag)
    project.run(DATE, expect=1)
    alter_past(project)
    yield project
    project.close()
