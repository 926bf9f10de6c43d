"""What a sound DAG file means, as `render`, `schedule`, `schema` and `init` show it."""

import csv
import json
import re
from datetime import datetime, timedelta

import jsonschema
import yaml
from support.project import PATIENCE, ROOT, wait_until

BASE = """\
connections:
  drops: {url: "file:drops"}
  wh: {url: "sqlite:warehouse.db"}
defaults:
  extract: {from: drops, file: "café_{{ date-1d | %Y%m%d }}.csv"}
  publish: {to: wh}
"""


def render(project, *arguments, dag="night.yaml"):
    return project.nightjar("render", dag, *arguments, "--date", "2026-03-02").stdout


def test_includes_defaults_templates_and_anchors_merge_in_that_order(project):
    project.write("shared/_base.yaml", "name: base\ninclude: _more.yaml\n" + BASE)
    project.write("shared/_more.yaml", "timezone: Asia/Tokyo\ntables: {old: , a: {priority: 1}}")
    project.write_dag(
        """
        include: shared/_base.yaml
        x-strict: &strict {min_rows: 10, not_null: id}
        connections:
          wh: {url: "postgresql:///dev"}
        templates:
          vendor: {retries: 1, columns: {id: integer, day: date}, extract: {trim: yes}}
          keyed: {use: vendor, retries: 2, mode: merge, key: id}
        tables:
          a:
            use: [keyed]
            columns: {day: {format: DD/MM/YYYY}, note: }
            extract: {trim: null, null_values: [NULL, null, ~, "", 007]}
            validate-counts: {<<: *strict, min_rows: 5}
            publish: {table: raw.*}
            estimate: {compression: "5:1", changed: 2}
        """
    )
    whole = yaml.safe_load(render(project))
    assert (whole["name"], whole["timezone"]) == ("night", "Asia/Tokyo")
    assert whole["connections"]["wh"] == {"url": "postgresql:///dev"}
    assert list(whole["tables"]) == ["old", "a"]
    assert yaml.safe_load(render(project, "a"))["tables"] == {
        "a": {
            "mode": "merge",
            "key": ["id"],
            "retries": 2,
            "priority": 1,
            "columns": {
                "id": {"type": "integer"},
                "day": {"type": "date", "format": "DD/MM/YYYY"},
                "note": {},
            },
            "extract": {
                "from": "drops",
                "file": "café_20260301.csv",
                "null_values": ["NULL", "null", "~", "", "007"],
            },
            "validate-counts": {"min_rows": 5, "not_null": ["id"]},
            "publish": {"to": "wh", "table": "raw.a"},
            "estimate": {"compression": 5, "changed": "2"},
        }
    }


def test_null_removes_an_included_table(project):
    project.write("_base.yaml", BASE + "tables: {a: , b: }\ntasks: {t: {run: x}}")
    project.write_dag("include: _base.yaml\ntables: {b: null}\ntasks: {t: null}")
    whole = yaml.safe_load(render(project))
    assert list(whole["tables"]) == ["a"] and "tasks" not in whole


def test_an_error_in_an_included_file_is_placed_there(project):
    project.write("dags/_base.yaml", "tasks:\n  t: {run: x, retrys: 1}\n")
    project.write("dags/night.yaml", "include: _base.yaml")
    said = project.nightjar("check", "dags/night.yaml", expect=2).stderr
    assert said.startswith("dags/_base.yaml:2:15: ")


def test_render_shows_no_secret(project):
    project.env["PW"] = "sesame"
    project.write_dag(
        """
        connections:
          a: {url: "postgresql://etl:sesame@db.example.com/x"}
          b: {url: "sftp://etl@files.example.com", password: "${PW}", passphrase: sesame}
        alerts: [{to: "https://hooks.example.com/sesame"}, {to: "smtp://mail:25?to=a@example.com"}]
        heartbeat: https://example.com/sesame
        """
    )
    text = render(project)
    assert "sesame" not in text
    assert "etl:***@db.example.com" in text and "${PW}" in text and "mail:25?to=a@" in text


