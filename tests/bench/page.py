"""The service and its page, for 74 tables with a year of history."""

import statistics
import time
from pathlib import Path

from bench.harness import Figure
from support.browsers import chromium
from support.page import Page, add_history
from support.probes import DATE
from support.project import ROOT, wait_until
from support.sshd import descendants

TABLES = 74
NIGHTS = 365
REPEATS = 9
IDLE_S = 10

# Notes the moment at which the frame that holds the whole grid has been painted.
PAINT_PROBE = f"""
new MutationObserver((_, observer) => {{
  if (document.querySelectorAll(".grid tbody tr").length < {TABLES}) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.paintedMs = performance.now())));
}}).observe(document, {{childList: true, subtree: true}});
"""


def build_year(project):
    names = [f"table_{number:02}" for number in range(TABLES)]
    for name in names:
        project.write(f"drops/{name}.csv", "id,name\n1,one\n2,two\n")
    project.write_dag(
        {
            "deadline": "07:00",
            "retention": {"runs": "36500d"},
            "timezone": "Europe/London",
            "connections": {"drops": {"url": "file:drops"}, "dw": {"url": "sqlite:warehouse.db"}},
            "defaults": {"extract": {"from": "drops"}, "publish": {"to": "dw"}},
            "tables": {name: {"extract": {"file": f"{name}.csv"}} for name in names},
        }
    )
    project.run(DATE)
    add_history(project.home, NIGHTS - 1)


def median_ms(action):
    def once():
        start = time.perf_counter()
        action()
        return (time.perf_counter() - start) * 1000

    return statistics.median(once() for _ in range(REPEATS))


def first_paint_ms(url):
    """From the start of navigation, with an empty cache."""
    with chromium() as browser:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": PAINT_PROBE})

        def once():
            browser.get("about:blank")
            browser.execute_cdp_cmd("Network.clearBrowserCache", {})
            browser.get(url)
            return wait_until(lambda: browser.execute_script("return window.paintedMs"))

        return statistics.median(once() for _ in range(REPEATS))


def asset_bytes(page):
    """Every embedded file, uncompressed."""
    folder = ROOT / "web" / "static"
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    responses = [page.request(f"/{path}") for path in [*paths, "page.css"]]
    assert all(response.status == 200 for response in responses)
    return sum(len(response.body) for response in responses)


def total(pids, file, field):
    """Of one field of each process's file in /proc."""
    return sum(int(field(Path(f"/proc/{pid}/{file}").read_text())) for pid in pids)


def idle_figures(service):
    pids = [service.pid, *descendants(service.pid)]
    before_ns = total(pids, "schedstat", lambda text: text.split()[0])
    time.sleep(IDLE_S)
    busy_ns = total(pids, "schedstat", lambda text: text.split()[0]) - before_ns
    memory_kib = total(pids, "smaps_rollup", lambda text: text.split("Pss:")[1].split()[0])
    yield Figure("the idle service with its page: memory", memory_kib * 1024 / 1e6, "MB", 20)
    yield Figure(f"  processor time in {IDLE_S} s", busy_ns / 1e6, "ms")


def page_figures(project, page):
    route = f"/api/dags/night/runs/{DATE}"
    status = ["status", "night", "--date", DATE]
    assert page.json(route)["table_counts"]["success"] == TABLES
    assert len(page.json("/api/dags/night/runs")["runs"]) > 1
    yield Figure("the page's first useful paint", first_paint_ms(page.url), "ms", 300)
    yield Figure("the run's JSON", median_ms(lambda: page.request(route)), "ms", 20)
    yield Figure("the page's assets", asset_bytes(page) / 1000, "kB", 150)
    yield Figure("nightjar status", median_ms(lambda: project.nightjar(*status)), "ms")


def measure(bench):
    project = bench.project("page")
    try:
        build_year(project)
        start = time.perf_counter()
        page = Page(project, ".", command="serve")
        yield Figure("the service's start", (time.perf_counter() - start) * 1000, "ms")
        yield from page_figures(project, page)
        yield from idle_figures(page.process)
    finally:
        project.close()
