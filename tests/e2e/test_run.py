"""One night in the foreground: order, limits, retries, signals and what is printed."""

import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

from support.probes import (DATE, await_task, began, drop, held, is_alive, outcomes, recorded,
                            states, table_dag)
from support.project import NIGHTJAR, wait_until


def test_commands_run_in_order_with_their_variables_and_only_once(project):
    variables = "$NIGHTJAR_DAG $NIGHTJAR_DATE $NIGHTJAR_TASK $NIGHTJAR_ATTEMPT"
    note = "echo " + variables + " {{ date+1d }} >> seen"
    project.write_dag({"tasks": {
        "last": {"run": note, "after": ["urgent", "plain"], "priority": 0},
        "plain": {"run": note},
        "urgent": {"run": note + "; echo out; echo err >&2", "priority": 5},
    }}, "dags/night.yaml")

    project.run(DATE, "--jobs", 1, dag="dags/night.yaml", env={"NIGHTJAR_TASK": "outer"})
    again = project.run(dag="dags/night.yaml")

    assert (project.folder / "dags/seen").read_text().splitlines() == [
        f"night {DATE} {task} 1 2026-03-03" for task in ("urgent", "plain", "last")]
    assert (project.home / f"runs/night/{DATE}/urgent.1.log").read_text() == "out\nerr\n"
    assert "not run again" in again.stdout


def test_jobs_and_pools_bound_what_runs_at_once(project):
    tasks = {f"p{i}": {"run": "sleep 0.03", "pool": "narrow"} for i in range(6)}
    tasks |= {f"f{i}": {"run": "sleep 0.03"} for i in range(8)}
    project.write_dag({"pools": {"narrow": 1}, "tasks": tasks})

    project.run(DATE, "--jobs", 3)

    def most_at_once(pattern):
        return recorded(project, f"""
            SELECT max((SELECT count(*) FROM attempt b WHERE b.task LIKE '{pattern}'
                        AND b.started_ms <= a.started_ms AND a.started_ms < b.finished_ms))
            FROM attempt a""")[0][0]

    assert (most_at_once("%"), most_at_once("p%")) == (3, 1)


def test_failures_are_retried_then_block_and_name_the_way_out(project):
    project.write_dag({"defaults": {"retries": 1, "retry_delay": "10ms"}, "tasks": {
        "flaky": {"run": "test $NIGHTJAR_ATTEMPT = 2"},
        "broken": {"run": "test -e fixed || { printf 'no \\033[2Jtape\\n' >&2; exit 7; }"},
        "follower": {"run": "true", "after": ["broken"]},
    }})

    failed = project.run(expect=1)

    assert states(project.status()) == {
        "flaky": "success", "broken": "failed", "follower": "blocked"}
    assert "exited with status 7: no " in failed.stdout and "\033" not in failed.stdout
    assert f"nightjar retry night broken --date {DATE}" in failed.stdout

    project.write("fixed", "")
    project.run(expect=1)
    project.nightjar("retry", "night", "broken", "--date", DATE)

    assert outcomes(project, "broken") == ["failed", "failed", "success"]
    assert outcomes(project, "flaky") == ["failed", "success"]
    assert outcomes(project, "follower") == ["success"]


def test_timeouts_and_stalls_end_the_whole_process_group(project):
    project.write_dag({"defaults": {"retries": 0}, "tasks": {
        "slow": {"run": "trap 'exit 0' TERM; sleep 600 & wait", "timeout": "300ms"},
        "silent": {"run": "sleep 600", "stall_timeout": "300ms"},
        "untidy": {"run": "sleep 600 & echo $! > orphan"},
    }})

    project.run(expect=1)

    task = project.status()["task"]
    assert "timed out after 300ms" in task["slow"]["error"]
    assert "no progress for 300ms" in task["silent"]["error"]
    assert task["untidy"]["state"] == "success"
    wait_until(lambda: not is_alive(int((project.folder / "orphan").read_text())))


def test_ctrl_c_stops_and_running_again_resumes_with_the_same_graph(project):
    tasks = {
        "first": {"run": "true"},
        "second": {"run": held("a"), "after": ["first"], "retries": 0},
    }
    project.write_dag({"tasks": tasks})
    engine = project.start("run", "night.yaml", "--date", DATE)
    pid = began(project, "a")

    assert "another engine" in project.run(expect=3).stderr
    engine.send_signal(signal.SIGINT)
    assert engine.wait() == 3 and not is_alive(pid)
    assert project.status()["state"] == "stopped"

    project.write("a.go", "")
    project.write_dag({"tasks": {**tasks, "added": {"run": "true"}}})
    assert "keeps the version it started with" in project.run().stdout
    assert outcomes(project, "first") == ["success"]
    assert outcomes(project, "second") == ["interrupted", "success"]
    assert outcomes(project, "added") == []

    project.retry()
    assert outcomes(project, "added") == ["success"]


def test_sigterm_lets_running_tasks_finish_and_starts_no_more(project):
    project.write_dag({"tasks": {"a": {"run": held("a")}, "b": {"run": "true", "after": ["a"]}}})
    engine = project.start("run", "night.yaml", "--date", DATE)
    began(project, "a")

    engine.terminate()
    wait_until(lambda: "Letting the running tasks finish" in engine.output.read_text())
    project.write("a.go", "")

    assert engine.wait() == 3
    assert states(project.status()) == {"a": "success", "b": "pending"}