def test_a_night_stores_no_written_secret(project):
    project.write("drops/a.csv", "id\n1\n")
    project.write_dag(
        BASE.replace('"file:drops"', '"file:drops", password: sesame')
        + "tables: {a: {extract: {file: a.csv}}}"
    )
    project.run()
    stored = [path for path in project.home.rglob("*") if path.is_file()]
    assert project.home / "state.db" in stored
    assert not [path for path in stored if b"sesame" in path.read_bytes()]


def test_a_command_that_prints_a_secret_does_not_get_it_stored(project):
    in_two_pieces = "printf 'a\\0 open '; : > half; until [ -e go ]; do sleep 0.02; done"
    project.write_dag({
        "connections": {
            "house": {"url": "postgresql://${WHO}@db.invalid/dw", "password": "${PW}"},
            "erp": "${ERP_URL}",
        },
        "tasks": {
            "traced": {"run": 'set -x; : "$WHO $PW $ERP_URL"; test -z "$PW"', "retries": 0},
            "halting": {"run": f"{in_two_pieces}; printf 'sesame, open'; sleep 600 &"},
        },
    })
    project.env.update(WHO="etl", PW="open sesame", ERP_URL="oracle://etl:swordfish@db.invalid/E")
    engine = project.start("run", "night.yaml", "--date", "2026-03-02")
    logs = project.home / "runs/night/2026-03-02"
    wait_until(lambda: (project.folder / "half").exists() and (logs / "halting.1.log").read_bytes())
    project.write("go", "")

    assert engine.wait(PATIENCE) == 1
    assert (logs / "halting.1.log").read_bytes() == b"a\0 ***, open"
    assert "etl *** ***" in (logs / "traced.1.log").read_text()
    assert project.status()["task"]["traced"]["error"].endswith("status 1: + test -z ***")
    stored = b"".join(path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    assert b"open sesame" not in stored and b"swordfish" not in stored


def test_a_masked_command_still_has_its_last_words_when_stopped(project):
    script = "trap 'echo tidied $PW; exit 1' TERM; : > started; sleep 600 & wait"
    project.write_dag({
        "connections": {"house": {"url": "postgresql://db.invalid/dw", "password": "${PW}"}},
        "tasks": {"work": {"run": script}},
    })
    engine = project.start("run", "night.yaml", "--date", "2026-03-02", env={"PW": "sesame"})
    wait_until((project.folder / "started").exists)
    project.nightjar("cancel", "night.yaml", "--date", "2026-03-02")

    assert engine.wait(PATIENCE) == 1
    assert (project.home / "runs/night/2026-03-02/work.1.log").read_text() == "tidied ***\n"


def test_a_file_means_the_same_however_it_was_saved(project):
    text = "name: night\n" + BASE + "tables: {a: }\ntasks:\n  t:\n    run: |\n      a\n      b\n"
    forms = [
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n").encode(),
        text.replace("\n", "\r\n").encode("utf-16"),
        ("---\n" + text + "...\n").encode(),
    ]
    project.write_dag(text)
    expected = render(project)
    for form in forms:
        assert render(project, dag=project.write("saved.yaml", form)) == expected

    project.write("saved.yaml", text.encode("cp1252"))
    said = project.nightjar("check", "saved.yaml", expect=2).stderr
    assert said.startswith("saved.yaml:6:") and "UTF-8" in said


def test_calendars_as_people_keep_them(project):
    project.write_dag(BASE + "tables: {a: {calendar: holidays.csv}}")
    for calendar in [
        "\ufeff2026-03-02\r\n",
        "Holidays 2026\n\ndate;name\n2026/3/2;Founders' Day # observed",
        'name,date\r"Day, of rest","2 March 2026"\r',
        "2026-03-02 00:00:00\t\n,,\n",
    ]:
        project.write("holidays.csv", calendar)
        assert "not due on a holiday" in render(project, "a"), calendar

    project.write("holidays.csv", "02/03/2026\n2026-02-30\n2026-01-01,2026-01-02\n")
    said = project.nightjar("check", "night.yaml", expect=2).stderr
    assert re.findall(r"^holidays.csv:(\d):1: ", said, re.M) == ["1", "2", "3"]

    project.write("holidays.csv", "date,name\n")
    assert "has no dates" in project.nightjar("check", "night.yaml", expect=2).stderr


def test_schedule_lists_starts_in_the_dags_zone(project):
    project.write_dag("schedule: 30 2 * * *\ntimezone: America/Chicago\ntasks: {t: {run: x}}")
    done = project.nightjar("schedule", "night.yaml", "--from", "2024-03-09", "--count", 3)
    assert done.stdout.split() == [
        "2024-03-09T02:30:00-06:00",
        "2024-03-10T03:00:00-05:00",
        "2024-03-11T02:30:00-05:00",
    ]


def test_schedule_agrees_with_another_library_on_clock_changes(project, outside_cases):
    with open(outside_cases / "cron" / "clock-changes.tsv", newline="") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    assert cases
    for case in cases:
        project.write_dag(
            {"schedule": case["cron"], "timezone": case["zone"], "tasks": {"t": {"run": "x"}}}
        )
        start = datetime.fromisoformat(case["from"])
        start -= timedelta(seconds=case["from_may_match"] == "true")
        done = project.nightjar("schedule", "night.yaml", "--from", start.isoformat(), "--count", 1)
        found = datetime.fromisoformat(done.stdout.strip())
        assert found == datetime.fromisoformat(case["next"]), case


def published_dags(project):
    """The files in dags/, and every example in the manual that is a whole DAG."""
    files = list((ROOT / "dags").rglob("[!_]*.yaml"))
    for page in [*ROOT.glob("README.md"), *(ROOT / "docs").rglob("*.md")]:
        blocks = re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S)
        for number, block in enumerate(blocks):
            if re.search(r"^(connections|tasks):", block, re.M):
                files.append(project.write(f"{page.stem}-{number + 1}.yaml", block))
    return files


