"""A delta proves what it builds on: `diff` and a cursor heal, and a feed stops with a way out."""

import datetime
import json
import re
import shlex
import shutil

import pytest

from support.nights import Nights, date_of
from support.releases import run_sqlite_script
from support.sources import audit, night, write_loads

FEEDS = {
    "merge": {"mode": "merge", "key": ["id"]},
    "changes": {"mode": "changes", "key": ["id"], "changes": {"op": "op", "order_by": ["at"]}},
}
KEPT = {"publish": {"keep_versions": 3}}
DAILY = "0 22 * * *"


class Feed:
    """The table `t`, whose rows are written like `1,a`."""

    def __init__(self, nights, mode):
        self.nights = nights
        self.project = nights.project
        self.mode = mode
        self.define()

    def define(self, top=None, **settings):
        table = {**FEEDS[self.mode], "columns": {"id": "integer"}, **KEPT, **settings}
        self.nights.define(top=top, t=table)

    def text(self, number, rows, header="id,v"):
        if self.mode == "changes":
            header = f"op,at,{header}"
            rows = [f"U,{100 * number + i},{row}" for i, row in enumerate(rows)]
        return "".join(line + "\n" for line in [header, *rows])

    def drop(self, number, *rows, **options):
        self.nights.drop(number, t=self.text(number, rows, **options))

    def run(self, number, *rows, expect=0, **options):
        self.drop(number, *rows, **options)
        return self.nights.run(number, expect=expect)

    def rows(self, columns="id, v"):
        return [",".join(map(str, row)) for row in self.nights.rows("t", columns)]

    def error(self, number):
        (error,) = self.nights.errors(number).values()
        return error

    def lose_home(self):
        shutil.rmtree(self.project.home)


@pytest.fixture
def local(project, sqlite_warehouse):
    return Nights(project, sqlite_warehouse)


@pytest.fixture(params=FEEDS)
def feed(request, local):
    return Feed(local, request.param)


def type_offer(project, message, choice=0, expect=0):
    for command in re.findall(r"`(nightjar [^`]*)`", message)[choice].split("; "):
        project.nightjar(*shlex.split(command)[1:], expect=expect)


def verdicts(project, run):
    """What status, gate and load_audit say of `t`."""
    gate = project.nightjar("gate", "night.yaml", "--date", run, expect=None)
    rows = project.query(f"SELECT status FROM load_audit WHERE run_id = '{run}' ORDER BY rowid")
    return project.status(run)["table"]["t"]["state"], gate.returncode, rows[-1][0]


ROLLED_BACK = ("rolled_back", 1, "rolled_back")
PUBLISHED = ("success", 0, "published")


def test_a_feed_waits_for_the_nights_that_were_rolled_back(feed, project):
    for number in (1, 2, 3):
        feed.run(number, f"{number},a")
    project.nightjar("rollback", "night.yaml", "t")
    project.nightjar("rollback", "night.yaml", "t")
    assert verdicts(project, date_of(2)) == verdicts(project, date_of(3)) == ROLLED_BACK
    assert project.status(date_of(2))["verdict"] == "incomplete"
    assert f"night {date_of(2)}: rolled back" in feed.nights.command("status", 2).stdout

    feed.run(4, "4,a", expect=3)
    type_offer(project, project.status(date_of(4))["task"]["t.extract"]["reason"])
    feed.nights.run(4, expect=3)
    feed.nights.command("skip", 3, "t", "--reason", "it was wrong")
    feed.nights.run(4)

    assert feed.rows() == ["1,a", "2,a", "4,a"]
    assert verdicts(project, date_of(2)) == PUBLISHED
    assert verdicts(project, date_of(3)) == ("skipped", 0, "skipped")


def test_a_load_that_was_staged_before_a_rollback_is_not_published_over_it(feed, project):
    feed.run(1, "1,a")
    feed.run(2, "2,a")
    feed.drop(3, "3,a")
    feed.nights.run(3, "--until", "validate-counts")
    project.nightjar("rollback", "night.yaml", "t")

    assert feed.nights.run(3, expect=None).returncode != 0
    assert feed.rows() == ["1,a"]
    feed.nights.command("retry", 2, "t")
    feed.nights.command("retry", 3)
    assert feed.rows() == ["1,a", "2,a", "3,a"]


