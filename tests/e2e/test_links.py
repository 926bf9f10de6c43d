"""The leases that share a link's budget among tasks."""

import json
import random
from datetime import datetime, timedelta, timezone

from support.probes import DATE, await_task, drop, table_dag
from support.project import wait_until


def linked(project, tables, link):
    dag = table_dag(tables, links={"wan": link})
    dag["connections"]["landing"] = {"url": "file:landing", "link": "wan"}
    dag["defaults"]["transfer"] = {"to": "landing"}
    project.write_dag(dag)
    (project.folder / "landing").mkdir(exist_ok=True)


def lease(project, table):
    path = project.home / f"runs/night/{DATE}/{table}.transfer.1/lease.json"
    return json.loads(path.read_text())["wan"] if path.exists() else None


def test_the_budget_goes_by_priority_and_passes_on(project):
    linked(project, {"vip": {"priority": 9}, "a": {}, "b": {}}, {"rate": "1000B/s"})
    noise = random.Random(1)
    for table in ("vip", "a", "b"):
        drop(project, table, *(f"{i},{noise.randbytes(200).hex()}" for i in range(2000)))
    project.start("run", "night.yaml", "--date", DATE)

    wait_until(lambda: [lease(project, table) for table in ("vip", "a", "b")] == [1000, 0, 0])
    wait_until(lambda: ", 0 B of " in project.nightjar("status", "night", "--date", DATE).stdout)
    project.nightjar("cancel", "night", "vip", "--date", DATE)
    wait_until(lambda: [lease(project, table) for table in ("a", "b")] == [500, 500])


def test_extracts_run_ahead_while_the_link_is_paused(project):
    now = datetime.now(timezone.utc)
    window = {"from": f"{now - timedelta(hours=1):%H:%M}",
              "to": f"{now + timedelta(hours=1):%H:%M}", "rate": 0}
    linked(project, {"a": {}, "b": {}}, {"rate": "1Gbit/s", "windows": [window]})
    drop(project, "a", "1,x")
    drop(project, "b", "1,x")
    engine = project.start("run", "night.yaml", "--date", DATE, "--jobs", 1)

    await_task(project, "a.transfer", "waiting")
    await_task(project, "b.transfer", "waiting")

    transfer = project.status()["task"]["a.transfer"]
    assert transfer["attempts"] == 0
    assert transfer["reason"] == f"the link wan is paused until {window['to']}"

    linked(project, {"a": {}, "b": {}}, {"rate": "1Gbit/s"})
    project.retry()
    assert engine.wait() == 0
