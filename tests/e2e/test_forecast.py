import json
import random
import subprocess
import time
from datetime import datetime, timedelta, timezone

import pytest

from support.nights import Nights
from support.probes import DATE, await_task, began, drop, held, recorded, table_dag
from support.project import ROOT, wait_until

FEED = {"mode": "merge", "key": ["id"]}


def noisy_rows(count):
    noise = random.Random(1)
    return [f"{i},{noise.randbytes(50).hex()}" for i in range(count)]


def await_forecast(project, task, date=DATE, after_ms=0):
    """Returns the status, once the task is forecast to finish later than `after_ms`."""

    def forecast():
        status = project.status(date)
        return status and (status["task"][task]["forecast_finish_ms"] or 0) > after_ms and status

    return wait_until(forecast, f"a forecast for {task}")


def test_a_slow_link_puts_the_night_at_risk_long_before_its_deadline(project):
    now = datetime.now(timezone.utc)
    deadline = now + timedelta(hours=2)
    date = deadline.date().isoformat()
    noise = random.Random(1)
    project.write("drops/a.csv", "x\n" + "\n".join(noise.randbytes(50).hex() for _ in range(4000)))
    project.write_dag(
        {
            "deadline": deadline.strftime("%H:%M") if deadline.hour else "01:00",
            "links": {"wan": {"rate": "10B/s"}},
            "connections": {
                "drops": {"url": "file:drops"},
                "landing": {"url": "file:landing", "link": "wan"},
                "warehouse": {"url": "sqlite:warehouse.db"},
            },
            "tables": {
                "a": {
                    "extract": {"from": "drops", "file": "a.csv"},
                    "transfer": {"to": "landing"},
                    "publish": {"to": "warehouse"},
                }
            },
        }
    )
    project.start("run", "night.yaml", "--date", date)

    def at_risk():
        status = project.status(date)
        return status if status and status["verdict"] == "at_risk" else None

    status = wait_until(at_risk, "the night to be at risk")
    sending_s = 2 * status["table"]["a"]["part_bytes"] / 10  # There, and back to be staged.

    assert 0.95 < (status["forecast_ms"] / 1000 - now.timestamp()) / sending_s < 1.05
    assert status["task"]["a.publish"]["forecast_finish_ms"] == status["forecast_ms"]
    assert "forecast" in project.nightjar("status", "night.yaml", "--date", date).stdout


@pytest.mark.parametrize(
    "warehouse, linked",
    [
        ("sqlite", "landing"),
        pytest.param("postgres", "landing", marks=pytest.mark.slow),
        pytest.param("postgres", "warehouse", marks=pytest.mark.slow),
    ],
)
def test_a_first_night_ends_when_it_was_forecast_to(request, project, warehouse, linked):
    """A busy machine may delay the real end, so time not spent sending is allowed for."""
    rate = 80_000
    nights = Nights(project, request.getfixturevalue(f"{warehouse}_warehouse"))
    nights.warehouse.connections["landing"] = {"url": "file:landing"}
    nights.warehouse.connections[linked]["link"] = "wan"
    nights.define(top={"links": {"wan": {"rate": f"{rate}B/s"}}}, a={})
    drop(project, "a", *noisy_rows(4000))
    engine = project.start("run", "night.yaml", "--date", DATE)
    stage_progress = project.home / f"runs/night/{DATE}/a.stage.1/progress.json"
    forecasts = set()
    staged = set()

    def watch():
        forecasts.update(recorded(project, """
            SELECT forecast_ms FROM run JOIN task ON run_id = run.id
            WHERE task.name = 'a.stage' AND forecast_start_ms
              AND (SELECT forecast_start_ms IS NULL FROM task WHERE name = 'a.extract')"""))
        if stage_progress.exists():
            progress = json.loads(stage_progress.read_text())
            staged.add(progress["bytes"] / progress["total_bytes"] if progress["bytes"] else 0)
        return engine.poll() is not None

    wait_until(watch, "the night to end")

    assert engine.returncode == 0
    status = project.status()
    [(sent,)] = recorded(project, "SELECT sum(link_bytes) FROM attempt")
    sending_ms = sent / rate * 1000
    other_ms = status["finished_ms"] - status["started_ms"] - sending_ms
    assert forecasts
    for (forecast_ms,) in forecasts:
        assert abs(forecast_ms - status["finished_ms"]) < abs(other_ms) + sending_ms / 5
    assert any(0 < share < 1 for share in staged) and max(staged) == 1


@pytest.mark.unsanitized
def test_a_transfer_that_outlasts_its_forecast_is_at_risk_before_it_is_late(project):
    """The two crossings take an hour of the 90 minutes. Then 40 pass with nothing sent."""
    def after(minutes):
        project.env.update(LD_PRELOAD=str(clock), NIGHTJAR_TEST_CLOCK_SHIFT=str(minutes * 60))

    clock = project.folder / "shifted_clock.so"
    source = ROOT / "tests" / "model" / "shifted_clock.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", clock], check=True)
    now = datetime.now(timezone.utc)
    date, due = now.date().isoformat(), now + timedelta(minutes=90)
    dag = table_dag({"a": {"transfer": {"to": "landing"}}}, links={"wan": {"rate": "130B/s"}},
                    schedule=f"{now.minute} {now.hour} * * *", deadline=f"{due:%H:%M}")
    dag["connections"]["landing"] = {"url": "file:landing", "link": "wan"}
    project.write_dag(dag)
    drop(project, "a", *noisy_rows(4000), date=date)
    engine = project.start("run", "night.yaml", "--date", date)

    status = await_forecast(project, "a.publish", date, (now.timestamp() + 50 * 60) * 1000)
    assert status["verdict"] == "on_track"

    engine.kill()
    engine.wait()
    after(40)
    project.start("run", "night.yaml", "--date", date)
    status = await_forecast(project, "a.publish", date, status["deadline_ms"])
    assert status["verdict"] == "at_risk"

    after(91)
    assert project.status(date)["verdict"] == "late"