def test_every_warehouse_knows_of_a_gap_a_correction_and_a_dropped_target(nights, project):
    feed = Feed(nights, "changes")
    feed.run(1, "1,a")
    feed.run(2, "oops,b", expect=1)
    feed.lose_home()
    feed.drop(2, "1,b", "2,b")
    feed.run(3, "2,wrong", expect=1)
    assert f"the night {date_of(2)} has not loaded t" in feed.error(3)
    type_offer(project, feed.error(3))

    feed.drop(3, "2,c")
    nights.command("retry", 3, "t")
    assert feed.rows() == ["1,b", "2,c"]

    nights.query("DROP TABLE t")
    feed.run(4, "1,b", "2,d", expect=1)
    assert "has been dropped" in feed.error(4)
    type_offer(project, feed.error(4))
    assert feed.rows() == ["1,b", "2,d"]


def test_a_lost_home_forgets_neither_a_rollback_nor_a_skip(feed, project):
    feed.define(top={"schedule": DAILY})
    feed.run(1, "1,a")
    feed.nights.command("skip", 2, "t", "--reason", "no file")
    feed.lose_home()
    assert "warning" not in feed.run(3, "3,a").output

    project.nightjar("rollback", "night.yaml", "t")
    feed.lose_home()
    feed.run(4, "4,a", expect=1)
    assert f"{date_of(3)} has not loaded t: load_audit says that it was rolled" in feed.error(4)
    type_offer(project, feed.error(4), choice=1)
    assert feed.rows() == ["1,a", "4,a"]
    assert date_of(3) in audit(project, "t", "note")[0]


def test_the_runs_that_never_happened_are_named_without_a_home(project):
    table = FEEDS["merge"] | {"extract": {"file": "t.csv"}}
    write_loads(project, "file:.", {"t": table}, schedule="0 * * * *")
    project.write("t.csv", "id,v\n1,a\n")
    project.run("2026-03-01T2200")
    shutil.rmtree(project.home)
    project.write("t.csv", "id,v\n2,a\n")

    gap = "from 2026-03-01T2300 to 2026-03-02T0100 never ran"
    assert gap in project.run("2026-03-02T0200").stdout
    assert gap in audit(project, "t", "note")[0]


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("DROP TABLE t", "the target t has been dropped"),
        ("DELETE FROM t", "it has 0 rows, and the last load left 2"),
        ("DELETE FROM t WHERE id = 1", "it has 1 rows, and the last load left 2"),
        ("ALTER TABLE t DROP COLUMN v", "column v has been dropped from t"),
        ("ALTER TABLE t DROP COLUMN v; ALTER TABLE t ADD v TEXT", "and added again"),
    ],
)
def test_a_feed_stops_when_its_target_has_lost_data(feed, project, statement, cause):
    header = {"header": "id,v,w"}
    feed.define(new_columns="add")
    feed.run(1, "1,a,x", "2,a,x", **header)
    run_sqlite_script(project.folder / "warehouse.db", statement)

    feed.run(2, "3,b,x", expect=1, **header)
    assert cause in feed.error(2)

    feed.drop(2, "1,a,x", "3,b,x", **header)
    type_offer(project, feed.error(2))
    feed.run(3, "4,c,x", **header)
    assert feed.rows() == ["1,a", "3,b", "4,c"]


def test_others_may_add_rows_to_a_feed_and_with_leave_delete_some(feed, project):
    feed.run(1, "1,a", "2,a")
    project.query("INSERT INTO t VALUES (9, 'theirs')")
    assert "changed by somebody else" in feed.run(2, "3,b").stdout

    project.query("DELETE FROM t WHERE id = 1")
    feed.define(publish={"allow_deletes": True})
    assert "warning" not in feed.run(3, "4,c").output
    assert feed.rows() == ["2,a", "3,b", "4,c", "9,theirs"]


def test_a_feed_takes_a_new_column_but_not_one_that_it_has_ignored(feed):
    feed.define(new_columns="ignore")
    feed.run(1, "1,a")
    feed.run(2, "2,b,x", header="id,v,w")
    feed.define(new_columns="add")
    feed.run(3, "3,c,y", header="id,v,fresh")

    feed.run(4, "4,d,y,x", header="id,v,fresh,w", expect=1)
    assert "the rows already in t lack column w" in feed.error(4)


def test_a_feed_stops_when_its_key_or_its_source_changes(feed, project):
    feed.run(1, "1,a")
    feed.define(key=["id", "v"])
    feed.run(2, "2,b", expect=1)
    assert "the key has changed since the last load, from id to id, v" in feed.error(2)

    (project.folder / "drops").rename(project.folder / "moved")
    feed.nights.connections["drops"] = {"url": "file:moved"}
    feed.define()
    feed.nights.command("retry", 2, expect=1)
    assert "from file:drops to file:moved" in feed.error(2)
    type_offer(project, feed.error(2), choice=1)
    assert feed.rows() == ["1,a", "2,b"]


