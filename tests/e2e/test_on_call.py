"""retry, skip, cancel, pause and resume, with and without a running engine."""

from support.probes import (DATE, await_task, began, drop, held, is_alive, outcomes, recorded,
                            states, table_dag)

ANA = {"SUDO_USER": "ana"}


def on_call(project, verb, *arguments, **options):
    return project.nightjar(verb, "night", *arguments, "--date", DATE, env=ANA, **options)


def audit(project, table):
    return project.query(f"SELECT status, note FROM load_audit WHERE table_name = '{table}'")


def test_retry_repeats_one_table_and_what_follows_it(project):
    project.write_dag(table_dag({"bad": {}, "good": {}},
                                tasks={"report": {"run": "true", "after": ["bad", "good"]}}))
    drop(project, "bad", "one,x")
    drop(project, "good", "1,x")
    project.run(expect=1)
    [(status, note)] = audit(project, "bad")
    assert status == "failed" and "csv:2: column id: [redacted] is not an integer" in note

    drop(project, "bad", "1,x")
    plan = on_call(project, "retry", "--dry-run").stdout
    assert "bad.extract onwards" in plan and "report" in plan and "good" not in plan
    assert outcomes(project, "bad.extract") == ["failed"]
    assert "did you mean 'bad'" in on_call(project, "retry", "baad", expect=2).stderr

    on_call(project, "retry")
    assert outcomes(project, "good.extract") == ["success"]
    assert "nothing to retry" in on_call(project, "retry").stdout

    on_call(project, "retry", "good", "--from", "stage")
    assert outcomes(project, "good.extract") == ["success"]
    assert outcomes(project, "good.stage") == outcomes(project, "report") == ["success"] * 2
    assert project.query("SELECT count(*) FROM good") == [(1,)]


def test_a_group_waits_for_a_failed_member_but_not_for_a_skipped_one(project):
    member = {"publish": {"group": "books"}}
    project.write_dag(table_dag({"a": member, "b": member, "c": member}))
    drop(project, "a", "1,x")
    drop(project, "c", "3,x")
    project.run(expect=1)
    assert project.status()["task"]["a.publish"]["state"] == "blocked"

    assert "No engine is running" in on_call(project, "skip", "b", "--reason", "absent").stdout
    on_call(project, "retry")
    drop(project, "c", "4,x")
    on_call(project, "retry", "c")

    assert project.query("SELECT id FROM a UNION ALL SELECT id FROM c") == [(1,), (4,)]
    assert [status for status, _ in audit(project, "a")] == ["published"]


def test_a_waived_limit_holds_for_one_night_and_reaches_the_audit(project):
    project.write_dag(table_dag({"a": {"validate-counts": {"min_rows": 5}}}))
    drop(project, "a", "1,x")
    drop(project, "a", "1,x", date="2026-03-03")
    project.run(expect=1)

    assert "--reason" in on_call(project, "retry", "--accept", "min_rows", expect=2).stderr
    assert "max_shrink" in on_call(project, "retry", "--accept", "all", "--reason", "x",
                                   expect=2).stderr
    on_call(project, "retry", "--accept", "min_rows", "--reason", "a quiet holiday")

    status, note = audit(project, "a")[-1]
    assert status == "published" and "ana" in note and "a quiet holiday" in note
    assert outcomes(project, "a.extract") == ["success"]
    project.run("2026-03-03", expect=1)


def test_skip_stops_a_running_table_and_lets_the_night_go_on(project):
    project.write_dag(table_dag({"a": {"extract": {"filter": held("a")}}},
                                tasks={"report": {"run": "true", "after": ["a"]}}))
    drop(project, "a", "1,x")
    engine = project.start("run", "night.yaml", "--date", DATE)
    began(project, "a")

    assert "--reason" in on_call(project, "skip", "a", expect=2).stderr
    on_call(project, "skip", "a", "--reason", "the vendor is down")

    assert engine.wait() == 0
    assert outcomes(project, "report") == ["success"]
    assert audit(project, "a") == [("skipped", "skipped by ana: the vendor is down")]
    assert recorded(project, "SELECT verb, targets, who, reason FROM request") == [
        ("skip", '["a"]', "ana", "the vendor is down")]


def test_a_table_can_be_skipped_ahead_of_its_night_and_brought_back(project):
    project.write_dag(table_dag({"a": {}}, tasks={"report": {"run": "true"}}))
    on_call(project, "skip", "a", "--reason", "planned")
    assert outcomes(project, "report") == []

    project.run()
    assert outcomes(project, "a.extract") == []

    drop(project, "a", "1,x")
    on_call(project, "retry", "a")
    assert [status for status, _ in audit(project, "a")] == ["skipped", "published"]
    assert "rollback" in on_call(project, "skip", "a", "--reason", "late", expect=2).stderr


def test_an_audit_row_waits_for_its_warehouse(project):
    dag = table_dag({"a": {"days": ["sun"]}})
    dag["connections"]["house"]["url"] = "sqlite:${HOUSE}"
    project.write_dag(dag)

    assert "will be retried" in project.run().stderr
    project.run(env={"HOUSE": "warehouse.db"})

    assert audit(project, "a") == [("skipped", "not due on Mondays")]
    assert recorded(project, "SELECT count(*) FROM audit_outbox") == [(0,)]


def test_cancel_and_retry_reach_a_running_engine_even_past_a_broken_file(project):
    dag = {"tasks": {"a": {"run": held("a")}, "b": {"run": held("b")},
                     "c": {"run": "true", "after": ["a"]}}}
    project.write_dag(dag)
    engine = project.start("run", "night.yaml", "--date", DATE)
    first = began(project, "a")
    began(project, "b")

    project.write("night.yaml", "tasks: [")
    on_call(project, "cancel", "a", "--reason", "wrong input")
    await_task(project, "a", "cancelled")
    assert not is_alive(first)
    assert states(project.status()) == {"a": "cancelled", "b": "running", "c": "blocked"}
    on_call(project, "retry", expect=2)

    project.write_dag({"tasks": {"new": {"run": "true"}, **dag["tasks"], "a": {"run": "true"}}})
    assert "running engine has accepted" in on_call(project, "retry").stdout
    await_task(project, "c", "success")
    on_call(project, "retry", "b")
    began(project, "b", 2)
    on_call(project, "cancel")

    assert engine.wait() == 1
    assert outcomes(project, "b") == ["interrupted", "cancelled"]
    assert project.status()["state"] == "cancelled"


def test_pause_lets_running_tasks_finish_and_holds_the_rest(project):
    project.write_dag({"tasks": {"a": {"run": held("a")}, "b": {"run": "true", "after": ["a"]}}})
    engine = project.start("run", "night.yaml", "--date", DATE)
    began(project, "a")

    project.nightjar("pause", "night", "--reason", "maintenance")
    project.write("a.go", "")
    await_task(project, "a", "success")
    assert "paused" in project.run("2026-03-03", expect=3).stdout
    assert outcomes(project, "b") == []

    project.nightjar("resume", "night.yaml")
    assert engine.wait() == 0
    project.nightjar("pause", "nothing", expect=2)
