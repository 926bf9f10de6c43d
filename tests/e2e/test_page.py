"""The status page, in real browsers."""

from contextlib import closing
from datetime import date, timedelta

import pytest

from support.scenes import DATE, MARKUP, UNTIL_GO, start_night, table_dag
from support.nights import Nights, date_of
from support.page import Page, behind_proxy
from support.project import wait_until

pytestmark = pytest.mark.slow

RUN = f"#/dags/night/runs/{DATE}"
VIEWS = {
    "#/dags": ".dags",
    RUN: ".grid",
    f"{RUN}/timeline": ".bar.spoilt",
    f"{RUN}/graph": ".graph path.held",
    f"{RUN}/history": ".history .step.failed",
    f"{RUN}/tables/claims": ".chart",
    f"{RUN}/tasks/shout": ".log",
}


@pytest.fixture(scope="module")
def url(failed_night):
    """Under a sub-path, which only works if every address in the page is relative."""
    return Page(failed_night, "--base-path", "/under/here").url


def test_tonight_gives_verdict_cause_and_command(tab, url, failed_night):
    tab.open(url, "h1", "Late")

    assert tab.texts(".figures b")[0::2] == ["1 of 2", "07:00 2 Mar"]
    assert "claims.csv" in tab.texts(".card .error")[0]
    assert tab.texts(".card.late p") == ["claims"]
    retry = f"nightjar retry night claims.extract --date {DATE} --home {failed_night.home}"
    tab.find(".command button").click()
    tab.wait_for(".command button", "Copied")
    tab.find("input").send_keys("\ue009v")  # Control+V
    assert tab.find("input").get_property("value") == retry


def test_the_grid_shows_rows_against_the_usual_and_the_visible_night(tab, url):
    tab.open(url, ".grid")
    assert tab.texts(".grid tbody td.number")[:6] == ["", "", "1 Mar", "3", "+200%", "2 Mar"]
    requested = tab.js("return performance.getEntriesByType('resource').map(e => e.name)")
    assert all(address.startswith(url) for address in requested)


@pytest.mark.parametrize("width", [320, 1440, 3840])
def test_every_view_has_an_address_and_fits_the_window(tab, url, width):
    tab.resize(width, 900)
    for address, selector in VIEWS.items():
        tab.open(url + address, selector)
        assert tab.js("return document.documentElement.scrollWidth") <= width, address
        names = "e.ariaLabel || e.textContent || e.querySelector('[aria-label]')?.ariaLabel"
        assert all(tab.each("a, button, input", names)), address


def test_markup_stays_text(tab, url):
    for address, selector in [
        (RUN, ".card .error"),
        (RUN, ".card .facts"),
        (f"{RUN}/tasks/claims.extract", ".why"),
        (f"{RUN}/tasks/shout", ".log"),
        (f"{RUN}/tables/{MARKUP}", ".blank"),
        (f"#/dags/{MARKUP}", ".trail"),
    ]:
        tab.open(url + address, selector, MARKUP)
        assert tab.texts("img[onerror], a[href^=javascript]") == []


def test_search_and_filter_by_keyboard_live_in_the_address(tab, url):
    tab.open(url + RUN, ".grid")
    tab.type("/")
    tab.type("RAT")
    assert tab.texts("[data-row]") == ["rates"]

    tab.browser.refresh()
    tab.wait_for(".grid")
    assert tab.texts("[data-row]") == ["rates"]
    tab.find("input").send_keys("\ue007")  # Enter
    tab.wait_for(".counts", "source = staged + rejected")
    tab.open(url + RUN + "?show=failed", ".grid")
    assert tab.texts("[data-row]") == ["claims"]
    tab.open(url + RUN + "?q=2+Mar", "[data-row]", "rates")
    assert tab.texts("[data-row]") == ["rates"]


def test_an_earlier_night_says_so(tab, url):
    tab.open(url + "#/dags/night/runs/2026-03-01", ".past", "earlier night")


def test_a_live_night_updates_in_place(tab, project):
    night = str(date.today() + timedelta(2))
    waiting = {"extract": {"file": "never.csv", "ready": {"marker": ".done", "until": "06:00"}}}
    tasks = {"work": {"run": UNTIL_GO}}
    project.write("drops/other.csv", "")
    project.write_dag(table_dag({"absent": waiting}, deadline="07:00", tasks=tasks))
    tab.resize(390, 250)
    tab.open(Page(project).url, ".blank", "Nothing has run yet")

    start_night(project, "work", night)
    tab.wait_for("h1", "On track")
    tab.wait_for(".why", "never.csv")
    tab.wait_for(".why", "06:00")
    tab.find("[data-row]").send_keys("")
    why = "document.querySelector('.why')"
    tab.js(f"getSelection().selectAllChildren({why}); {why}.scrollIntoView()")
    held = f"""return [getSelection().toString(), document.activeElement.textContent,
        scrollY > 0 && Math.abs({why}.getBoundingClientRect().top) < 2]"""
    before = tab.js(held)

    project.write("go", "")
    tab.wait_for(".grid tr.success", "work")
    assert tab.js(held) == before and all(before)


