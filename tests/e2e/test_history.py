"""The API's history and trends: which tables and tasks give trouble."""

import pytest

from support.page import Page, add_history
from support.scenes import BROKEN, DATE, RETRIED_NIGHT, RUNS_OF_BUSY_MONTH, table_dag

RUNS = "/api/dags/night/runs"
TRENDS = "/api/dags/night/trends"


def trouble(outcomes):
    counts = {each["name"]: (each["failures"], each["retries"]) for each in outcomes}
    return {name: pair for name, pair in counts.items() if any(pair)}


@pytest.mark.slow
@pytest.mark.xdist_group("chromium")
class TestABusyMonth:
    """In the group of one browser, whose worker has made that month already."""

    @pytest.fixture(scope="class")
    def page(self, busy_month):
        return Page(busy_month)

    def test_a_night_keeps_the_failures_that_were_retried(self, page):
        tonight, retried, clean = page.json(f"{RUNS}?limit=3")["runs"]

        assert trouble(tonight["tables"]) == {BROKEN: (1, 0), "ledger": (1, 0)}
        assert retried["state"] == "success"
        assert trouble(retried["tables"] + retried["tasks"]) == {
            "brokers": (1, 1),
            "export": (1, 1),
        }
        assert trouble(clean["tables"] + clean["tasks"]) == {}

    def test_trends_cover_the_chosen_range(self, page):
        whole, two, one = (page.json(f"{TRENDS}?limit={runs}") for runs in (365, 2, 1))

        assert [each["runs"] for each in (whole, two, one)] == [RUNS_OF_BUSY_MONTH, 2, 1]
        assert (two["since"], one["since"]) == (RETRIED_NIGHT, DATE)
        assert set(trouble(one["trends"])) == {BROKEN, "ledger"}
        assert set(trouble(two["trends"])) == {BROKEN, "ledger", "brokers", "export"}
        assert trouble(whole["trends"]) == trouble(two["trends"])

        [rates] = (each["durations_ms"] for each in whole["trends"] if each["name"] == "rates")
        assert len(rates) == 10 and rates[-1] - rates[0] > 20_000

    def test_pages_lead_both_ways(self, page):
        pages = [page.json(f"{RUNS}?limit=15")]
        while pages[-1]["next"]:
            pages.append(page.json(f"{RUNS}?limit=15&before={pages[-1]['next']}"))

        assert [each["previous"] for each in pages] == [None, None, pages[0]["next"]]


def test_going_back_to_extract_is_one_retry(project):
    table = {"extract": {"file": "t.csv"}, "validate-counts": {"min_rows": 2}}
    project.write_dag(table_dag({"t": table}))
    page = Page(project)

    def counts():
        return trouble(page.json(RUNS)["runs"][0]["tables"])["t"]

    project.write("drops/t.csv", "id\n1\n")
    project.run(expect=1)
    project.write("drops/t.csv", "id\n1\n2\n")
    project.retry(DATE, "t.extract")
    assert counts() == (1, 1)

    project.retry(DATE, "t.extract")
    assert counts() == (1, 2)
    assert page.request("/api/dags/other/trends").status == 404


def test_the_range_of_a_large_dag_has_fewer_runs(project):
    blocked = {f"t{i}": {"run": "true", "after": ["first"]} for i in range(2499)}
    project.write_dag({"tasks": {"first": {"run": "false", "retries": 0}, **blocked}})
    project.run(expect=1)
    add_history(project.home, 100)

    trends = Page(project).json(f"{TRENDS}?limit=400")

    assert (trends["runs"], trouble(trends["trends"])) == (100, {"first": (100, 0)})
