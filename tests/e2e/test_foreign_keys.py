"""Targets that are joined by foreign keys."""

import pytest

from support.nights import Nights

GROUPED = {"publish": {"group": "sales", "keep_versions": 1}}

SCHEMA = [
    "CREATE TABLE customers (id bigint PRIMARY KEY, v bigint)",
    "CREATE TABLE orders (id bigint PRIMARY KEY, v bigint REFERENCES customers ON DELETE RESTRICT)",
    "CREATE TABLE lines (id bigint PRIMARY KEY, v bigint REFERENCES orders)",
]

PARTITIONED = """
CREATE TABLE {0} (id bigint PRIMARY KEY, v bigint) PARTITION BY RANGE (id);
CREATE TABLE {0}_all PARTITION OF {0} DEFAULT PARTITION BY RANGE (id);
CREATE TABLE {0}_leaf PARTITION OF {0}_all DEFAULT;
"""


@pytest.fixture
def on_postgres(project, postgres_warehouse):
    return Nights(project, postgres_warehouse)


def files(night, tables):
    """Each night keeps a row, drops one and adds one, and every row refers to its namesake."""
    return dict.fromkeys(tables, f"id,v\n0,0\n{night},{night}\n")


def load_twice_and_roll_back(nights, tables):
    nights.define(**tables)
    for night in (1, 2):
        nights.run(night, **files(night, tables))
    assert all(nights.rows(table) == [(0, 0), (2, 2)] for table in tables)
    nights.project.nightjar("rollback", "night.yaml", "sales")
    assert all(nights.rows(table) == [(0, 0), (1, 1)] for table in tables)


@pytest.mark.parametrize("warehouse", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
@pytest.mark.parametrize("order", ["customers orders lines", "lines customers orders"])
def test_a_group_is_replaced_and_rolled_back_in_any_order(project, request, warehouse, order):
    nights = Nights(project, request.getfixturevalue(f"{warehouse}_warehouse"))
    for statement in SCHEMA:
        nights.query(statement)
    load_twice_and_roll_back(nights, dict.fromkeys(order.split(), GROUPED))


@pytest.mark.slow
def test_the_order_holds_for_partitions_other_modes_and_a_deferrable_circle(on_postgres):
    on_postgres.query(
        PARTITIONED.format("orders")
        + PARTITIONED.format("lines")
        + """ALTER TABLE lines_leaf ADD FOREIGN KEY (v) REFERENCES orders_leaf;
        CREATE TABLE notes (id bigint, v bigint REFERENCES lines);
        CREATE TABLE hens (id bigint PRIMARY KEY, v bigint);
        CREATE TABLE eggs (id bigint PRIMARY KEY, v bigint REFERENCES hens DEFERRABLE);
        ALTER TABLE hens ADD FOREIGN KEY (v) REFERENCES eggs DEFERRABLE"""
    )
    diff = {**GROUPED, "mode": "diff"}
    tables = {"notes": diff, "lines": diff, "orders": diff, "hens": GROUPED, "eggs": GROUPED}
    load_twice_and_roll_back(on_postgres, tables)


@pytest.mark.slow
def test_a_child_that_is_listed_first_may_leave_a_parent_that_is_deleted(on_postgres):
    nights = on_postgres
    for statement in SCHEMA[:2]:
        nights.query(statement)
    feed = {
        **GROUPED,
        "mode": "changes",
        "key": ["id"],
        "changes": {"op": "op", "order_by": ["pos"], "metadata": ["pos"]},
    }
    header = "op,pos,id,v\n"
    nights.define(orders=feed, customers=feed)
    nights.run(1, orders=header + "I,1,7,1\n", customers=header + "I,1,1,0\nI,2,2,0\n")
    nights.run(2, orders=header + "U,3,7,2\n", customers=header + "D,4,1,0\n")

    assert (nights.rows("orders"), nights.rows("customers")) == ([(7, 2)], [(2, 0)])


@pytest.mark.slow
def test_no_delete_cascades_through_a_partition_or_an_inheriting_table(on_postgres):
    nights = on_postgres
    nights.query(
        PARTITIONED.format("split")
        + """CREATE TABLE base (id bigint, v bigint);
        CREATE TABLE base_middle () INHERITS (base);
        CREATE TABLE base_leaf (PRIMARY KEY (id)) INHERITS (base_middle)"""
    )
    tables = ["split", "base"]
    nights.define(**{table: {"publish": {"keep_versions": 1}} for table in tables})
    nights.run(1, **files(1, tables))
    nights.query(
        """INSERT INTO base_leaf VALUES (1, 1);
        CREATE TABLE split_notes (id bigint REFERENCES split_leaf ON DELETE CASCADE);
        CREATE TABLE base_notes (id bigint REFERENCES base_leaf ON DELETE SET NULL);
        INSERT INTO split_notes VALUES (1);
        INSERT INTO base_notes VALUES (1)"""
    )
    nights.run(2, expect=1, **files(2, tables))

    for table in tables:
        refusal = f"would cascade to {table}_notes"
        assert refusal in nights.errors(2)[f"{table}.validate-counts"]
        assert refusal in nights.project.nightjar("rollback", "night.yaml", table, expect=1).output
        assert nights.rows(f"{table}_notes", "id") == [(1,)]
