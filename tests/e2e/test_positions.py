"""A feed's positions compare in one way, across nights too."""

from support.probes import table_dag

FEED = {"mode": "changes", "key": ["id"], "changes": {"op": "op", "order_by": ["at"]}}


def load(project, day, *changes, expect=0):
    date = f"2026-03-0{day}"
    project.write(f"drops/t_{date}.csv", "".join(f"{row}\n" for row in ("op,at,id,v", *changes)))
    return project.run(date, expect=expect).output


def test_times_finer_than_a_microsecond_keep_their_order(project):
    project.write_dag(table_dag({"t": FEED}))
    load(project, 1, "I,2026-03-01 10:00:00.1234560,1,a", "U,2026-03-01 11:00:00.1234567,1,b")
    assert project.query("SELECT v FROM t") == [("b",)]
    load(project, 2, "U,2026-03-01 11:00:00.1234568,1,c", "I,2026-03-01 11:00:00.1234566,2,old")
    assert project.query("SELECT v FROM t") == [("c",)]


def test_a_night_whose_positions_have_another_form_fails(project):
    project.write_dag(table_dag({"t": FEED}))
    load(project, 1, "I,2026-03-01 10:00:00,1,a")
    assert "csv:2: column at: \"1772445600\" cannot be compared" in load(
        project, 2, "U,1772445600,1,b", expect=1
    )
