"""What a report says is wrong, and that the commands it offers put it right and do no harm."""

import json
import random
import shlex
from datetime import datetime, timedelta, timezone

import pytest

from support.page import Page
from support.probes import DATE, await_run, await_task, began, drop, held, recorded, table_dag
from support.project import wait_until

# The open night began twelve hours ago, so no start falls within a test.
OPEN = datetime.now(timezone.utc) - timedelta(hours=12)
SCHEDULE = f"{OPEN.minute} {OPEN.hour} * * *"
FEED = {"mode": "merge", "key": ["id"], "publish": {"keep_versions": 2}}
FIXABLE = {"run": "test -e fixed"}


def night(ago=0):
    return f"{OPEN - timedelta(days=ago):%Y-%m-%d}"


def in_hours(hours):
    return f"{datetime.now(timezone.utc) + timedelta(hours=hours):%H:%M}"


def type_in(project, command, expect=0):
    return project.nightjar(*shlex.split(command)[1:], expect=expect)


def overview(project):
    return json.loads(project.nightjar("status", "--json").stdout)


def serve(project):
    return project.start("serve", ".", "--listen", "127.0.0.1:0")


def holdups(status):
    return [(item["run"], item["state"], item["tasks"]) for item in status["holdups"]]


@pytest.mark.parametrize("skipped", [["t"], ["t", "u"]], ids=["a part", "all"])
def test_a_night_that_was_skipped_ahead_is_not_tonight(project, skipped):
    project.write_dag(table_dag({"t": {}, "u": {}}, schedule=SCHEDULE, deadline=in_hours(2)))
    drop(project, "t", "oops,a", date=night())
    for date in (night(), night(-2)):
        drop(project, "u", "1,a", date=date)
    project.run(night(), expect=1)

    project.nightjar("skip", "night", *skipped, "--date", night(-2), "--reason", "a holiday")

    page = Page(project)
    (dag,) = overview(project)["dags"]
    assert (dag["latest"]["run"], dag["needs_person"]) == (night(), True)
    assert [run["run"] for run in dag["recent"]] == [night()]
    assert page.json("/api/dags/night/runs/latest")["failures"][0]["run"] == night()
    assert b'nightjar_run_failed{dag="night"} 1' in page.request("/metrics").body

    coming = project.status(night(-2))
    assert (coming["verdict"], coming["resume"]) == ("scheduled", None)
    assert not coming["needs_person"]
    printed = project.nightjar("status", "night", "--date", night(-2)).stdout
    assert "has not begun" in printed and "nightjar" not in printed
    assert "not due yet" in project.retry(night(-2), "t", "--dry-run").stdout
    assert project.query("SELECT run_id FROM load_audit WHERE status = 'published'") == [(night(),)]

    project.write("night.yaml", "broken: [")
    assert json.loads(project.nightjar("status", "night", "--json").stdout)["run"] == night()


def test_a_retry_undoes_a_skip_ahead_and_says_that_it_starts_the_night(project):
    project.write_dag(table_dag({"t": {}}, schedule=SCHEDULE))
    drop(project, "t", "1,a", date=night(-2))
    project.nightjar("skip", "night.yaml", "t", "--date", night(-2), "--reason", "a holiday")

    assert "not due yet" in project.retry(night(-2), "t").stdout
    assert project.query("SELECT id FROM t") == [(1,)]


def test_no_command_runs_a_file_that_holds_another_dag_by_now(project):
    project.write_dag(table_dag({"t": {}}))
    drop(project, "t", "1,a")
    project.run(DATE, "--until", "extract")
    resume = project.status()["resume"]
    project.write_dag({"name": "other", "tasks": {"harm": {"run": "touch harmed"}}})

    assert "now holds other" in type_in(project, resume, expect=2).stderr
    assert not (project.folder / "harmed").exists()


def test_under_a_service_a_feed_waits_for_the_earliest_night_that_failed(project):
    tables = {"t": FEED, "u": {}}
    tasks = {"report": {"run": "true", "after": ["t"]}}
    top = {"schedule": SCHEDULE, "deadline": in_hours(2), "catchup": "all"}
    project.write_dag(table_dag(tables, tasks=tasks, **top))
    for ago in range(3):
        drop(project, "t", f"{ago},a" if ago < 2 else "oops,a", date=night(ago))
        drop(project, "u", "1,a" if ago < 2 else "oops,a", date=night(ago))
    project.run(night(2), expect=1)
    serve(project)
    await_task(project, "u.publish", "success", night())

    status = project.status(night())
    assert (status["state"], status["verdict"]) == ("running", "at_risk")
    assert status["needs_person"]
    assert status["problem"] == f"t waits for the night of {night(2)}, which failed."
    assert status["forecast_ms"] is status["task"]["report"]["forecast_finish_ms"] is None
    assert status["table"]["t"]["waits_for_run"] == night(2)
    assert status["task"]["t.extract"]["waits_for_run"] == night(2)
    assert status["table"]["u"]["waits_for_run"] is None
    assert (status["failures"], holdups(status)) == ([], [(night(2), "failed", ["t.extract"])])
    printed = project.nightjar("status", "night").stdout
    assert status["holdups"][0]["retry"] in printed.partition("Needs a person")[2]

    drop(project, "t", "2,a", date=night(2))
    type_in(project, status["holdups"][0]["retry"])
    await_run(project, "success", night())


