"""The caps on logs, rejected rows and fields, and what happens when a disk fills all the same."""

import json
import signal
import subprocess

import pytest

from support.probes import DATE, began, drop, held, is_alive, table_dag
from support.project import NIGHTJAR, NIGHTJAR_TASK, PATIENCE, wait_until

MIB = 1 << 20
FLOOD = "echo first; yes 0123456789abcdef | head -c 40000000; echo; echo last"


def assert_is_capped(log):
    assert 8 * MIB < len(log) <= 16 * MIB
    assert "first\n" in log[:1000] and "\nlast\n" in log[-1000:]
    assert log.count("middle of this log was removed") == 1


def test_a_command_s_log_keeps_its_start_and_its_end(project):
    project.write_dag({"tasks": {"loud": {"run": FLOOD + "; exit 3", "retries": 0}}})
    project.run(expect=1)
    assert_is_capped(project.nightjar("logs", "night.yaml", "loud", "--date", DATE).stdout)
    assert project.status()["task"]["loud"]["error"].endswith("status 3: last")


def test_the_process_that_runs_a_command_on_another_host_caps_its_log(project):
    log = project.folder / "log"
    with log.open("ab") as output:
        command = [NIGHTJAR_TASK, "--mask", "", "/bin/sh", "-c", FLOOD + "; kill $$"]
        done = subprocess.run(command, stderr=output, env=project.env, timeout=PATIENCE)
    assert done.returncode == -signal.SIGTERM
    assert_is_capped(log.read_text())


def test_a_filter_s_log_is_capped(project):
    project.write_dag(table_dag({"t": {"extract": {"filter": f"({FLOOD}) >&2; cat"}}}))
    drop(project, "t", "1,a")
    project.run()
    log = project.nightjar("logs", "night.yaml", "t.extract", "--date", DATE).stdout
    assert len(log) <= 16 * MIB and "first\n" in log[:1000] and "read 1 row" in log[-1000:]


def test_a_command_that_prints_is_not_broken_by_its_engine_s_death(project):
    script = f"{held('a')}; /bin/echo printed; echo $? > status.new; mv status.new status"
    project.write_dag({"tasks": {"a": {"run": script}}})
    engine = project.start("run", "night.yaml", "--date", DATE)
    began(project, "a")
    engine.kill()
    engine.wait()
    project.write("a.go", "")
    wait_until(lambda: (project.folder / "status").exists())
    assert (project.folder / "status").read_text() == "0\n"


def test_a_daemon_that_prints_goes_on_after_its_engine_has_ended(project):
    daemon = f"setsid sh -c '{held('a')}; seq 100000 && touch printed' &"
    project.write_dag({"tasks": {"a": {"run": f"{daemon} until [ -e a.began ]; do :; done"}}})
    project.run()
    project.write("a.go", "")
    wait_until(lambda: (project.folder / "printed").exists())


def test_a_command_that_keeps_only_its_output_is_stopped_before_it_runs_again(project):
    project.write_dag({"tasks": {"a": {"run": f"exec bash -c 'exec 99>&-; {held('a')}'"}}})
    engine = project.start("run", "night.yaml", "--date", DATE)
    first = began(project, "a")
    engine.kill()
    engine.wait()
    engine = project.start("run", "night.yaml", "--date", DATE)
    began(project, "a", times=2)
    assert not is_alive(first)
    project.write("a.go", "")
    assert engine.wait(PATIENCE) == 0
    assert not list(project.home.rglob("*.pipe"))


FILL = "cat /dev/zero > home/filler"
RUN = ["run", "night.yaml", "--date", DATE]


def fail_on_a_small_disk(project, size, arguments, before="true"):
    """The home and the temporary folder are on it, in a mount namespace of the command's own."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    project.home.mkdir()
    script = f'mount -t tmpfs -o size={size} none home && {{ {before}; exec "$@"; }}'
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", NIGHTJAR, *arguments],
        cwd=project.folder,
        env={**project.env, "TMPDIR": str(project.home)},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 1, done.stdout + done.stderr


def test_an_alert_leaves_a_disk_that_has_filled(project, webhook):
    tasks = {"fill": {"run": FILL + "; true"}}
    alerts = [{"to": webhook.url}]
    project.write_dag(table_dag({"t": {"after": ["fill"]}}, tasks=tasks, alerts=alerts))
    drop(project, "t", "1,a")
    fail_on_a_small_disk(project, "12m", RUN)
    assert [alert["tables"] for alert in webhook.alerts] == [["t"]]
    assert "the disk is full" in webhook.alerts[0]["text"]


@pytest.mark.parametrize(
    "arguments, before",
    [(RUN, FILL), (RUN, "true"), (["serve", ".", "--listen", "127.0.0.1:0"], "true")],
    ids=["opening", "running", "serving"],
)
def test_an_engine_that_cannot_write_its_state_sends_an_alert(project, webhook, arguments, before):
    """The disk is smaller than the engine's reserve."""
    tasks = {"fill": {"run": FILL + "; true"}, "next": {"run": "true", "after": ["fill"]}}
    top = {"schedule": "0 0 * * *", "catchup": "latest", "alerts": [{"to": webhook.url}]}
    project.write_dag({"tasks": tasks, **top})
    fail_on_a_small_disk(project, "4m", arguments, before)
    assert webhook.events() == ["failed"]
    assert "the engine has stopped" in webhook.alerts[0]["title"]
    assert "disk is full" in webhook.alerts[0]["text"]


@pytest.mark.parametrize("width, count, kept", [(1, 30000, 10000), (50000, 200, 84)])
def test_rejects_beyond_the_cap_are_counted(project, width, count, kept):
    project.write_dag(table_dag({"t": {"extract": {"max_rejected": "100%"}}}))
    drop(project, "t", "1,a", *["x," + "a" * width] * count)
    project.run()
    assert project.query("SELECT rejected_rows, staged_rows FROM load_audit") == [(count, 1)]
    assert next(project.home.rglob("rejects.jsonl")).stat().st_size < 4.1 * MIB
    done = project.nightjar("rejects", "night.yaml", "t", "--date", DATE, "--json")
    places = [json.loads(line)["place"] for line in done.stdout.splitlines()]
    assert places == [f"t_{DATE}.csv:{line}" for line in range(3, 3 + kept)]
    assert "Only the first" in done.stderr


def test_an_event_has_at_most_10000_fields(project):
    feed = {"mode": "changes", "key": ["id"], "changes": {"op": "op", "order_by": ["at"]}}
    project.write_dag(table_dag({"t": {**feed, "extract": {"format": "jsonl"}}}))
    row = {f"c{number}": 1 for number in range(200000)}
    project.write(f"drops/t_{DATE}.csv", json.dumps({"op": "c", "at": 1, "after": row}) + "\n")
    project.run(expect=1)
    error = project.status()["task"]["t.extract"]["error"]
    assert "csv:1: the event has 200,000 fields, and the limit is 10,000" in error
