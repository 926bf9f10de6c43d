"""The service: what it starts, in what order, and how it follows its files."""

import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support.probes import (await_run, await_task, began, drop, held, is_alive, outcomes, recorded,
                            table_dag)
from support.project import wait_until

# The open night began twelve hours ago, so no start falls within a test.
OPEN = datetime.now(timezone.utc) - timedelta(hours=12)
SCHEDULE = f"{OPEN.minute} {OPEN.hour} * * *"


def night(ago=0):
    return f"{OPEN - timedelta(days=ago):%Y-%m-%d}"


def serve(project, *arguments):
    return project.start("serve", ".", "--listen", "127.0.0.1:0", *arguments)


def scheduled(tasks, **top):
    return {"schedule": SCHEDULE, "defaults": {"retries": 0}, "tasks": tasks, **top}


def runs(project, dag):
    sql = f"SELECT name FROM run WHERE dag = '{dag}' ORDER BY 1"
    return [name for name, in recorded(project, sql)]


def await_served(project, *names):
    sql = "SELECT name FROM dag WHERE served ORDER BY 1"
    wait_until(lambda: recorded(project, sql) == [(name,) for name in names], f"{names} in service")


def await_broken(project, *names):
    sql = "SELECT file FROM broken_file ORDER BY 1"
    wait_until(lambda: [Path(file).name for file, in recorded(project, sql)] == list(names))


def test_catchup_decides_which_missed_nights_run(project):
    note = {"a": {"run": "echo $NIGHTJAR_DATE >> $NIGHTJAR_DAG.seen"}}
    for policy in ("latest", "all", "none"):
        project.write_dag(scheduled(note, catchup=policy), f"{policy}.yaml")
        project.run(night(3), dag=f"{policy}.yaml")
    project.write_dag(scheduled(note), "new.yaml")
    project.write_dag(scheduled(note, deadline=f"{OPEN + timedelta(hours=1):%H:%M}"), "late.yaml")

    serve(project)
    for dag in ("latest", "all", "new"):
        await_run(project, "success", night(), dag)

    assert runs(project, "latest") == [night(3), night()]
    assert (project.folder / "all.seen").read_text().split() == [night(ago) for ago in (3, 2, 1, 0)]
    assert runs(project, "none") == [night(3)]
    assert runs(project, "late") == []
    tonight_ms = (OPEN.replace(second=0, microsecond=0) + timedelta(days=1)).timestamp() * 1000
    assert recorded(project, "SELECT DISTINCT next_start_ms FROM dag") == [(tonight_ms,)]


def test_missed_nights_of_a_feed_are_loaded_even_when_only_the_latest_is_wanted(project):
    project.write_dag(table_dag({"feed": {"mode": "merge", "key": ["id"]}}, schedule=SCHEDULE,
                                tasks={"report": {"run": "true"}}))
    for ago in (2, 1, 0):
        drop(project, "feed", f"{ago},own", f"9,{ago}", date=night(ago))
    project.run(night(2))

    serve(project)
    await_run(project, "success", night())

    assert project.query("SELECT * FROM feed ORDER BY id") == [
        (0, "own"), (1, "own"), (2, "own"), (9, "0")]
    assert outcomes(project, "report") == ["success", "success"]


@pytest.mark.parametrize("overlap", ["wait", "allow"])
def test_a_night_that_runs_into_the_next(project, overlap):
    project.write_dag(scheduled({"a": {"run": held("$NIGHTJAR_DATE")}},
                                catchup="all", overlap=overlap))
    project.write(f"{night(2)}.go", "")
    project.run(night(2))

    serve(project)
    began(project, night(1))
    await_task(project, "a", {"wait": "waiting", "allow": "running"}[overlap], night())
    if overlap == "wait":
        assert night(1) in project.status(night())["task"]["a"]["reason"]
    project.write(f"{night(1)}.go", "")
    project.write(f"{night()}.go", "")
    await_run(project, "success", night())


