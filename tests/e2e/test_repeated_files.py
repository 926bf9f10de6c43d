"""Files that come again: to a feed on a later run, or after they are published."""

import os

import pytest

from support.nights import Nights, date_of
from support.probes import DATE, table_dag

KEYED = {"columns": {"id": "integer"}, "key": ["id"]}
MERGE = {**KEYED, "mode": "merge"}
CHANGES = {**KEYED, "mode": "changes", "changes": {"op": "op", "order_by": ["pos"]}}
HOURLY = {"schedule": "0 * * * *"}
OPEN, CLOSED = "id,v\n1,open\n", "id,v\n1,closed\n"


def hour(number):
    return f"{DATE}T{number:02}00"


@pytest.fixture
def local(project, sqlite_warehouse):
    return Nights(project, sqlite_warehouse)


def test_an_hourly_feed_knows_the_files_of_earlier_runs(nights):
    project = nights.project
    nights.define(top=HOURLY, t={**MERGE, "extract": {"file": "*.csv"}})
    project.write("drops/a.csv", OPEN)
    project.run(hour(1))
    project.write("drops/b.csv", CLOSED)
    assert f"a.csv was already merged on {hour(1)}" in project.run(hour(2)).output
    assert nights.rows("t") == [(1, "closed")]

    (project.folder / "drops/b.csv").unlink()
    project.write("drops/a.csv", OPEN)
    assert "extract.repeated" in project.run(hour(3)).output
    assert nights.rows("t") == [(1, "closed")]


@pytest.mark.parametrize(
    "table, first, second",
    [(MERGE, OPEN, CLOSED), (CHANGES, "op,pos,id,v\nI,1,1,open\n", "op,pos,id,v\nU,2,1,closed\n")],
    ids=["merge", "changes"],
)
def test_a_retry_reads_its_own_files_and_no_earlier_ones(local, table, first, second):
    project = local.project
    local.define(top=HOURLY, t={**table, "extract": {"file": "*.csv"}})
    project.write("drops/a.csv", first)
    project.run(hour(1))
    project.write("drops/b.csv", second)
    project.run(hour(2))
    project.retry(hour(2), "t.extract")
    project.run(hour(3))

    assert local.audit("t", "run_id, source_rows") == [(hour(1), 1), (hour(2), 1), (hour(2), 1)]
    assert project.status(hour(3))["table"]["t"]["state"] == "skipped"
    assert local.rows("t") == [(1, "closed")]


# The file that each night writes, and the one that the table reads.
LAYOUTS = {
    "dated": ("{table}_{date}.csv", "{table}_{{{{ date }}}}.csv"),
    "piling_up": ("{table}_{date}.csv", "{table}_*.csv"),
    "overwritten": ("{table}.csv", "{table}.csv"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_open_closed_open(local, layout):
    written, read = LAYOUTS[layout]

    def define(**rules):
        extracts = {name: {"file": read.format(table=name), **rules[name]} for name in rules}
        local.define(**{name: {**MERGE, "extract": extracts[name]} for name in rules})

    def values():
        return {name: local.rows(name, "v")[0][0] for name in rules}

    rules = {"unset": {}, "loads": {"repeated": "load"}, "fails": {"repeated": "fail"}}
    define(**rules)
    for night, text in enumerate((OPEN, CLOSED, OPEN), 1):
        for name in rules:
            local.project.write("drops/" + written.format(table=name, date=date_of(night)), text)
        local.run(night, expect=int(night == 3))

    (warning,) = local.project.status("2026-03-03")["table"]["unset"]["warnings"]
    assert "already merged on 2026-03-01" in warning and "extract.repeated" in warning
    assert local.errors(3).keys() == {"fails.extract"}
    assert "extract.repeated" in local.errors(3)["fails.extract"]
    assert values() == {"unset": "closed", "loads": "open", "fails": "closed"}

    define(**dict.fromkeys(rules, {"repeated": "load"}))
    local.command("retry", 3, "unset", "fails")
    assert values() == dict.fromkeys(rules, "open")


def test_files_that_were_only_left_in_place_are_never_loaded_again(local):
    extracts = {rule: {"file": "*.csv", "repeated": rule} for rule in ("load", "fail")}
    local.define(**{name: {**MERGE, "extract": extract} for name, extract in extracts.items()})
    local.run(1, any=OPEN)
    local.run(2, any=CLOSED)
    local.run(3, expect=1)

    assert local.errors(3).keys() == {"fail.extract"}
    assert local.rows("load") == local.rows("fail") == [(1, "closed")]


def test_a_file_whose_name_is_not_utf8_is_known_again(local):
    local.define(t={**MERGE, "extract": {"file": "*.csv"}})
    local.project.write(os.fsdecode(b"drops/caf\xe9.csv"), OPEN)
    local.run(1)
    local.run(2, t=CLOSED)

    assert local.rows("t") == [(1, "closed")]


def test_only_the_same_set_of_files_is_reloaded(project, webhook):
    names = ("joined", "mixed", "thinned")
    tables = {name: {"extract": {"file": name + "-*.csv", "resent": "reload"}} for name in names}
    project.write_dag(table_dag(tables, alerts=[{"to": webhook.url + "/hook"}]))
    for name in names:
        project.write(f"drops/{name}-0100.csv", "id,v\n1,first\n")
    spare = project.write("drops/thinned-0200.csv", "id,v\n2,first\n")
    project.run()
    for name in ("joined-0400", "mixed-0100", "mixed-0400", "thinned-0100"):
        project.write(f"drops/{name}.csv", "id,v\n1,second\n")
    spare.unlink()

    project.start("serve", ".", "--listen", "127.0.0.1:0")
    alert = webhook.await_event("resent")

    assert sorted(alert["tables"]) == list(names)
    assert "joined-0400.csv has arrived" in alert["text"]
    assert "thinned-0200.csv is gone" in alert["text"]
    for name in names:
        assert project.query(f"SELECT DISTINCT v FROM {name}") == [("first",)]


def test_the_next_runs_file_is_not_taken_for_a_correction(project, webhook):
    """The evening's start has passed, so a name that it shares is no longer watched."""
    files = {"by_day": "day_{{ date }}.csv", "by_run": "run_{{ date | %H }}.csv"}
    tables = {name: {"extract": {"file": file}} for name, file in files.items()}
    alerts = [{"to": webhook.url + "/hook"}]
    project.write_dag(table_dag(tables, schedule="0 6,18 2 3 *", alerts=alerts))
    for value in ("first", "second"):
        for name in (f"day_{DATE}", "run_06"):
            project.write(f"drops/{name}.csv", f"id,v\n1,{value}\n")
        if value == "first":
            project.run(hour(6))

    project.start("serve", ".", "--listen", "127.0.0.1:0")
    assert webhook.await_event("resent")["tables"] == ["by_run"]
