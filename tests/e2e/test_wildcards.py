"""Nothing that `extract.tables` finds, or used to find, drops out unseen."""

import pytest

from support.sources import night, write_loads


def create(project, source, *tables):
    for table in tables:
        project.query(f"CREATE TABLE {table} AS SELECT '{source}' AS v", f"{source}.db")


def define(project, entries=None, **top):
    """The entries motor and home read the databases of those names."""
    tables = {
        name: {"extract": {"from": name, "tables": "*"}, "publish": {"table": f"{name}_*"}}
        for name in ("motor", "home")
    }
    for name, settings in (entries or {}).items():
        tables[name] = {**tables.get(name, {}), **settings}
    connections = {name: {"url": f"sqlite:{name}.db"} for name in ("motor", "home", "warehouse")}
    defaults = {"retries": 0, "publish": {"to": "warehouse"}}
    project.write_dag({"connections": connections, "defaults": defaults, "tables": tables, **top})


def names(project, number):
    return set(project.status(night(number))["table"])


def warnings(project, number):
    """But for the one that every table gets for a night in the future."""
    tables = project.status(night(number))["tables"]
    return [text for table in tables for text in table["warnings"] if "in the future" not in text]


@pytest.mark.parametrize("first", ["motor", "home", None])
def test_two_entries_that_find_one_name_both_load(project, first):
    create(project, "motor", "customer", "car")
    create(project, "home", "customer", "house")
    define(project)
    if first:
        project.run(night(1), "--only", first)
    project.run(night(1))
    assert names(project, 1) == {"customer", "car", "home-customer", "house"}
    assert project.query("SELECT v FROM motor_customer") == [("motor",)]
    assert project.query("SELECT v FROM home_customer") == [("home",)]

    elsewhere = ["--date", night(1), "--home", "elsewhere"]
    assert "home-customer" in project.nightjar("gate", "night.yaml", *elsewhere).stdout
    project.retry(night(1), "home-customer", "--from", "extract")
    assert names(project, 1) == {"customer", "car", "home-customer", "house"}


def test_a_table_keeps_the_name_that_it_had(project):
    create(project, "motor", "car")
    create(project, "home", "customer", "house")
    define(project)
    project.run(night(1))
    create(project, "motor", "customer")
    project.run(night(2))
    assert names(project, 2) == {"car", "motor-customer", "customer", "house"}
    project.query("DROP TABLE customer", "home.db")
    project.run(night(3))
    assert names(project, 3) == {"car", "motor-customer", "house"}


def test_a_source_that_is_down_holds_up_no_other_and_keeps_its_names(project):
    create(project, "motor", "customer")
    create(project, "home", "house")
    define(project)
    project.run(night(1))
    create(project, "home", "customer")
    (project.folder / "motor.db").rename(project.folder / "away.db")
    project.run(night(2), expect=1)
    assert project.query("SELECT v FROM home_customer") == [("home",)]
    (project.folder / "away.db").rename(project.folder / "motor.db")
    project.retry(night(2))
    assert names(project, 2) == {"customer", "home-customer", "house"}


def test_two_sources_for_one_target_fail_the_later_entry(project):
    create(project, "motor", "customer")
    create(project, "home", "customer")
    define(project, {"motor": {"publish": {}}, "home": {"publish": {}}})
    assert "the entries motor and home both find" in project.run(night(1), expect=1).output
    assert project.query("SELECT v FROM customer") == [("motor",)]


def test_entries_that_overlap_load_a_table_once(project):
    create(project, "motor", "car", "customer")
    overlap = {"extract": {"from": "motor", "tables": "cust*"}, "publish": {"table": "motor_*"}}
    define(project, {"home": overlap})
    project.run(night(1))
    assert names(project, 1) == {"car", "customer"}

    others = {"extract": {"from": "motor", "tables": "*", "exclude": ["customer"]}}
    define(project, {"motor": others, "home": overlap})
    project.run(night(2))
    assert names(project, 2) == {"car", "customer"} and warnings(project, 2) == []


def test_an_entry_that_hides_another_source_s_table_is_named(project):
    create(project, "motor", "car", "customer")
    create(project, "home", "house", "customer")
    define(project, {"customer": {"extract": {"from": "motor", "table": "customer"}}})
    project.run(night(1))
    [warning] = warnings(project, 1)
    assert warning.startswith("home leaves out main.customer, because the entry customer")


def test_a_table_that_is_gone_is_named_once(project, webhook):
    create(project, "motor", "car", "van")
    create(project, "home", "house")
    define(project, alerts=[{"to": webhook.url, "when": ["failed"]}])
    project.run(night(1))
    project.query("DROP TABLE van", "motor.db")
    assert "motor no longer finds main.van" in project.run(night(2)).stdout
    assert webhook.events() == ["missing"] and "main.van" in webhook.alerts[0]["text"]
    project.run(night(3))
    assert warnings(project, 3) == [] and webhook.events() == ["missing"]


def test_views_that_are_left_out_are_named_until_they_are_excluded(project, source_database):
    source_database.execute("CREATE TABLE t (id integer)")
    source_database.execute("INSERT INTO t VALUES (1)")
    source_database.execute("CREATE VIEW recent AS SELECT * FROM t")
    write_loads(project, source_database.url, {"all": {"extract": {"tables": "*"}}})
    project.run(night(1))
    [warning] = warnings(project, 1)
    assert warning.startswith("all leaves out the view ") and ".recent;" in warning

    entry = {"extract": {"tables": "*", "exclude": ["recent"]}}
    write_loads(project, source_database.url, {"all": entry})
    project.run(night(2))
    assert warnings(project, 2) == []


def test_an_inheriting_child_is_named_and_a_partition_is_not(project, postgres):
    postgres.query(
        """CREATE TABLE city (id integer);
           CREATE TABLE capital () INHERITS (city);
           CREATE TABLE sale (id integer) PARTITION BY RANGE (id);
           CREATE TABLE sale_all PARTITION OF sale DEFAULT;
           INSERT INTO capital VALUES (1);
           INSERT INTO sale VALUES (1)"""
    )
    write_loads(project, postgres.url, {"all": {"extract": {"tables": "public.*"}}})
    project.run(night(1))
    [warning] = warnings(project, 1)
    assert warning.endswith(": public.city includes public.capital")