def test_edits_are_followed_and_broken_ones_change_nothing(project):
    project.write("shared.yaml", "defaults: { retries: 0 }\n")
    dag = {"include": ["shared.yaml"], "tasks": {"a": {"run": "touch first"}}}
    project.write_dag(dag)
    service = serve(project)
    await_served(project, "night")
    assert "another `nightjar serve`" in project.nightjar("serve", ".", expect=1).stderr

    project.write("shared.yaml", "defaults: { retrys: 0 }\n")
    project.write_dag({"name": "night", "tasks": {"b": {"run": "true"}}}, "copy.yaml")
    await_broken(project, "copy.yaml", "night.yaml")
    await_served(project, "night")
    overview = project.nightjar("status").stdout
    assert "retrys" in overview and "is also used by" in overview

    service.terminate()
    assert service.wait() == 0
    restarted = serve(project)
    wait_until(lambda: "its last good version stays in use" in restarted.output.read_text())
    assert recorded(project, "SELECT file FROM dag WHERE served") == [
        (str(project.folder / "night.yaml"),)]

    project.write("shared.yaml", "defaults: { retries: 0 }\n")
    project.write_dag(scheduled({"b": {"run": "true"}}), "copy.yaml")
    await_broken(project)
    await_run(project, "success", night(), "copy")
    (project.folder / "copy.yaml").unlink()
    await_served(project, "night")


def test_a_typo_under_defaults_is_logged_and_recorded_once(project):
    dag = table_dag({"a": {}, "b": {}})
    dag["defaults"]["retrys"] = 1
    project.write_dag(dag)
    service = serve(project)
    await_broken(project, "night.yaml")

    assert service.output.read_text().count("unknown key 'retrys'") == 1
    assert project.nightjar("status", "--json").stdout.count("unknown key 'retrys'") == 1
    assert project.run(expect=2).output.count("unknown key 'retrys'") == 1


def test_dags_share_pools_and_a_restart_goes_on(project):
    alone = "exec 8> alone; flock -n 8 || touch twice; "
    for name in ("one", "two"):
        project.write_dag(scheduled({"a": {"run": alone + held("a"), "pool": "db"}},
                                    pools={"db": 1}), f"{name}.yaml")
    service = serve(project)
    survivor = began(project, "a")
    service.kill()
    service.wait()
    assert "dead" in project.nightjar("status").stdout

    serve(project)
    began(project, "a", 2)
    assert not is_alive(survivor)
    project.write("a.go", "")
    await_run(project, "success", night(), "one")
    await_run(project, "success", night(), "two")
    assert not (project.folder / "twice").exists()


def test_on_call_commands_go_to_the_service(project):
    project.write_dag(scheduled({"a": {"run": "test -e fixed"}, "b": {"run": "false"},
                                 "c": {"run": "echo $WHERE > where", "after": ["a", "b"]}}))
    project.nightjar("pause", "night.yaml")
    project.start("serve", ".", "--listen", "127.0.0.1:0", env={"WHERE": "service"})
    await_served(project, "night")
    assert runs(project, "night") == []

    project.nightjar("resume", "night")
    await_run(project, "failed", night())
    project.write("fixed", "")
    project.nightjar("retry", "night", "a")
    project.nightjar("skip", "night", "b", "--reason", "not tonight")

    await_run(project, "success", night())
    assert (project.folder / "where").read_text() == "service\n"


def test_the_service_takes_over_from_a_foreground_engine_that_dies(project):
    project.write_dag({"tasks": {"a": {"run": held("a")}}})
    serve(project)
    await_served(project, "night")
    engine = project.start("run", "night.yaml", "--date", night())
    began(project, "a")

    engine.kill()
    began(project, "a", 2)
    project.write("a.go", "")

    await_run(project, "success", night())


@pytest.mark.unsanitized
def test_an_idle_service_is_small_and_asleep(project):
    project.write_dag(scheduled({f"t{i}": {"run": "true"} for i in range(370)}))
    service = serve(project)
    await_run(project, "success", night())

    def figure(name):
        lines = Path(f"/proc/{service.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name))

    def sleeps_through_a_while():
        wakings = figure("voluntary_ctxt_switches")
        time.sleep(1.5)
        return figure("voluntary_ctxt_switches") == wakings

    wait_until(sleeps_through_a_while)
    assert figure("VmRSS") < 20_000
