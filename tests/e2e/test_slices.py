"""`nightly` tables of a DAG that starts more than once a day."""

import re
import shutil
from datetime import date

import pytest

from support.nights import Nights

DAY = "2026-03-02"
MORNING, EVENING, NEXT_MORNING = f"{DAY}T0600", f"{DAY}T1800", "2026-03-03T0600"


class Slices:
    """The table t, whose rows are told apart by their ids."""

    def __init__(self, nights):
        self.nights = nights
        self.project = nights.project
        self.query = nights.query

    def define(self, slice=None, schedule="0 6,18 * * *"):
        publish = {"keep_versions": 3, **({"slice": slice} if slice else {})}
        table = {"mode": "nightly", "columns": {"id": "integer"}, "publish": publish}
        self.nights.define(top={"schedule": schedule}, t={**table, "extract": {"file": "t.csv"}})

    def drop(self, ids):
        self.project.write("drops/t.csv", "id,v\n" + "".join(f"{id},x\n" for id in ids))

    def run(self, run, *ids, expect=0):
        self.drop(ids)
        return self.project.run(run, expect=expect).output

    def retry(self, run, *ids, expect=0):
        self.drop(ids)
        return self.project.retry(run, "t.extract", expect=expect).output

    def roll_back(self, expect=0):
        return self.project.nightjar("rollback", "night.yaml", "t", expect=expect).output

    def runs(self):
        """The run that each row names."""
        return dict(self.query("SELECT id, _load_run FROM t"))

    def ids(self):
        return sorted(id for id, in self.query("SELECT id FROM t"))

    def warnings(self, run):
        return self.project.status(run)["table"]["t"]["warnings"]


@pytest.fixture
def slices(project, sqlite_warehouse):
    return Slices(Nights(project, sqlite_warehouse))


def test_each_run_has_a_slice_of_its_own(nights):
    slices = Slices(nights)
    slices.define("date")
    slices.run(MORNING, 1)
    slices.define("run")
    slices.run(EVENING, 2, 3)
    assert slices.runs() == {1: None, 2: EVENING, 3: EVENING}

    slices.retry(MORNING, 4)
    assert slices.runs() == {4: MORNING, 2: EVENING, 3: EVENING}
    slices.roll_back()
    assert slices.runs() == {1: None, 2: EVENING, 3: EVENING}
    slices.roll_back()
    assert slices.ids() == [1]


def test_runs_come_in_any_order_and_without_the_home_folder(slices):
    slices.define("run")
    for run, id in ((NEXT_MORNING, 3), (EVENING, 2), (MORNING, 1)):
        slices.run(run, id)
        assert not slices.warnings(run)
    shutil.rmtree(slices.project.home)
    slices.run(EVENING, 4)

    assert slices.ids() == [1, 3, 4]
    assert slices.runs() == {1: MORNING, 4: EVENING, 3: NEXT_MORNING}
    for run in (MORNING, EVENING):
        slices.project.nightjar("gate", "night.yaml", "--date", run)


def test_check_and_the_run_warn_until_a_slice_is_chosen(slices):
    def check():
        return slices.project.nightjar("check", "night.yaml").stderr

    slices.define()
    assert "warning: table 't'" in check() and "publish.slice" in check()
    assert "publish.slice" in slices.run(MORNING, 1)
    assert "publish.slice" in slices.run(EVENING, 2)
    assert slices.query("SELECT * FROM t") == [(2, "x", date.fromisoformat(DAY))]

    slices.define("date")
    assert not check()
    slices.run(NEXT_MORNING, 3)
    assert not slices.warnings(NEXT_MORNING)

    slices.define(schedule="0 6 * * *")
    assert not check()
    slices.run("2026-03-04", 4)
    assert not slices.warnings("2026-03-04")


def test_a_morning_that_was_replaced_can_be_loaded_again_by_run(slices):
    slices.define()
    slices.run(MORNING, 1)
    slices.run(EVENING, 2)
    slices.define("run")
    slices.retry(MORNING, 1)
    slices.retry(EVENING, 3)

    assert slices.runs() == {1: MORNING, 3: EVENING}


def test_back_to_dates_the_newest_run_replaces_them_all(slices):
    slices.define("run")
    slices.run(EVENING, 2)
    slices.run(MORNING, 1)
    slices.define("date")
    assert f"newer night {EVENING}" in slices.retry(MORNING, 3, expect=1)
    slices.retry(EVENING, 4)
    assert slices.runs() == {4: None}

    slices.roll_back()
    assert slices.runs() == {1: MORNING, 2: EVENING}


@pytest.mark.parametrize(
    "run, schedule, kept", [(MORNING, "0 6,18 * * *", [9]), (DAY, "0 6 * * *", [])]
)
def test_rows_that_somebody_else_loaded(slices, run, schedule, kept):
    slices.query("CREATE TABLE t (id INTEGER, v TEXT, load_date DATE)")
    slices.query(f"INSERT INTO t VALUES (8, 'x', '2026-03-01'), (9, 'x', '{DAY}')")
    slices.define("run", schedule)

    assert ("which no run will replace" in slices.run(run, 1)) == bool(kept)
    assert slices.ids() == [1, 8, *kept]


def test_a_dropped_run_column_doubles_no_rows(slices):
    slices.define("run")
    slices.run(MORNING, 1)
    slices.run(EVENING, 2)
    slices.query("ALTER TABLE t DROP COLUMN _load_run")

    assert "has lost its column _load_run" in slices.roll_back(expect=1)
    assert f"2 rows of {DAY} with no _load_run" in slices.retry(EVENING, 2, expect=1)
    slices.query(f"UPDATE t SET _load_run = iif(id = 1, '{MORNING}', '{EVENING}')")
    slices.retry(EVENING, 3)
    assert slices.runs() == {1: MORNING, 3: EVENING}


@pytest.mark.slow
def test_bigquery_reads_only_the_partition_of_the_run(project, bigquery_warehouse):
    slices = Slices(Nights(project, bigquery_warehouse))
    slices.define("run")
    slices.run(MORNING, 1)
    executed = bigquery_warehouse.server.jobs.executed
    executed.clear()
    slices.retry(MORNING, 2)
    texts = [statement.text for _, statement, _ in executed]
    filtered = [text for text in texts if re.search(r"\.`t`( AS s)? WHERE", text)]

    partitioning = bigquery_warehouse.describe("t")["timePartitioning"]
    assert partitioning == {"type": "DAY", "field": "load_date"}
    assert any(text.startswith("DELETE") for text in filtered)
    assert all(f"WHERE `load_date` = DATE '{DAY}' AND" in text for text in filtered), filtered
    assert slices.runs() == {2: MORNING}


def test_check_refuses_a_key_that_the_mode_would_ignore(slices):
    slices.nights.define(t={"publish": {"slice": "run"}, "extract": {"repeated": "load"}})
    said = slices.project.nightjar("check", "night.yaml", expect=2).stderr

    assert "publish.slice needs mode nightly" in said
    assert "extract.repeated needs mode merge or changes" in said
