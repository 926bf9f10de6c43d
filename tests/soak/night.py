"""One night, and the operator who starts its engine again whenever that has gone."""

import signal
import time

from support.probes import recorded
from support.project import PATIENCE, wait_until

DONE, FAILED, UNFINISHED = 0, 1, 3
SIGNALLED = (-signal.SIGKILL, -signal.SIGTERM)


class Night:
    def __init__(self, estate, date):
        self.estate = estate
        self.project = estate.project
        self.date = date
        self.engines = []
        self.service = None
        self.is_over = False

    def recorded(self, columns, table, condition):
        """The night's rows in a table of state.db."""
        run = f"(SELECT id FROM run WHERE name = '{self.date}')"
        sql = f"SELECT {columns} FROM {table} WHERE run_id = {run} AND {condition}"
        return recorded(self.project, sql)

    def successes(self):
        return len(self.recorded("1", "attempt", "outcome = 'success'"))

    def start_engine(self, verb="run"):
        self.engines.append(self.project.start(verb, "night.yaml", "--date", self.date))

    def start_service(self):
        """It takes the run over when its engine dies, but would not begin it."""
        if self.service or not self.successes():
            return False
        folder = f"{self.estate.folder}/"  # By which its page's process can be found.
        self.service = self.project.start("serve", "--listen", "127.0.0.1:0", folder)
        self.engines.append(self.service)
        return True

    def until(self, condition):
        """Keeps the night going until the condition holds. False if the night ended first."""

        def is_settled():
            self.tend()
            return self.is_over or condition()

        wait_until(is_settled, f"the night {self.date} to go on")
        return not self.is_over

    def go_on_for(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end)

    def finish(self):
        self.until(lambda: False)

    def tend(self):
        for wire in self.estate.wires.values():
            wire.end_old_stalls()
        for engine in [engine for engine in self.engines if engine.poll() is not None]:
            self.engines.remove(engine)
            self.judge_exit(engine)
        if self.engines == [self.service]:
            self.tend_service()
        if self.engines or self.is_over:
            return
        self.is_over = self.has_succeeded()
        if not self.is_over:
            self.start_engine("retry" if self.failures() else "run")

    def tend_service(self):
        if self.failures():
            self.start_engine("retry")
        elif self.has_succeeded():
            self.service.terminate()
            self.service.wait(PATIENCE)

    def has_succeeded(self):
        sql = f"SELECT 1 FROM run WHERE name = '{self.date}' AND state = 'success'"
        return bool(recorded(self.project, sql))

    def failures(self):
        """Every fault passes, so only the limit on going back may make a task give up."""
        failures = self.recorded("name, error", "task", "state = 'failed'")
        for task, error in failures:
            assert "did not help" in error, f"{task} gave up on {self.date}: {error}"
        return failures

    def judge_exit(self, engine):
        output = engine.output.read_text()
        story = f"exit status {engine.returncode} on {self.date}:\n{output}"
        if engine.returncode == FAILED:
            assert self.failures() or "did not help" in output or "disk" in output, story
        else:
            assert engine.returncode in (DONE, UNFINISHED, *SIGNALLED), story