def test_a_terminal_gets_a_live_view(project):
    project.write_dag({"tasks": {"long_job": {"run": held("a")}}})
    screen, terminal = pty.openpty()
    engine = subprocess.Popen([NIGHTJAR, "run", "night.yaml"], cwd=project.folder, stdout=terminal,
                              env={**project.env, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while True:
            shown += os.read(screen, 4096)
            if b"  long_job " in shown:
                project.write("a.go", "")
    os.close(screen)

    assert engine.wait() == 0
    assert b"0/1 tasks" in shown and b"1 of 1 task done" in shown


def test_only_and_until_start_part_of_a_night(project):
    project.write_dag(table_dag({"a": {}, "b": {}}, tasks={"report": {"run": "true"}}))
    drop(project, "a", "1,x")

    assert "did you mean 'report'" in project.run(DATE, "--only", "reprot", expect=2).stderr
    project.run(DATE, "--only", "a", "--until", "stage")

    status = project.status()
    assert status["state"] == "stopped"
    assert [task for task, state in states(status).items() if state != "pending"] == [
        "a.extract", "a.transfer", "a.stage"]


def test_tables_that_are_not_due_are_skipped_and_pass(project):
    project.write("holidays.txt", f"{DATE}\n")
    project.write_dag(table_dag({"weekend": {"days": ["sat-sun"]},
                                 "workday": {"calendar": "holidays.txt"}},
                                tasks={"report": {"run": "true", "after": ["weekend", "workday"]}}))

    project.run()

    assert set(states(project.status()).values()) == {"skipped", "success"}
    assert outcomes(project, "report") == ["success"]
    assert project.query("SELECT table_name, status, note FROM load_audit ORDER BY 1") == [
        ("weekend", "skipped", "not due on Mondays"),
        ("workday", "skipped", "not due on a holiday")]
    project.nightjar("gate", "night", "--date", DATE)


def test_waiting_for_a_file_or_for_space_costs_no_attempt_or_slot(project):
    dag = table_dag({"a": {"extract": {"ready": {"marker": ".done"}}}},
                    tasks={"other": {"run": "true", "priority": -1}})
    for date, extra, reason in (("2099-01-01", {}, ".done"),
                                ("2099-01-02", {"min_free": "900TB"}, "min_free")):
        project.write_dag({**dag, **extra})
        drop(project, "a", "1,x", date=date)
        engine = project.start("run", "night.yaml", "--date", date, "--jobs", 1)
        await_task(project, "other", "success", date)
        await_task(project, "a.extract", "waiting", date)
        engine.terminate()

        assert engine.wait() == 3
        extract = project.status(date)["task"]["a.extract"]
        assert extract["attempts"] == 0 and reason in extract["reason"]


def test_lost_parts_send_a_table_back_to_extract(project):
    project.write_dag(table_dag({"a": {}}))
    drop(project, "a", "1,x")
    project.run(DATE, "--until", "transfer")
    subprocess.run(["rm", "-r", project.home / "spool"], check=True)

    project.run()

    assert outcomes(project, "a.extract") == ["success", "success"]
    assert outcomes(project, "a.stage") == ["redo", "success"]
    assert project.query("SELECT * FROM a") == [(1, "x")]


def test_a_pattern_becomes_its_tables_when_the_run_starts(project):
    for table in ("fin_a", "fin_b", "other"):
        project.query(f"CREATE TABLE {table} AS SELECT 'x' || '' AS v", "source.db")
    project.write_dag({
        "connections": {"erp": "sqlite:source.db", "house": "sqlite:warehouse.db"},
        "tables": {
            "fin": {"extract": {"from": "erp", "tables": "fin_*"}, "publish": {"to": "house"}},
        },
        "tasks": {"report": {"run": "true", "after": ["fin"]}},
    })

    project.run(DATE, "--accept", "past_night", "--reason", "a test")

    assert list(project.status()["table"]) == ["fin_a", "fin_b"]
    assert project.query("SELECT * FROM fin_a UNION ALL SELECT * FROM fin_b") == [("x",), ("x",)]
    assert "fin_b.extract" in project.retry(DATE, "fin_b", "--dry-run").stdout


def test_feeds_apply_in_order_and_gaps_are_told(project):
    project.write_dag(table_dag({"feed": {"mode": "merge", "key": ["id"]}}, schedule="0 22 * * *"))
    drop(project, "feed", "oops,first")
    drop(project, "feed", "1,second", date="2026-03-03")
    drop(project, "feed", "2,later", date="2026-03-06")

    backfill = ("backfill", "night.yaml", "--from", DATE, "--to", "2026-03-03")
    assert "0 of 2 nights" in project.nightjar(*backfill, expect=1).stdout
    waiting = project.status("2026-03-03")["task"]["feed.extract"]
    assert waiting["state"] == "waiting" and f"retry night feed --date {DATE}" in waiting["reason"]

    drop(project, "feed", "1,first")
    project.retry()
    project.nightjar(*backfill)
    assert project.query("SELECT * FROM feed") == [(1, "second")]

    assert "2026-03-04 to 2026-03-05 never ran" in project.run("2026-03-06").stdout


def test_a_state_database_from_a_later_version_is_refused(project):
    project.write_dag({"tasks": {"a": {"run": "touch ran"}}})
    project.home.mkdir()
    with closing(sqlite3.connect(project.home / "state.db")) as db:
        db.execute("PRAGMA user_version = 999")

    assert "format 999" in project.run(expect=1).stderr
    assert not (project.folder / "ran").exists()