def test_a_feed_goes_on_from_a_load_in_another_mode(feed):
    feed.nights.define(t={"columns": {"id": "integer"}})
    feed.nights.run(1, t="id,v\n1,a\n2,a\n")
    feed.define()
    feed.run(2, "2,b")
    assert feed.rows() == ["1,a", "2,b"]


def test_a_corrected_night_applies_if_it_writes_over_all_of_the_first(feed, project):
    def retry_with(*rows, expect=0):
        feed.drop(2, *rows)
        feed.nights.command("retry", 2, "t", expect=expect)

    feed.run(1, "1,a", "2,a")
    feed.run(2, "1,wrong", "7,b")
    retry_with("1,wrong", "7,b")
    retry_with("3,forgotten", "1,b", "7,b")
    assert feed.rows() == ["1,b", "2,a", "3,forgotten", "7,b"]

    feed.lose_home()
    feed.run(2, "3,c", "1,b", "7,b")
    assert feed.rows() == ["1,b", "2,a", "3,c", "7,b"]

    retry_with("3,c", "1,b", expect=1)
    assert "changed 1 row of t that these files do not" in feed.error(2)
    assert "7,b" in feed.rows()


def test_a_correction_that_takes_a_change_back_uses_the_kept_version(feed, project):
    feed.run(1, "1,a", "2,a")
    feed.run(2, "1,b", "2,b")
    feed.nights.command("retry", 2, "t")
    feed.drop(2, "1,c")
    feed.nights.command("retry", 2, "t", expect=1)

    type_offer(project, feed.error(2))
    assert feed.rows() == ["1,c", "2,a"]
    assert verdicts(project, date_of(2)) == PUBLISHED


def test_files_that_were_loaded_before_do_not_hide_a_break(local, project):
    feed = Feed(local, "merge")
    feed.run(1, "1,open")
    feed.run(2, "1,closed")
    feed.drop(2, "1,open")
    local.command("retry", 2, "t", expect=1)
    type_offer(project, feed.error(2))
    assert feed.rows() == ["1,open"]

    project.query("DELETE FROM t")
    feed.run(3, "1,open", expect=1)
    assert "it has 0 rows" in feed.error(3)


def test_keys_that_changed_places_are_not_moved_twice(local, project):
    changes = {"op": "op", "order_by": ["at"], "old_key": ["was"], "absent": ""}
    header = "op,at,was,id,v\n"
    swap = header + "U,3,1,7,\nU,4,2,1,\nU,5,7,2,\n"
    local.define(t=FEEDS["changes"] | {"changes": changes})
    local.run(1, t=header + "I,1,1,1,a\nI,2,2,2,b\n")
    local.run(2, t=swap)

    local.command("retry", 2, "t")
    local.drop(2, t=swap + "I,6,3,3,c\n")
    assert "cannot be applied over it" in local.command("retry", 2, "t", expect=1).output
    assert local.rows("t") == [("1", "b"), ("2", "a")]


def test_a_feed_is_rebuilt_from_its_first_night(feed, project):
    for number in (1, 2):
        feed.run(number, f"{number},a")
    project.query("UPDATE t SET v = 'spoilt'")
    assert "add a --reason" in feed.nights.command("retry", 1, "t", "--full", expect=2).stderr

    feed.nights.command("retry", 1, "t", "--full", "--accept", "order", "--reason", "a repair")
    assert (feed.rows(), verdicts(project, date_of(2))) == (["1,a"], ROLLED_BACK)
    feed.nights.command("retry", 2, "t")
    assert feed.rows() == ["1,a", "2,a"]


@pytest.mark.parametrize("table", [{}, {"mode": "diff"}, FEEDS["merge"], FEEDS["changes"]])
def test_tonight_can_replace_a_night_in_the_future(project, table):
    today = datetime.date.today()
    tonight, next_year = str(today), str(today + datetime.timedelta(days=365))
    write_loads(project, "file:.", {"t": table | {"extract": {"file": "t.csv"}}})
    project.write("t.csv", "op,at,id,v\nU,9,1,mistake\n")
    assert "is in the future" in project.run(next_year).stdout

    project.write("t.csv", "op,at,id,v\nU,1,1,real\n")
    assert "is in the future:" not in project.run(tonight, expect=1).stdout
    type_offer(project, project.status(tonight)["failures"][0]["error"])
    assert "order waived" in audit(project, "t", "note")[0]
    project.retry(tonight, "t")

    assert project.query("SELECT v FROM t") == [("real",)]
    assert (verdicts(project, tonight), verdicts(project, next_year)) == (PUBLISHED, ROLLED_BACK)
    assert project.status(tonight)["table"]["t"]["visible_run"] == tonight
    assert f"night {tonight}: complete" in project.nightjar("status").stdout