@pytest.mark.parametrize("state", ["failed", "cancelled", "rolled_back", "interrupted"])
def test_the_offered_commands_lead_a_feed_past_the_night_before(project, state):
    gate = {"run": "test ! -e shut"}
    project.write_dag(table_dag({"t": {**FEED, "after": ["gate"]}}, tasks={"gate": gate}))
    for ago in range(3):
        drop(project, "t", f"{ago},a", date=night(ago))
    project.run(night(2))
    if state == "failed":
        project.write("shut", "")
        project.run(night(1), expect=1)
        (project.folder / "shut").unlink()
    elif state == "rolled_back":
        project.run(night(1))
        project.nightjar("rollback", "night", "t")
    else:
        project.run(night(1), "--only", "gate")
    if state == "cancelled":
        project.nightjar("cancel", "night", "--date", night(1))
    project.run(night(), expect=3)

    status = project.status(night())
    task = {"failed": "gate", "cancelled": "t.extract"}.get(state, "t.publish")
    assert holdups(status) == [(night(1), state, [task])]
    type_in(project, status["holdups"][0]["retry"])
    status = project.status(night())
    assert (status["holdups"], status["table"]["t"]["waits_for_run"]) == ([], None)
    type_in(project, status["resume"])
    assert project.query("SELECT count(*) FROM t") == [(3,)]


def test_the_retry_of_an_outage_repeats_nothing_else(project):
    feeds = dict.fromkeys("abcd", FEED)
    project.write_dag(table_dag(feeds, tasks={"mail": {"run": "echo $NIGHTJAR_DATE >> mailed"}}))
    project.run(night(1), "--only", ",".join(feeds), expect=1)
    project.nightjar("cancel", "night", "mail", "--date", night(1))
    project.run(night(), expect=3)
    for feed in feeds:
        drop(project, feed, "1,a", date=night(1))

    (own,), (awaited,) = project.status(night(1))["failures"], project.status(night())["holdups"]
    assert own["retry"] == awaited["retry"]
    type_in(project, awaited["retry"], expect=1)

    assert project.status(night(1))["table_counts"]["success"] == len(feeds)
    assert (project.folder / "mailed").read_text().split() == [night()]


def test_different_causes_are_told_apart(project):
    def failing(why):
        return {"run": f"echo 'export failed; {why}'; exit 1"}

    tasks = {"a": failing("disk is full"), "b": failing("password expired")}
    project.write_dag(table_dag({"claims": {}, "rates": {}}, tasks=tasks))
    project.write("drops/unrelated.txt", "")
    project.run(expect=1)

    errors = {tuple(item["tasks"]): item["error"] for item in project.status()["failures"]}
    assert errors.pop(("a",)).endswith("disk is full")
    assert errors.pop(("b",)).endswith("password expired")
    assert "claims_" in errors.pop(("claims.extract",))
    assert "rates_" in errors.pop(("rates.extract",))


@pytest.mark.parametrize("other", ["cancelled", "rolled_back"])
@pytest.mark.parametrize("at_once", [True, False], ids=["at once", "one by one"])
def test_the_commands_finish_a_night_that_went_wrong_in_two_ways(project, other, at_once):
    project.write_dag(table_dag({"t": {"publish": {"keep_versions": 1}}}, tasks={"a": FIXABLE}))
    for date in ("2026-03-01", DATE):
        drop(project, "t", "1,a", date=date)
    project.run("2026-03-01", "--only", "t")
    if other == "cancelled":
        project.run(DATE, "--only", "a", expect=1)
        project.nightjar("cancel", "night", "t", "--date", DATE)
    else:
        project.run(expect=1)
        project.nightjar("rollback", "night", "t")
    project.write("fixed", "")

    status = project.status()
    groups = status["failures"] + status["holdups"]
    assert [group["state"] for group in groups] == ["failed", other]
    assert status["retry_all"] in project.nightjar("status", "night", "--date", DATE).stdout
    for command in [status["retry_all"]] if at_once else [group["retry"] for group in groups]:
        type_in(project, command, expect=None)

    status = project.status()
    assert (status["verdict"], status["problem"], status["retry_all"]) == ("complete", None, None)


