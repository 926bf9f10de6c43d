"""The status page's server, a proxy before it, and a past for it to show."""

import http.client
import http.server
import json
import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import date, timedelta
from urllib.parse import urlsplit

from support.project import PATIENCE, wait_until
from support.proxy import in_background

DAY_MS = 86_400_000


class Page:
    """`nightjar web`, or `serve` if the arguments say so, on a free port of loopback."""

    def __init__(self, project, *arguments, command="web"):
        self.process = project.start(command, *arguments, "--listen", "127.0.0.1:0")
        self.url = wait_until(self.announced_url, "the page's address")
        self.port = urlsplit(self.url).port

    def announced_url(self):
        output = self.process.output.read_text()
        assert self.process.poll() is None, output
        found = re.search(r"Status page: (\S+)\n", output)
        return found and found[1]

    def request(self, path, method="GET", **headers):
        """Sends the path exactly as given. The response's `body` has been read."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, headers=named)
            response = connection.getresponse()
            response.body = response.read()
        return response

    def json(self, path):
        response = self.request(path)
        assert response.status == 200, response.body
        return json.loads(response.body)


@contextmanager
def behind_proxy(page, prefix, refuses=lambda path: False):
    """Yields the page's address under a proxy that strips `prefix`, and the paths that lack it."""
    strays = []

    class Forwarder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(prefix):
                strays.append(self.path)
            response = page.request("/" + self.path.removeprefix(prefix))
            self.send_response_only(502 if refuses(self.path) else response.status)
            for header in response.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(response.body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        in_background(proxy.serve_forever)
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}", strays
        finally:
            proxy.shutdown()


def copy_rows(db, table, key, original, changes, days):
    """Copies one run's rows of a table, with `changes` made and every instant `days` earlier."""
    instant = re.compile(r"(?<!busy)_ms$")
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
    shifted = {name: f"{name} - {days * DAY_MS}" for name in columns if instant.search(name)}
    values = ", ".join({**shifted, **changes}.get(name, name) for name in columns)
    return db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} = {original}")


def add_history(home, nights):
    """Repeats the home's first run on each of the `nights` before it, faster than running them."""
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        original, day = db.execute("SELECT id, date FROM run ORDER BY id LIMIT 1").fetchone()
        for days in range(nights, 0, -1):
            night = f"'{date.fromisoformat(day) - timedelta(days)}'"
            heading = {"id": "NULL", "name": night, "date": night}
            copy = copy_rows(db, "run", "id", original, heading, days).lastrowid
            for table in ("task", "attempt", "run_table"):
                copy_rows(db, table, "run_id", original, {"run_id": str(copy)}, days)
