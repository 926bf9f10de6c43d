"""What is removed in time, and what stays because something needs it."""

import fnmatch
import os

import pytest

from support.nights import Nights, date_of
from support.probes import DATE, began, held, recorded
from support.project import wait_until

AT_ONCE = dict.fromkeys(["spool", "landing", "staging"], "0s")


@pytest.fixture
def nights(project, sqlite_warehouse):
    sqlite_warehouse.connections = {**sqlite_warehouse.connections, "landing": {"url": "file:far"}}
    return Nights(project, sqlite_warehouse)


def parts(folder):
    """The nights, as digits, whose parts are under a folder."""
    # Unlike rglob, this walk passes over a folder that is removed under it.
    loads = (load for load, _, files in os.walk(folder) if fnmatch.filter(files, "part-*"))
    return sorted({os.path.basename(load)[:8] for load in loads})


def test_by_default_a_fresh_load_stays(nights, project):
    nights.define(t={})

    nights.run(1, t="id,v\n1,a\n")

    assert parts(project.home) == parts(project.folder / "far") == ["20260301"]


def test_published_parts_go_but_the_baseline_and_the_rejects_stay(nights, project):
    table = {"mode": "diff", "columns": {"id": "integer"}, "extract": {"max_rejected": 1}}
    nights.define(top={"retention": AT_ONCE}, t=table)

    nights.run(1, t="id,v\n1,a\n2,b\nthree,c\n")
    nights.run(2, t="id,v\n1,a\n2,B\n")

    assert parts(project.home) == parts(project.folder / "far") == []
    assert nights.audit("t", "staged_rows")[1][0] < 3
    assert nights.audit("t", "inserted, deleted") == [(2, 0), (1, 1)]
    assert "three" in nights.command("rejects", 1, "t").stdout


def test_what_a_retry_needs_stays_until_a_later_night_overtakes_it(nights, project):
    nights.define(top={"retention": AT_ONCE}, t={"validate-counts": {"min_rows": 2}})

    nights.run(1, t="id,v\n1,a\n", expect=1)
    nights.run(2, t="id,v\n1,a\n", expect=1)

    assert parts(project.home) == parts(project.folder / "far") == ["20260301", "20260302"]
    assert len(nights.tables_like("nightjar_stage_")) == 2

    nights.command("retry", 2, "t", "--accept", "min_rows", "--reason", "a quiet day")

    assert project.status(date_of(2))["task"]["t.stage"]["attempts"] == 1
    assert parts(project.home) == parts(project.folder / "far") == []
    assert nights.tables_like("nightjar_stage_") == []


def test_an_unpublished_slice_stays_whatever_came_after_it(nights, project):
    table = {"mode": "nightly", "validate-counts": {"min_rows": 2}}
    nights.define(top={"retention": AT_ONCE}, t=table)

    nights.run(1, t="id,v\n1,a\n", expect=1)
    nights.run(2, t="id,v\n1,a\n2,b\n")

    assert parts(project.home) == parts(project.folder / "far") == ["20260301"]


def test_a_version_that_a_publish_failed_to_drop_goes(nights):
    table = {"publish": {"keep_versions": 1}}
    nights.define(t=table)
    for night in (1, 2):
        nights.run(night, t=f"id\n{night}\n")
    (older,) = nights.tables_like("nightjar_version")
    nights.run(3, t="id\n3\n")
    (kept,) = nights.tables_like("nightjar_version")
    nights.query(f"CREATE TABLE {older} (id TEXT)")

    nights.define(top={"retention": AT_ONCE}, t=table)
    nights.run(3)

    assert nights.tables_like("nightjar_version") == [kept]


def test_an_earlier_load_drops_leftover_versions_but_none_that_is_wanted_now(nights, project):
    nights.define(t={"publish": {"keep_versions": 1}})
    for night in (1, 2):
        nights.run(night, t=f"id\n{night}\n")
    (older,) = nights.tables_like("nightjar_version")
    nights.define(t={"publish": {"keep_versions": 2}})
    for night in (3, 4):
        nights.run(night, t=f"id\n{night}\n")
    kept = nights.tables_like("nightjar_version")
    nights.query(f"CREATE TABLE {older} (id TEXT)")
    first_run = "run_id = (SELECT min(id) FROM run)"
    project.query(f"UPDATE task SET finished_ms = 1 WHERE {first_run}", "home/state.db")

    nights.run(4)

    assert len(kept) == 2 and nights.tables_like("nightjar_version") == kept


