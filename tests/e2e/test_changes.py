"""mode: changes, with feeds in the shapes that their makers document."""

import json

import pytest

from support.sources import audit, night, write_loads

UNAVAILABLE = "__debezium_unavailable_value"
AMOUNT = "12345678901234567890.123456789"


def load(project, number, name, lines, **options):
    project.write(name.replace("{{ date }}", night(number)), "".join(line + "\n" for line in lines))
    return project.run(night(number), **options)


def test_goldengate_delimited_text(project):
    def change(op, position, *values):
        times = ["2026-03-01 22:14:36.000000", "2026-03-01T22:14:37.570000"]
        return "\x01".join([op, "FIN.DOCS", *times, f"{position:020}", *values])

    name = "docs_{{ date }}.txt"
    metadata = ["table_name", "op_ts", "current_ts", "pos"]
    columns = dict.fromkeys(["op", *metadata], "text") | {"id": "integer", "title": "text"}
    columns |= {"body": "text", "due": {"type": "timestamp", "format": "YYYY-MM-DD:HH24:MI:SS"}}
    table = {
        "mode": "changes",
        "key": ["id"],
        "columns": columns,
        "changes": {"op": "op", "order_by": ["pos"], "metadata": metadata, "absent": ""},
        "extract": {"file": name, "header": False, "delimiter": "\x01", "quote": "none"},
    }
    table["extract"]["null_values"] = ["NULL"]
    write_loads(project, "file:.", {"docs": table})
    first = [change("I", 10 + i, str(i), "t", f"body {i}", "1994-09-30:15:33:00") for i in range(4)]
    load(project, 0, name, first)
    second = [
        change("U", 21, "0", "newer", "", "NULL"),
        change("U", 20, "0", "new", "", ""),
        change("D", 22, "1", "", "", ""),
        change("D", 23, "2", "", "", ""),
        change("I", 23, "9", "moved", "", ""),
    ]
    load(project, 1, name, first + second)

    assert project.query("SELECT * FROM docs ORDER BY id") == [
        (0, "newer", "body 0", None),
        (3, "t", "body 3", "1994-09-30 15:33:00"),
        (9, "moved", "body 2", "1994-09-30 15:33:00"),
    ]
    assert "skipped 4 changes" in audit(project, "docs", "note")[0]


@pytest.mark.slow
def test_debezium_into_postgres(project, postgres):
    def event(op, lsn, before, after):
        source = {"sequence": json.dumps([None if op == "r" else "5", str(lsn)])}
        payload = {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}
        fields = [{"field": "at", "name": "io.debezium.time.MicroTimestamp"}]
        schema = {"fields": [{"field": "after", "fields": fields}]}
        return json.dumps({"schema": schema, "payload": payload})

    def row(key, body):
        return {"id": key, "body": body, "at": 1529507596945104}

    name = "docs_{{ date }}.jsonl"
    table = {
        "mode": "changes",
        "key": ["id"],
        "columns": {"id": "integer", "at": "timestamp"},
        "changes": {"op": "op", "order_by": ["source.sequence"]},
        "extract": {"file": name},
    }
    write_loads(project, "file:.", {"docs": table}, warehouse=postgres.url)
    load(project, 0, name, [event("r", 5, None, row(i, f"body {i}")) for i in range(1, 5)])
    swap = [(1, 7), (2, 1), (7, 2)]
    second = [event("u", 10 + i, {"id": a}, row(b, UNAVAILABLE)) for i, (a, b) in enumerate(swap)]
    second += [event("d", 20, {"id": 3}, None), "null", event("u", 21, None, row(4, None))]
    load(project, 1, name, second)

    at = "2018-06-20 15:13:16.945104"
    assert postgres.query("SELECT id, body, at::text FROM docs ORDER BY id") == [
        (1, "body 2", at),
        (2, "body 1", at),
        (4, None, at),
    ]


def test_datastream(project):
    def event(kind, scn, payload):
        metadata = {"change_type": kind, "is_deleted": "DELETE" in kind}
        start = json.dumps({"sort_keys": [1770305542000, scn], "source_metadata": metadata})
        return f'{start[:-1]}, "payload": {payload}}}'

    name = "{{ date }}.jsonl"
    table = {
        "mode": "changes",
        "key": ["id"],
        "columns": {"id": "integer", "amount": "decimal(29,9)"},
        "changes": {"op": "source_metadata.change_type", "order_by": ["sort_keys"]},
        "extract": {"file": name},
    }
    write_loads(project, "file:.", {"ledger": table})
    first = [
        event("UPDATE-INSERT", 10, f'{{"ID": 9007199254740993, "AMOUNT": {AMOUNT}}}'),
        event("UPDATE-DELETE", 10, '{"ID": 1, "AMOUNT": 0.1}'),
        "",
        event("INSERT", 9, '{"ID": 1, "AMOUNT": 0.1}'),
    ]
    load(project, 0, name, first)
    assert project.query("SELECT * FROM ledger") == [(9007199254740993, AMOUNT)]

    load(project, 1, name, [])
    bad = [event("INSERT", 11, '{"ID": 2}'), event("INSERT", 12, '{"ID": 3}')[:-5]]
    assert f"{night(2)}.jsonl:2: not one JSON value" in load(project, 2, name, bad, expect=1).output
    assert project.query("SELECT count(*) FROM ledger") == [(1,)]
