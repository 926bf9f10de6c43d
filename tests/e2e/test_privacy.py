"""Cell values stay out of alerts and load_audit, and with `redact` out of everything else."""

import json

import pytest

from support.page import Page
from support.probes import DATE, drop, table_dag

WORD = "Quillfeather"
NUMBER = "7391604"
FEED = {"mode": "changes", "key": ["id"], "changes": {"op": "op", "order_by": ["at"]}}
JSON_FEED = {**FEED, "extract": {"format": "jsonl"}}

# For each table: its settings, a file that fails, and what the cause must still say.
FAULTS = {
    "type": ({}, f"id,v\n{WORD},a\n", "csv:2: column id"),
    "share": ({"extract": {"max_rejected": "1%"}}, f"id,v\n{WORD},a\n", "1 of 1 rows are bad"),
    "unnamed": ({}, f"id,v,\n1,a,{WORD}\n", "field 3 holds"),
    "headless": ({}, f"id,{WORD},{WORD}\n1,a,b\n", "twice"),
    "trailer": (
        {"extract": {"trailer": {"match": r"^END (?<rows>\d+)"}}},
        f"id,v\n1,{WORD}\n",
        "the trailer is missing",
    ),
    "total": (
        {"extract": {"trailer": {"match": r"^END (?<sum>\d+)", "column": "id"}}},
        f"id,v\n{NUMBER},a\nEND 1\n",
        "sum of id",
    ),
    "repeated": ({"mode": "merge", "key": ["v"]}, f"id,v\n1,{WORD}\n2,{WORD}\n", "duplicates"),
    "unique": ({"validate-counts": {"unique": [["v"]]}}, f"id,v\n1,{WORD}\n2,{WORD}\n", "unique"),
    "nulls": ({"validate-counts": {"not_null": ["id"]}}, f"id,v\n,{WORD}\n", "id is NULL"),
    "pattern": ({"validate-counts": {"patterns": {"v": "^x"}}}, f"id,v\n1,{WORD}\n", "pattern"),
    "operation": (FEED, f"op,at,id\n{WORD},1,1\n", "not an operation"),
    "position": (FEED, f"op,at,id\nI,-{NUMBER},1\n", "not a log position"),
    "orphan": (
        {**FEED, "changes": {**FEED["changes"], "absent": "?"}},
        f"op,at,id,v\nU,1,{NUMBER},?\n",
        "no such row",
    ),
    "syntax": (JSON_FEED, f'{{"op": "c", "at": 1, "id": 1}}\n{{"id": {WORD}}}\n', "JSON value"),
    "epoch": (
        {**JSON_FEED, "columns": {"id": "timestamp"}},
        f'{{"op": "c", "at": 1, "id": {NUMBER}}}\n',
        "time_unit",
    ),
}


def has_value(text):
    return WORD in text or NUMBER in text


def logs_of(project):
    return "".join(log.read_text() for log in project.home.rglob("*.log"))


@pytest.mark.parametrize("redact", [False, True])
def test_a_failure_gives_the_place_and_the_cause(project, webhook, redact):
    tables = {name: {**settings, "redact": redact} for name, (settings, _, _) in FAULTS.items()}
    project.write_dag(table_dag(tables, alerts=[{"to": webhook.url}]))
    for name, (_, content, _) in FAULTS.items():
        project.write(f"drops/{name}_{DATE}.csv", content)
    printed = project.run(expect=1).output

    notes = dict(project.query("SELECT table_name, note FROM load_audit"))
    errors = {task["table"]: task["error"] for task in project.status()["tasks"] if task["error"]}
    alerted = json.dumps(webhook.alerts)
    for name, (_, _, cause) in FAULTS.items():
        assert cause in notes[name] and cause in errors[name] and cause in alerted
        assert "[redacted]" in notes[name] and not has_value(notes[name])
        assert has_value(errors[name]) != redact
    assert not has_value(alerted)

    page = json.dumps(Page(project).json(f"/api/dags/night/runs/{DATE}"))
    for shown in (printed, logs_of(project), page):
        assert has_value(shown) != redact
        assert not any(mark in shown + alerted for mark in ("\x02", "\x03", r"\u0002"))
    if redact:
        stored = b"".join(file.read_bytes() for file in project.home.glob("state.db*"))
        assert not has_value(stored.decode("latin-1"))


def test_postgresql_s_own_errors_are_redacted(project, webhook, postgres):
    postgres.query(
        """CREATE TABLE checked (id bigint, v text CONSTRAINT short CHECK (length(v) < 3));
           CREATE TABLE once (id bigint, v text UNIQUE);
           CREATE TABLE parsed (id bigint, v tsquery);
           CREATE TABLE raised (id bigint, v text);
           CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
           $$ BEGIN RAISE insufficient_privilege USING MESSAGE = NEW.v || ' is barred'; END $$;
           CREATE TRIGGER refuse BEFORE INSERT ON raised FOR EACH ROW EXECUTE FUNCTION refuse()"""
    )
    causes = {"checked": '"short"', "once": "once_v_key", "raised": "42501", "cast": "for type"}
    causes["parsed"] = "no operand in tsquery"
    assertion = "(SELECT min(CAST(v AS integer)) FROM staging) > 0"
    tables = {**{name: {} for name in causes}, "cast": {"validate-counts": {"sql": [assertion]}}}
    dag = table_dag(tables, alerts=[{"to": webhook.url}])
    dag["connections"]["house"]["url"] = postgres.url
    project.write_dag(dag)
    for name in causes:
        drop(project, name, f"1,{WORD} &", f"2,{WORD} &")
    project.run(expect=1)

    notes = dict(postgres.query("SELECT table_name, note FROM load_audit"))
    errors = {task["table"]: task["error"] for task in project.status()["tasks"] if task["error"]}
    for name, cause in causes.items():
        assert WORD in errors[name] and WORD not in notes[name] and cause in notes[name]
    assert webhook.alerts and WORD not in json.dumps(webhook.alerts)


def test_a_group_is_redacted_if_any_member_asks(project):
    project.query("CREATE TABLE b (id INTEGER, v TEXT)")
    project.query(f"CREATE TRIGGER t BEFORE INSERT ON b BEGIN SELECT RAISE(ABORT, '{WORD}'); END")
    group = {"publish": {"group": "g"}}
    project.write_dag(table_dag({"a": group, "b": {**group, "redact": True}, "c": group}))
    for name in "abc":
        drop(project, name, "1,x")
    printed = project.run(expect=1).output
    assert "SQLite: [redacted]" in printed and WORD not in printed + logs_of(project)


def test_rejected_rows_are_shown_only_when_asked_for(project):
    project.write_dag(table_dag({"t": {"redact": True, "extract": {"max_rejected": 1}}}))
    drop(project, "t", "1,a", f"{WORD},b")
    assert WORD not in project.run().output + logs_of(project)
    listed = project.nightjar("rejects", "night.yaml", "t", "--date", DATE).stdout
    assert f'column id: "{WORD}" is not' in listed


@pytest.mark.parametrize("column", ["name TEXT", "name TEXT DEFAULT ''"])
def test_a_first_row_that_is_taken_for_the_header_is_not_quoted(project, column):
    project.query(f"CREATE TABLE t ({column})")
    project.write_dag(table_dag({"t": {"columns": {}}}))
    project.write(f"drops/t_{DATE}.csv", f"{WORD},a\nAnn,b\n")
    assert WORD in project.run(expect=1).output
    [(note,)] = project.query("SELECT note FROM load_audit")
    assert "new columns" in note and WORD not in note
