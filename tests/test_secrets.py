"""A secret in every source and destination, through every failure, must show nowhere."""

import logging
import re
import zipfile
from base64 import b64decode
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from typer.testing import CliRunner

from airwatch.cli import app
from airwatch.cli.runs import load_flow
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery
from airwatch.sources.services import http
from airwatch.sources.services.conceal import concealed
from tests.servers import free_port, http_server
from tests.sources.services import fakes
from tests.steps.test_alerts import store_days
from tests.support import configure, destination, sql, wall_clock

SECRET = "Zq7" * 12  # so that a piece of it is found too
PIECE = re.compile(rb"Zq7Zq7", re.IGNORECASE)
TABLE = "station,time,parameter,value,unit\nA,2025-01-01T00:00,no2,1,ug/m3\n"
# What a server says, given the request that it was sent.
FAILURES = {
    "refused": (401, "{}"),
    "down": (500, "{}"),
    "absent": (404, "{}"),
    "moved": (302, "{}"),
    "page": (200, "No access for {}"),
    "json": (200, '{{"data": [{{"error": "{}"}}]}}'),
    "row": (200, TABLE + "A,{0},no2,2,ug/m3\nA,2025-01-01T02:00,no2,{0},ug/m3\n" + TABLE),
}


class Echo(BaseHTTPRequestHandler):
    """Serves /SERVICE/ as that service's stand-in, and repeats the request in each failure."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode()
        request = f"{login} {self.headers.get('X-API-Key', '')} {self.path}".strip()
        self.server.heard.append(request)
        status, body = FAILURES[urlsplit(self.path).path.split("/")[1]]
        body = body.format(request).encode()
        self.send_response(status, request)
        self.send_header("Location", self.path)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


def source(name, kind, **settings):
    lines = (f'{key} = "{value}"' for key, value in settings.items())
    return "\n".join(["[[sources]]", f'name = "{name}"', f'type = "{kind}"', *lines])


def planted(host, mailbox):
    """Return the settings, in which ${S} is the secret."""
    closed = f"127.0.0.1:{free_port()}"
    roots = {failure: f"http://me:${{S}}@{host}/{failure}" for failure in FAILURES}
    roots |= {"closed": f"http://me:${{S}}@{closed}", "mistyped": "http://[${S}:${S}"}
    parts = [f'[alerts]\nheartbeat_url = "{roots["down"]}/${{S}}"']
    for failure, root in roots.items():
        parts.append(source(failure, "url", url=f"{root}/${{S}}.csv?key=${{S}}"))
        for kind in fakes.SERVICES:
            entry = source(f"{kind} {failure}", kind, base_url=root, key="${S}", country="GB")
            parts.append(f"{entry}\nnear = [{fakes.NEAR}]\nfirst_days = 1")
    urls = {
        "mail": f"mailto://me:${{S}}@127.0.0.1:{mailbox.port}?from=a@example.org&to=b@example.org",
        "no mail server": f"mailtos://me:${{S}}@{closed}?from=a@example.org&to=b@example.org",
        "no address": f"mailto://me:${{S}}@{closed}?from=a@example.org&to=${{S}}.org",
        "webhook": f"json://me:${{S}}@{host}/down/${{S}}",
        "mistyped": "slak://T111/B222/${S}",
        "no port": "json://127.0.0.1:${S}/${S}",
        "no host": "json://[${S}",
    }
    parts += [destination(name, url) for name, url in urls.items()]
    parts.append(destination("chat", "slack://T111/B222/${S}", slack_host=f"http://{host}/down"))
    return "\n".join(parts)


def test_no_secret_shows_anywhere(
    workspace, mailbox, prefect_server, prefect_client, monkeypatch, caplog, tmp_path
):
    from prefect.logging.handlers import APILogHandler

    monkeypatch.setattr(http, "ATTEMPTS", 1)
    monkeypatch.setattr(http, "sleep", lambda seconds: None)
    load_flow("hourly")  # importing Prefect sets up logging afresh
    monkeypatch.setattr(logging.root, "handlers", [caplog.handler])
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(logging.getLogger("airwatch"), "handlers", [caplog.handler])
    store_days(workspace, [10, 90])
    (tmp_path / "stations.csv").write_text(f"station,lat,lon\nA,{fakes.NEAR}")
    (workspace.root / ".env").write_text(f"S={SECRET}\n")
    backup = tmp_path / "city.zip"

    def run(*words):
        done = CliRunner().invoke(app, ["-w", str(workspace.root), *map(str, words)])
        return done.exit_code, f"{done.output} {done.exception!r}"

    with http_server(Echo) as server, wall_clock(fakes.NOW.replace(day=3)):
        server.heard = []
        workspace = configure(workspace, planted(server.url.removeprefix("http://"), mailbox))
        commands = [
            *(["stations", "import", tmp_path / "stations.csv"], ["run", "hourly"]),
            *(["doctor"], ["alerts", "test"], ["status"], ["backup", backup]),
        ]
        statuses, printed = zip(*(run(*words) for words in commands), strict=True)
    APILogHandler().flush()

    assert logging.root.level == logging.DEBUG
    assert statuses == (0, 3, 1, 1, 0, 0), printed
    [(problems,)] = sql(workspace, "SELECT problems FROM runs")
    for each in workspace.config.destinations:
        assert any(problem.startswith(f"Destination {each.name}:") for problem in problems)
    for kind in (*fakes.SERVICES, "down", "Heartbeat"):
        assert any(re.match(rf"(Source )?{kind}", problem) for problem in problems)
    assert sum(SECRET in request for request in server.heard) >= len(FAILURES) * len(fakes.SERVICES)

    found = {"output": str(printed).encode(), "log": caplog.text.encode()}
    for (table,) in sql(workspace, "SELECT table_name FROM duckdb_tables()"):
        found[table] = str(sql(workspace, f"FROM store.{table}")).encode()
    with zipfile.ZipFile(backup) as archive:
        found |= {f"backup of {name}": archive.read(name) for name in archive.namelist()}
    records = Path(prefect_server["PREFECT_HOME"])
    # SQLite moves rows from its log to its file, so the log is read first.
    for path in (*workspace.root.rglob("*"), *sorted(records.rglob("*"), reverse=True)):
        if path.is_file() and path.name != ".env":
            found[str(path)] = path.read_bytes()
    # The places that were searched do hold the run's problems.
    for place in ("output", "log", "runs", "outbox", "index.html", "prefect.db"):
        assert any(
            b"HTTP 401" in content
            for name, content in found.items()
            if name.endswith((place, f"{place}-wal"))
        )
    leaks = [
        f"{name}: {content[max(0, leak.start() - 150) : leak.end()]}"
        for name, content in found.items()
        if (leak := PIECE.search(content))
    ]
    assert not leaks, "\n".join(leaks)


def test_an_unread_row_keeps_its_station_and_date_but_no_key():
    shown = "https://ann:plainpassword@example.org/a7c9e1f3b5/${KEY}"
    shown += "?site=Marylebone&from=2025-03-01&token=opensesame"
    row = "Marylebone,2025-03-05T04:00,4O.1,plainpassword,a7c9e1f3b5,fromtheenvironment,opensesame"
    batch = Batch("file", pd.DataFrame(), quarantine=pd.DataFrame({"row": [row], "reason": ""}))
    sent = shown.replace("${KEY}", "fromtheenvironment")
    [read] = concealed(Delivery("file", lambda: [batch], "", ""), sent, shown).read()
    assert read.quarantine["row"][0] == "Marylebone,2025-03-05T04:00,4O.1,***,***,***,***"