def test_every_published_dag_passes_check_and_the_schema(project):
    schema = json.loads(project.nightjar("schema").stdout)
    files = published_dags(project)
    assert len(files) >= 3
    said = [project.nightjar("check", file, expect=None) for file in files]
    assert not "".join(done.stderr for done in said)
    for file in files:
        # Through JSON, so that dates become the text that editors take them for.
        dag = json.loads(json.dumps(yaml.safe_load(file.read_text()), default=str))
        jsonschema.validate(dag, schema)


def blocks_of(schema, node, path=()):
    """Yields the path and the schema of each block that a DAG file can hold."""
    if "$ref" in node:
        node = schema["definitions"][node["$ref"].rpartition("/")[2]]
    for option in node.get("anyOf", []):
        yield from blocks_of(schema, option, path)
    if "properties" in node:
        yield path, node
        for key, inner in node["properties"].items():
            # These two are tables again.
            if path or key not in ("tables", "templates"):
                yield from blocks_of(schema, inner, (*path, key))
    elif isinstance(node.get("additionalProperties"), dict):
        yield from blocks_of(schema, node["additionalProperties"], (*path, "some_name"))


def test_the_schema_and_the_parser_agree_on_every_key(project):
    schema = json.loads(project.nightjar("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    files = {}
    for path, block in blocks_of(schema, schema):
        for key in [*block["properties"], "no_such_key"]:
            assert key == "no_such_key" or block["properties"][key]["description"]
            for value in (-2_000_000, True, {"no_such_key": [[[]]]}):
                for name in reversed((*path, key)):
                    value = {name: value}
                files[f"case{len(files)}.yaml"] = value
    for name, dag in files.items():
        project.write_dag(dag, name)

    said = project.nightjar("check", *files, expect=2).stderr

    # The parser goes on to check what text says; the schema knows only its kind.
    refused = set(re.findall(r"^(\S+?):\d+:\d+: (?:unknown key|.*: expected)", said, re.M))
    unknown = set(re.findall(r"^(\S+?):\d+:\d+: unknown key", said, re.M))
    assert len(files) > 300
    for name, dag in files.items():
        if validator.is_valid(dag):
            assert name not in unknown, dag
        else:
            assert name in refused, dag


def test_init_writes_a_night_that_runs(project):
    said = project.nightjar("init", "my dags").stdout
    assert "nightjar run 'my dags/nightly.yaml'" in said
    project.nightjar("run", "my dags/nightly.yaml")
    rows = project.query("SELECT count(*) FROM orders", "my dags/warehouse.db")
    assert rows == [(4,)]

    edited = project.write("my dags/nightly.yaml", "mine")
    project.nightjar("init", "my dags", expect=1)
    assert edited.read_text() == "mine"