def test_a_rollback_shows_what_is_held_again_and_who_did_it(tab, project):
    table = {"extract": {"file": "t.csv"}, "publish": {"keep_versions": 1}}
    project.write_dag(table_dag({"t": table}))
    for night, rows in (("2026-03-01", 2), (DATE, 3)):
        project.write("drops/t.csv", "id\n" + "1\n" * rows)
        project.run(night)
    project.nightjar("rollback", "night.yaml", "t", "--reason", "wrong file")
    [action] = project.status()["actions"]

    tab.open(Page(project).url, "h1", "Incomplete")
    assert tab.texts(".headline p") == ["1 table rolled back."]
    assert tab.texts(".grid tbody td")[-1] == "1 Mar"
    assert tab.each(".step:not(.success)", "e.title") == ["t.publish: rolled back"]
    assert tab.texts("[aria-label=Show] button") == ["All 1", "Rolled back 1"]
    assert f"{action['who']} asked to roll back t" in tab.texts(".lines li")[-1]
    tab.find("[data-row]").click()
    tab.wait_for(".subject .badge", "rolled back")
    assert tab.texts(".stops li")[4] == "publishrolled back"
    seen, undone = tab.texts(".subject dd")[:2]
    assert seen == "Sun 1 Mar 2026, 2 rows"
    assert undone.startswith(f"by {action['who']} at ") and undone.endswith(": wrong file")


def test_a_feed_that_waits_for_a_failed_night_is_at_risk(tab, project):
    yesterday, tonight = (date.today() + timedelta(ahead) for ahead in (1, 2))
    feed = {"mode": "merge", "key": ["id"], "extract": {"file": "{{ date }}.csv"}}
    project.write_dag(table_dag({"feed": feed}, deadline="07:00"))
    project.write(f"drops/{tonight}.csv", "id\n1\n")
    project.run(yesterday, expect=1)
    project.start("run", "night.yaml", "--date", tonight)

    tab.open(f"{Page(project).url}#/dags/night/runs/{tonight}", "h1", "At risk")
    tab.wait_for(".card", "This run waits for that of")
    assert tab.texts("h2")[0] == "Needs a person"
    assert f"retry night feed.extract --date {yesterday}" in tab.texts(".command code")[0]
    assert tab.each(".card header a", "e.hash") == [
        f"#/dags/night/runs/{yesterday}/tasks/feed.extract"
    ]
    assert tab.texts(".figures b")[1:] == ["–", f"07:00 {tonight.day} {tonight:%b}"]
    tab.find(".tabs a", "Timeline").click()
    tab.wait_for(".track", f"the night {yesterday} has not loaded feed")


def test_a_wait_for_a_lock_names_its_holder(tab, project, postgres, postgres_warehouse):
    nights = Nights(project, postgres_warehouse)
    nights.define(claims={"new_columns": "add"})
    nights.run(1, claims="id\n1\n")
    nights.drop(2, claims="id,v\n2,new\n")

    with closing(postgres.connect()) as analyst:
        analyst.cursor().execute("SET application_name = '<b>report</b>'; BEGIN; TABLE claims")
        project.start("run", "night.yaml", "--date", date_of(2))
        holder = f"process {analyst.get_backend_pid()} (role postgres, application <b>report</b>"
        tab.open(Page(project).url, ".lines .why", f"a lock on claims, held by {holder}")
    tab.wait_for(".grid tr.success", "claims")


def test_the_log_follows_and_old_data_never_passes_for_current(tab, project):
    project.write_dag({"tasks": {"work": {"run": f"{UNTIL_GO}; rm go; {UNTIL_GO}"}}})
    engine = start_night(project, "work")
    page = Page(project)
    tab.open(f"{page.url}{RUN}/tasks/work", ".log", "first\n")
    project.write("go", "")
    tab.wait_for(".log", "first\nsecond\nfirst\n")
    assert tab.texts(".alarm") == []

    engine.kill()
    tab.wait_for(".alarm", "The engine is dead")
    tab.open(f"{page.url}{RUN}/timeline", ".bar")
    [bar] = tab.each("a.bar", "e.title")
    assert "running when last seen" in bar and not bar.endswith(", 0\u00a0ms")
    project.write("go", "")
    page.process.terminate()
    tab.wait_for(".alarm", "No contact")
    assert tab.browser.title.startswith("No contact") and tab.texts("main.stale")


def test_a_dead_service_is_shown(tab, project):
    project.write_dag({"tasks": {"work": {"run": "true"}}}, "dags/night.yaml")
    service = Page(project, "dags", command="serve")
    tab.open(f"{Page(project).url}#/dags", ".dags", "night")
    assert tab.texts(".alarm") == []

    service.process.kill()
    tab.wait_for(".alarm", "The service is dead")


def test_a_moment_without_contact_does_not_cost_the_other_views(tab, failed_night):
    refused = []

    def refuses(path):
        return path.endswith("/others.js") and not refused and not refused.append(path)

    polls_since = """const names = performance.getEntriesByType("resource").map((e) => e.name);
        const at = names.findIndex((name) => /others/.test(name));
        return at >= 0 && names.slice(at).some((name) => /api/.test(name));"""
    with behind_proxy(Page(failed_night), "/", refuses) as (url, _):
        tab.open(url, ".grid")
        wait_until(lambda: tab.js(polls_since), "the request that fails")
        tab.find("a[href$='/graph']").click()
        tab.wait_for(".graph")
    assert refused


def test_it_works_under_a_proxys_sub_path(tab, project):
    project.write_dag({"tasks": {"work": {"run": "echo hello"}}})
    project.run(DATE)

    with behind_proxy(Page(project), "/ops/nightjar/") as (url, strays):
        tab.open(f"{url}{RUN}", ".grid", "work")
        tab.find(".grid tbody a").click()
        tab.wait_for(".log", "hello")
        assert tab.browser.current_url.startswith(url)
    assert strays == []


def test_a_long_log_is_paged(tab, project):
    project.write_dag({"tasks": {"work": {"run": "seq -f 'line %g.' 50000"}}})
    project.run()
    tab.open(f"{Page(project).url}{RUN}/tasks/work", ".log", "line 50000.")
    assert "line 1." not in tab.texts(".log")[0]

    tab.find(".choices button:first-child").click()
    tab.wait_for(".log", "line 1.\n")
    tab.find(".choices button:last-child").click()
    tab.wait_for(".log", "line 50000.")