def test_a_step_whose_parts_are_gone_has_them_made_again(nights):
    nights.define(top={"retention": AT_ONCE}, t={})
    nights.run(1, t="id,v\n1,a\n")

    nights.command("retry", 1, "t", "--from", "stage")

    assert nights.rows("t") == [("1", "a")]


def test_old_runs_and_logs_go_but_never_the_last_word_on_a_table(nights, project):
    retention = {**AT_ONCE, "runs": "0s", "logs": "0s"}
    nights.define(top={"retention": retention}, t={}, u={})
    good = "id,v\n1,a\n"

    nights.run(1, t=good, u=good)
    nights.run(2, t=good, u=good)
    nights.run(3, t=good, expect=1)

    assert recorded(project, "SELECT name FROM run ORDER BY 1") == [(date_of(2),), (date_of(3),)]
    assert list((project.home / "runs" / "night").iterdir()) == []
    nights.drop(3, u=good)
    nights.command("retry", 3)
    assert recorded(project, "SELECT name FROM run") == [(date_of(3),)]

    assert recorded(project, "SELECT 1 FROM wait CROSS JOIN engine_span")
    nights.run(4, t=good, u=good)
    assert recorded(project, "SELECT name FROM run") == [(date_of(4),)]
    for records in ("wait", "engine_span"):
        orphans = f"SELECT count(*) FROM {records} WHERE run_id NOT IN (SELECT id FROM run)"
        assert recorded(project, orphans) == [(0,)]


def test_on_a_shared_disk_only_its_own_files_go(nights, project):
    shared = project.folder / "shared"
    foreign = ["night/archive/claims.csv", "night/t/notes.txt"]
    for name in foreign:
        project.write(f"shared/{name}", "")
        os.utime(shared / name, (0, 0))
    project.home.mkdir()
    for name in ("runs", "spool", "baselines"):
        (project.home / name).symlink_to(shared)
    nights.define(top={"retention": {**AT_ONCE, "logs": "0s"}}, t={"mode": "diff"})

    nights.run(1, t="id,v\n1,a\n2,b\n3,c\n")
    nights.run(2, t="id,v\n1,a\n2,b\n3,c\n4,d\n")

    assert all((shared / name).exists() for name in foreign)
    assert nights.audit("t", "staged_rows") == [(3,), (1,)]
    assert parts(shared) == [] and not (shared / "night" / date_of(2)).exists()


def test_logs_that_have_lost_their_history_stay_for_their_time(project):
    runs = project.home / "runs" / "night"
    project.write_dag({"tasks": {"a": {"run": "true"}}})
    for night in (8, 9):
        (runs / date_of(night)).mkdir(parents=True)
    os.utime(runs / date_of(8), (0, 0))

    project.run()

    assert sorted(run.name for run in runs.iterdir()) == [DATE, date_of(9)]


def test_the_folder_of_a_step_that_outlived_its_engine_stays(nights, project):
    wait = {"extract": {"filter": f"[ -e t.began ] || {{ {held('t')}; }}; cat"}}
    report = {"report": {"run": "true", "after": ["t"]}}
    nights.define(report, top={"retention": {"logs": "0s"}}, t=wait)
    nights.drop(1, t="id,v\n1,a\n")
    engine = project.start("run", "night.yaml", "--date", date_of(1))
    began(project, "t")
    engine.kill()
    engine.wait()
    nights.command("skip", 1, "report", "--reason", "not tonight")

    nights.run(2, t="id,v\n2,b\n")
    project.write("t.go", "")

    assert (project.home / "runs" / "night" / date_of(1) / "t.extract.1" / "spec.json").exists()


def test_a_service_removes_what_falls_due_while_it_is_idle(nights, project):
    nights.define(t={})
    nights.run(1, t="id,v\n1,a\n")
    nights.define(top={"retention": AT_ONCE}, t={})

    project.start("serve", ".", "--listen", "127.0.0.1:0")

    wait_until(lambda: parts(project.folder) == [], "the parts to go")
    assert nights.rows("t") == [("1", "a")]