def test_a_waiver_of_the_order_ends_with_its_load(local):
    local.define(t={})
    local.run(9, t="id,v\n1,mistake\n")
    local.run(1, t="id,v\n1,a\n", expect=1)
    local.command("retry", 1, "t", "--accept", "order", "--reason", "the wrong date")
    local.run(2, t="id,v\n1,b\n")

    assert "already holds the newer night" in local.command("retry", 1, "t", expect=1).output
    assert local.rows("t") == [("1", "b")]


def test_a_waiver_of_continuity_ends_with_its_load(feed, project):
    feed.run(1, "1,a", "2,a")
    project.query("DELETE FROM t WHERE id = 1")
    feed.run(2, "3,b", expect=1)
    feed.nights.command("retry", 2, "t", "--accept", "continuity", "--reason", "1 was a test")

    project.query("DROP TABLE t")
    assert "has been dropped" in feed.nights.command("retry", 2, "t", expect=1).output


def test_only_a_whole_table_follows_a_load_afresh_unasked(feed, project):
    feed.run(1, "1,a")
    feed.run(2, "1,a", "2,wrong")
    feed.nights.command("retry", 2, "t", "--full", "--reason", "a snapshot")
    feed.drop(2, "1,a", "2,b", "3,b")
    feed.nights.command("retry", 2, "t")

    feed.drop(2, "3,c")
    feed.nights.command("retry", 2, "t", expect=1)
    assert feed.rows() == ["1,a", "2,b", "3,b"]
    type_offer(project, feed.error(2))
    assert feed.rows() == ["3,c"]


def test_a_full_load_outlasts_a_kill_of_its_extract(feed):
    feed.define(retries=0)
    feed.run(1, "1,a")
    feed.run(2, "2,b")
    kill = {"NIGHTJAR_CRASH_AT": "extract.before_manifest"}
    feed.nights.command("retry", 2, "t", "--full", "--reason", "a snapshot", env=kill, expect=1)

    feed.nights.command("retry", 2, "t.extract")
    assert feed.rows() == ["2,b"]


def test_a_target_that_was_loaded_afresh_is_not_made_again_from_other_files(feed, project):
    feed.run(1, "1,a")
    feed.run(2, "1,a", "2,a")
    feed.nights.command("retry", 2, "t", "--full", "--reason", "a snapshot")
    project.query("DROP TABLE t")
    feed.drop(2, "2,b")
    assert "has been dropped" in feed.nights.command("retry", 2, "t", expect=1).output


GROUPED = {"publish": {"group": "g", "keep_versions": 3}}


def test_a_correction_loads_again_the_group_that_it_rolled_back(local, project):
    local.define(t=FEEDS["merge"] | GROUPED, u=GROUPED)
    local.run(1, t="id,v\n1,a\n", u="id,v\n1,a\n")
    local.run(2, t="id,v\n1,b\n2,wrong\n", u="id,v\n1,b\n")
    local.drop(2, t="id,v\n1,c\n")
    local.command("retry", 2, "t", expect=1)

    type_offer(project, local.errors(2)["t.validate-counts"])
    assert (local.rows("t"), local.rows("u")) == ([("1", "c")], [("1", "b")])
    local.command("gate", 2)


def test_the_offers_lead_a_group_out_of_a_night_in_the_future(local, project):
    local.define(t=GROUPED, u=GROUPED)
    next_year = str(datetime.date.today() + datetime.timedelta(days=365))
    for table in "tu":
        project.write(f"drops/{table}_{next_year}.csv", "id,v\n1,mistake\n")
    project.run(next_year)
    local.run(1, t="id,v\n1,a\n", u="id,v\n1,a\n", expect=1)

    for status in (1, 0):
        (error,) = local.errors(1).values()
        type_offer(project, error, expect=status)
    assert local.rows("t") == local.rows("u") == [("1", "a")]


def test_two_dags_may_merge_into_one_target(local, project):
    def load(name, *rows, verb="run", expect=0):
        local.define(top={"name": name}, t=FEEDS["merge"] | KEPT)
        local.drop(1, t="\n".join(["id,v", *rows, ""]))
        tables = ["t"] if verb == "retry" else []
        local.command(verb, 1, *tables, expect=expect)

    load("east", "1,east")
    load("west", "2,west", "3,wrong")
    load("west", "2,west", verb="retry", expect=1)

    type_offer(project, local.errors(1)["t.validate-counts"])
    assert local.rows("t") == [("1", "east"), ("2", "west")]