def test_a_source_that_is_read_over_a_link_is_forecast_by_its_size(project):
    dag = table_dag({"a": {}}, links={"wan": {"rate": "100B/s"}})
    dag["connections"]["drops"]["link"] = "wan"
    project.write_dag(dag)
    drop(project, "a", *noisy_rows(10_000))
    reading_ms = (project.folder / f"drops/a_{DATE}.csv").stat().st_size / 100 * 1000
    project.start("run", "night.yaml", "--date", DATE)

    status = await_forecast(project, "a.extract", after_ms=time.time() * 1000 + reading_ms / 2)

    assert status["forecast_ms"] - status["started_ms"] == pytest.approx(reading_ms, rel=0.05)


def test_a_silent_command_that_outlasts_its_usual_time_keeps_the_forecast_ahead(project):
    project.write_dag({"tasks": {"quiet": {"run": held("quiet")}}})
    project.start("run", "night.yaml", "--date", DATE)
    began(project, "quiet")

    task = await_forecast(project, "quiet", after_ms=time.time() * 1000 + 2000)["task"]["quiet"]

    made_ms = task["forecast_start_ms"]
    assert task["forecast_finish_ms"] - made_ms == pytest.approx(
        (made_ms - task["started_ms"]) / 5, abs=2
    )


def test_a_back_off_and_an_awaited_file_move_the_forecast(project):
    flaky = {"run": "false", "retries": 1, "retry_delay": "1h"}
    awaited = {"extract": {"ready": {"marker": ".done"}}}
    project.write_dag(table_dag({"a": awaited}, tasks={"flaky": flaky}))
    drop(project, "a", "1,x")
    project.start("run", "night.yaml", "--date", DATE)

    status = await_forecast(project, "flaky", after_ms=time.time() * 1000 + 3_600_000)

    assert status["task"]["flaky"]["forecast_start_ms"] == status["task"]["flaky"]["not_before_ms"]
    assert status["task"]["a.publish"]["forecast_finish_ms"] > status["task"]["flaky"]["started_ms"]


def test_a_feed_that_waits_for_a_failed_night_has_no_forecast(project):
    tasks = {"other": {"run": f"[ $NIGHTJAR_DATE != {DATE} ] || {{ {held('other')}; }}"},
             "report": {"run": "true", "after": ["feed"]}}
    project.write_dag(table_dag({"feed": FEED}, tasks=tasks))
    project.run("2026-03-01", expect=1)
    project.start("run", "night.yaml", "--date", DATE)

    status = await_forecast(project, "other")

    assert status["task"]["feed.extract"]["state"] == "waiting"
    forecast = {task["id"] for task in status["tasks"]
                if task["forecast_start_ms"] or task["forecast_finish_ms"]}
    assert forecast == {"other"}
    assert recorded(project, f"""SELECT task.name FROM run JOIN task ON run_id = run.id
                                 WHERE forecast_ms = forecast_finish_ms
                                   AND run.name = '{DATE}'""") == [("other",)]


def serve_two_nights(project, dag):
    """Returns their dates. The night before them is run first, so that both count as missed."""
    opened = datetime.now(timezone.utc) - timedelta(hours=2)
    first, *nights = ((opened - timedelta(days=ago)).date().isoformat() for ago in (2, 1, 0))
    project.write_dag({**dag, "schedule": f"{opened.minute} {opened.hour} * * *", "catchup": "all"})
    drop(project, "feed", "1,x", date=first)
    project.run(first)
    for night in nights:
        drop(project, "feed", *noisy_rows(4000), f"9999,{night}", date=night)
    project.start("serve", ".", "--listen", "127.0.0.1:0")
    return nights


@pytest.mark.parametrize("overlap", ["wait", "allow"])
def test_a_night_that_waits_for_the_one_before_is_forecast_to_follow_it(project, overlap):
    dag = table_dag({"feed": {**FEED, "transfer": {"to": "landing"}}}, overlap=overlap,
                    links={"wan": {"rate": "1kB/s"}})
    dag["connections"]["landing"] = {"url": "file:landing", "link": "wan"}
    earlier, later = serve_two_nights(project, dag)
    await_task(project, "feed.transfer", "running", earlier)
    await_forecast(project, "feed.extract", later, after_ms=time.time() * 1000 + 60_000)

    (earlier_end_ms,), (later_start_ms,) = recorded(project, f"""
        SELECT iif(run.name = '{earlier}', forecast_ms, forecast_start_ms)
        FROM run JOIN task ON run_id = run.id
        WHERE task.name = 'feed.extract' AND run.name >= '{earlier}' ORDER BY run.name""")
    assert later_start_ms == earlier_end_ms
