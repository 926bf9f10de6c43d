"""Two DAG files of one name in one home."""

import shutil

import pytest

from support.probes import DATE, recorded, table_dag
from support.project import wait_until

NEXT_DATE = "2026-03-03"


def define(project, folder, warehouse="sqlite:warehouse.db", tables=None):
    dag = table_dag(tables or {"t": {}})
    dag["connections"]["house"]["url"] = warehouse
    project.write_dag(dag, f"{folder}/night.yaml")
    for table in dag["tables"]:
        for date in (DATE, NEXT_DATE):
            project.write(f"{folder}/drops/{table}_{date}.csv", f"id,v\n1,{date}\n")


@pytest.mark.parametrize("verb, date", [("run", DATE), ("run", NEXT_DATE), ("retry", DATE)])
def test_a_file_with_other_targets_is_refused(project, verb, date):
    define(project, "dev")
    define(project, "prod")
    project.run(dag="dev/night.yaml")
    refusal = project.nightjar(verb, "prod/night.yaml", "--date", date, expect=2).stderr
    assert "prod/night.yaml and" in refusal and "dev/night.yaml are both named night" in refusal
    assert recorded(project, "SELECT file FROM dag") == [(str(project.folder / "dev/night.yaml"),)]

    project.run(date, "--home", "other", dag="prod/night.yaml")
    assert project.query("SELECT v FROM t", "prod/warehouse.db") == [(date,)]


def test_the_service_does_not_take_over_another_file_s_runs(project):
    define(project, "dev")
    define(project, "prod")
    project.run(dag="dev/night.yaml")
    project.start("serve", "prod", "--listen", "127.0.0.1:0")
    [(error,)] = wait_until(lambda: recorded(project, "SELECT error FROM broken_file"))
    assert "are both named night" in error


def test_a_new_version_in_another_folder_goes_on(project):
    shared = "sqlite:../warehouse.db"
    define(project, "v1", shared)
    define(project, "copy", shared)
    define(project, "renamed", shared, {"t": {"publish": {"table": "other"}}})
    define(project, "v2", shared, {"t": {}, "added": {}})
    project.run(dag="v1/night.yaml")
    assert "already finished" in project.run(dag="copy/night.yaml").stdout
    project.run(NEXT_DATE, dag="renamed/night.yaml", expect=2)
    project.run(dag="v2/night.yaml", expect=2)
    project.run(NEXT_DATE, dag="v2/night.yaml")
    assert project.query("SELECT v FROM added") == [(NEXT_DATE,)]


def test_a_file_may_move(project):
    define(project, "old")
    project.run(dag="old/night.yaml")
    shutil.move(project.folder / "old", project.folder / "new")
    project.run(NEXT_DATE, dag="new/night.yaml")
    assert project.query("SELECT v FROM t", "new/warehouse.db") == [(NEXT_DATE,)]