DELTAS = {
    "diff": {"mode": "diff", "extract": {"table": "t"}},
    "cursor": FEEDS["merge"] | {"extract": {"table": "t", "cursor": {"column": "at"}}},
}
ROWS = [(1, 1, "a"), (2, 2, "b"), (3, 3, "c")]


class Delta:
    def __init__(self, project, kind):
        self.project = project
        self.kind = kind
        self.nights = 0
        self.fill("erp.db", ROWS)

    def fill(self, database, rows):
        values = ", ".join(map(repr, rows))
        script = f"CREATE TABLE t (id INTEGER, at INTEGER, v TEXT); INSERT INTO t VALUES {values}"
        run_sqlite_script(self.project.folder / database, script)

    def run(self, database="erp.db", **settings):
        """Returns the load's note."""
        write_loads(self.project, f"sqlite:{database}", {"t": DELTAS[self.kind] | settings})
        self.nights += 1
        self.project.run(night(self.nights))
        return audit(self.project, "t", "note")[0]

    def rows(self, columns="id, at, v"):
        return self.project.query(f"SELECT {columns} FROM t ORDER BY id")


@pytest.fixture(params=DELTAS)
def delta(request, project):
    made = Delta(project, request.param)
    made.run()
    return made


def test_another_database_is_read_in_full(delta):
    other = [(id, 0, "other") for id, _, _ in ROWS]
    delta.fill("other.db", other)

    assert "the source has changed" in delta.run("other.db")
    assert delta.rows() == other
    assert delta.run("other.db") is None


def test_a_column_that_was_dropped_is_filled_again(delta, project):
    project.query("ALTER TABLE t DROP COLUMN v")
    assert "column v has been dropped" in delta.run(new_columns="add")
    assert delta.rows() == ROWS

    project.query("ALTER TABLE t DROP COLUMN at")
    project.query("ALTER TABLE t ADD COLUMN at INTEGER")
    assert "added again" in delta.run()
    assert delta.rows() == ROWS
    assert delta.run() is None


def test_a_rollback_does_not_hide_that_a_column_was_dropped(nights):
    nights.define(t={"mode": "merge", "key": ["id"], "new_columns": "add", **KEPT})
    nights.run(1, t="id,v\n1,a\n")
    text = "STRING" if "bigquery" in nights.warehouse.connections["warehouse"]["url"] else "VARCHAR"
    for sql in ("DROP TABLE t", f"CREATE TABLE t (id {text})", "INSERT INTO t (id) VALUES ('1')"):
        nights.query(sql)
    nights.run(2, t="id,v\n2,b\n", expect=1)
    nights.command("retry", 2, "t", "--full", "--reason", "loading it afresh")
    nights.project.nightjar("rollback", "night.yaml", "t")
    assert nights.rows("t") == [("1", None)]

    nights.command("retry", 2, "t", expect=1)
    assert "column v has been dropped" in nights.errors(2)["t.validate-counts"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_column_that_was_ignored_is_filled(delta, project, by_hand):
    project.query("ALTER TABLE t ADD COLUMN w TEXT DEFAULT 'x'", "erp.db")
    delta.run(new_columns="ignore")
    assert delta.run(new_columns="ignore") is None
    if by_hand:
        project.query("ALTER TABLE t ADD COLUMN w TEXT")

    assert "full load" in delta.run(new_columns="add")
    assert delta.rows("w") == [("x",)] * 3


def test_a_full_retry_repairs_an_edit(delta, project):
    project.query("UPDATE t SET v = 'z' WHERE id = 1")
    delta.run()
    assert "needs the names" in project.retry(night(2), "--full", expect=2).stderr

    project.retry(night(2), "t", "--full")
    assert delta.rows() == ROWS
    assert "full load: asked for by" in audit(project, "t", "note")[0]
    project.retry(night(2), "t")
    assert audit(project, "t", "note") == (None,)


@pytest.mark.slow
def test_a_new_password_is_not_a_new_source_and_is_not_stored(project, postgres):
    postgres.query("CREATE TABLE t AS SELECT 1 AS id, 1 AS at")
    for number, password in enumerate(["first-secret", "second-secret"]):
        project.env["ERP"] = postgres.url.replace("@", f":{password}@") + f"?sslpassword={password}"
        write_loads(project, "${ERP}", {"t": DELTAS["cursor"]})
        project.run(night(number))

    assert audit(project, "t", "note") == (None,)
    for (carry,) in project.query("SELECT carry FROM nightjar_loads"):
        assert json.loads(carry)["basis"]["source"] == postgres.url
