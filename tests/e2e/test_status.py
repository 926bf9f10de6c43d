"""`status` and `logs`."""

import json
import re
import shlex
from datetime import date, datetime, timedelta, timezone

from support.nights import Nights, date_of
from support.page import Page
from support.scenes import DATE, MARKUP, UNTIL_GO, start_night
from support.project import wait_until


def test_an_empty_home_is_not_an_error_and_stays_empty(project):
    assert "Nothing has run yet" in project.nightjar("status").stdout
    assert json.loads(project.nightjar("status", "--json").stdout)["dags"] == []
    assert not project.home.exists()


def test_json_has_states_counts_and_what_analysts_see(failed_night):
    status = failed_night.status()
    claims, rates = status["table"]["claims"], status["table"]["rates"]

    assert (status["dag"], status["run"], status["state"]) == ("night", DATE, "failed")
    assert status["verdict"] == "late"
    assert status["task"]["report"]["state"] == "blocked"
    assert status["task"]["report"]["after"] == ["claims.publish", "rates.publish"]
    assert (claims["state"], claims["step"], claims["inserted"]) == ("failed", "extract", None)
    assert (claims["visible_run"], rates["visible_run"]) == ("2026-03-01", DATE)
    assert (rates["source_rows"], rates["staged_rows"], rates["usual_rows"]) == (3, 3, 1)
    assert "line break" in rates["warnings"][0]


def test_json_says_which_tables_stage_only_their_changes(project, sqlite_warehouse):
    nights = Nights(project, sqlite_warehouse)
    nights.define(whole={}, delta={"mode": "diff"})

    nights.run(1, whole="id,v\n1,a\n", delta="id,v\n1,a\n")

    tables = project.status(date_of(1))["tables"]
    assert {t["name"]: t["stages_only_changes"] for t in tables} == {"whole": False, "delta": True}


def test_the_summary_gives_cause_owner_and_retry_command(failed_night):
    summary = failed_night.nightjar("status", "night", "--date", DATE).stdout

    assert "1 of 2 tables published, 1 failed" in summary
    assert MARKUP in summary and "claims.csv" in summary and "owner: ops" in summary
    assert f"nightjar retry night claims.extract --date {DATE}\n" in summary
    assert "\033" not in summary
    assert "1 of 2 tables published" in failed_night.nightjar("status").stdout


def test_a_night_that_has_not_started_names_the_latest(failed_night):
    done = failed_night.nightjar("status", "night", "--date", "2026-03-09", expect=3)
    assert f"its latest is {DATE}" in done.stderr


def test_an_unknown_dag_is_not_one_that_has_yet_to_run(project):
    for name in ("night", "fresh"):
        project.write_dag({"tasks": {"work": {"run": "true"}}}, f"{name}.yaml")
    project.run()

    assert "did you mean 'night'?" in project.nightjar("status", "nigth", expect=2).stderr
    assert "fresh has not run yet" in project.nightjar("status", "fresh", expect=3).stderr
    answer = Page(project).request("/api/dags/nigth/runs/latest")
    assert answer.status == 404
    assert b"no DAG named nigth in this home; did you mean night?" in answer.body


def test_a_time_on_another_day_has_its_date(project):
    """The zone is one where it is late evening, so a time a few hours away is tomorrow's."""
    offset = (21 - datetime.now(timezone.utc).hour + 11) % 24 - 11
    local = datetime.now(timezone.utc) + timedelta(hours=offset)
    top = {"timezone": f"Etc/GMT{-offset:+}", "schedule": "0 20 * * *", "deadline": "01:00"}
    project.write_dag({**top, "tasks": {"work": {"run": "true"}}})

    printed = project.nightjar("run", "night.yaml").stdout

    assert f"deadline {local.date() + timedelta(1)} 01:00" in printed
    assert re.search(r"started \d\d:\d\d,", printed)


def test_the_usual_rows_are_the_median(project, sqlite_warehouse):
    nights = Nights(project, sqlite_warehouse)
    nights.define(t={})
    for night, count in enumerate((2, 6, 50, 60), 1):
        nights.run(night, t="id\n" + "1\n" * count)

    usual = [project.status(date_of(night))["table"]["t"]["usual_rows"] for night in (1, 2, 3, 4)]
    assert usual == [None, 2, 4, 6]


def test_the_printed_retry_command_fixes_the_night(project):
    tomorrow = str(date.today() + timedelta(2))
    tasks = {"check": {"run": "test -e fixed", "retries": 0}}
    project.write_dag({"deadline": "07:00", "tasks": tasks})
    project.run(tomorrow, expect=1)
    status = project.status(tomorrow)
    assert status["verdict"] == "at_risk"

    project.write("fixed", "")
    project.nightjar(*shlex.split(status["failures"][0]["retry"])[1:])
    status = project.status(tomorrow)
    assert (status["verdict"], status["late"], status["failures"]) == ("complete", False, [])
    assert [action["verb"] for action in status["actions"]] == ["retry"]


def test_a_pause_and_a_dead_engine_are_shown(project):
    project.write_dag({"tasks": {"work": {"run": UNTIL_GO}}})
    engine = start_night(project, "work")
    status = project.status()
    assert (status["engine"], status["verdict"]) == ("alive", "on_track")

    project.nightjar("pause", "night.yaml")
    assert project.status()["verdict"] == "at_risk"
    project.nightjar("resume", "night.yaml")

    engine.kill()
    engine.wait()
    project.write("go", "")
    status = project.status()
    assert (status["state"], status["engine"]) == ("interrupted", "dead")
    assert "engine is dead" in project.nightjar("status", "night", "--date", DATE).stdout

    project.nightjar(*shlex.split(status["resume"])[1:])
    assert project.status()["state"] == "success"


def test_logs_of_a_table_and_of_tasks_that_have_none(failed_night):
    def logs(*arguments, expect=0):
        return failed_night.nightjar("logs", "night", *arguments, "--date", DATE, expect=expect)

    assert "claims.csv" in logs("claims").stdout
    assert "did you mean shout?" in logs("shoot", expect=1).stderr
    assert "has not started: it is blocked" in logs("report", expect=1).stderr
    assert "only 1 attempt" in logs("shout", "--attempt", 2, expect=1).stderr


def test_follow_goes_through_a_retry_to_the_end(project):
    script = f"echo try $NIGHTJAR_ATTEMPT; {UNTIL_GO}; test $NIGHTJAR_ATTEMPT = 2"
    project.write_dag({"tasks": {"work": {"run": script, "retry_delay": "10ms"}}})
    start_night(project, "work")
    logs = ["logs", "night", "work", "--date", DATE]
    follower = project.start(*logs, "--follow")
    wait_until(lambda: "first" in follower.output.read_text())
    project.write("go", "")

    assert follower.wait() == 0
    followed = follower.output.read_text()
    assert followed.index("try 1") < followed.index("second") < followed.index("try 2")
    assert followed.count("second") == 2
    assert "try 2" in project.nightjar(*logs).stdout
    assert "try 1" in project.nightjar(*logs, "--attempt", 1).stdout