def test_the_retry_of_a_failure_also_resumes_a_dead_engines_night(project):
    tasks = {"a": FIXABLE, "b": {"run": held("b")}}
    project.write_dag({"defaults": {"retries": 0}, "tasks": tasks})
    engine = project.start("run", "night.yaml", "--date", DATE, "--jobs", 2)
    began(project, "b")
    await_task(project, "a", "failed")
    engine.kill()
    engine.wait()
    project.write("fixed", "")
    project.write("b.go", "")

    status = project.status()
    assert (status["problem"], status["retry_all"]) == ("The engine died. 1 task failed.", None)
    type_in(project, status["failures"][0]["retry"])
    assert project.status()["verdict"] == "complete"


def test_a_table_that_will_miss_its_own_deadline_is_named(project):
    own = in_hours(1)
    tables = {"claims": {"deadline": own, "transfer": {"to": "landing"}}}
    dag = table_dag(tables, schedule=SCHEDULE, deadline=in_hours(11))
    dag["links"] = {"wan": {"rate": "30B/s"}}
    dag["connections"]["landing"] = {"url": "file:landing", "link": "wan"}
    project.write_dag(dag)
    noise = random.Random(1)  # Two hours' worth, since it does not compress.
    rows = (f"{i},{noise.randbytes(50).hex()}" for i in range(4000))
    drop(project, "claims", *rows, date=night())
    project.start("run", "night.yaml")
    wait_until(lambda: recorded(project, "SELECT 1 FROM run WHERE at_risk"), "the forecast")

    status = project.status(night())
    assert (status["verdict"], status["needs_person"]) == ("at_risk", False)
    assert status["forecast_ms"] < status["deadline_ms"]
    assert status["problem"] == f"claims will miss its own deadline, {own}."
    assert status["problem"] in project.nightjar("status").stdout


def test_a_dead_service_promises_no_start(project):
    project.write_dag({"schedule": SCHEDULE, "tasks": {"work": {"run": held("work")}}})
    service = serve(project)
    began(project, "work")
    page = Page(project)
    latest = "/api/dags/night/runs/latest"
    assert page.json(latest)["next_start_ms"] and "next start" in project.nightjar("status").stdout

    service.kill()
    service.wait()
    project.write("work.go", "")

    run, (dag,) = page.json(latest), page.json("/api/dags")["dags"]
    assert (run["service"], run["engine"], run["next_start_ms"]) == ("dead", "dead", None)
    assert (dag["next_start_ms"], dag["needs_person"]) == (None, True)
    assert b"nightjar_dag_next_start_timestamp_seconds{" not in page.request("/metrics").body
    assert b"the service has died" in page.request("/healthz").body
    printed = project.nightjar("status").stdout
    assert "service is dead" in printed and "next start" not in printed


def test_the_overview_starts_with_what_needs_a_person(project):
    for name, command in {"a": "true", "b": "true", "c": "false"}.items():
        dag = {"schedule": SCHEDULE, "tasks": {"work": {"run": command, "retries": 0}}}
        project.write_dag(dag, f"{name}.yaml")
    serve(project)
    for name, state in {"a": "success", "b": "success", "c": "failed"}.items():
        await_run(project, state, night(), name)
    project.write("b.yaml", "tasks: {work: {rnu: 'true'}}\n")
    wait_until(lambda: recorded(project, "SELECT 1 FROM broken_file"), "the error")

    dags = overview(project)["dags"]
    assert [(dag["name"], dag["needs_person"]) for dag in dags] == [
        ("b", True), ("c", True), ("a", False)
    ]
    assert "rnu" in dags[0]["file_error"] and dags[2]["file_error"] is None
    urgent, _, others = project.nightjar("status").stdout.partition("Other DAGs")
    assert urgent.startswith("Needs a person")
    assert f"b {night()}: complete; its file has errors" in urgent
    assert f"a {night()}: complete\n" in others


def test_a_night_with_a_rollback_is_no_success_in_the_overview(project):
    project.write_dag(table_dag({"t": {"publish": {"keep_versions": 1}}}))
    for date in ("2026-03-01", DATE):
        drop(project, "t", "1,a", date=date)
        project.run(date)
    project.nightjar("rollback", "night", "t")

    (dag,) = overview(project)["dags"]
    assert [run["rolled_back"] for run in dag["recent"]] == [True, False]
    assert dag["last_success_ms"] == project.status("2026-03-01")["finished_ms"]


def test_a_night_that_is_in_the_target_again_is_not_said_to_be_rolled_back(project):
    project.write_dag(table_dag({"t": {"publish": {"keep_versions": 1}}}))
    for date in ("2026-03-01", DATE):
        drop(project, "t", "1,a", date=date)
        project.run(date)
    project.nightjar("rollback", "night", "t")

    for date, line in {"2026-03-01": "another load was rolled back", DATE: "rolled back"}.items():
        assert f"\n    {line} by " in project.nightjar("status", "night", "--date", date).stdout
