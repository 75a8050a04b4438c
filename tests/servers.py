"""Real SMTP and Prefect servers and a stand-in for Slack, all on loopback."""

import asyncio
import email
import email.policy
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx
from aiosmtpd.controller import Controller


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return result


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self.messages = []
        self.refused = set()
        self.on_recipient = lambda address: None
        self.on_message = lambda message: None  # or a reply that rejects it
        self.delays = {}  # seconds before the answer to an address, or to DATA

    def url(self, to="duty@example.org"):
        return f"mailto://127.0.0.1:{self.port}?from=airwatch@example.org&to={to}"

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.on_recipient(address)
        await asyncio.sleep(self.delays.get(address, 0))
        if address in self.refused:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if rejection := self.on_message(message):
            return rejection
        self.messages.append(message)
        await asyncio.sleep(self.delays.get("DATA", 0))
        return "250 OK"


@contextmanager
def smtp_server(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


@contextmanager
def http_server(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class SlackWebhook(BaseHTTPRequestHandler):
    """It also stands in for the other services that take JSON or a form."""

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        payload = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
        status = self.server.on_post(payload) or self.server.status
        if status == 200:
            self.server.posts.append(payload)
        time.sleep(self.server.delay)
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok" if status == 200 else b"no")

    def log_message(self, *arguments):
        pass


@contextmanager
def slack_server():
    with http_server(SlackWebhook) as server:
        server.posts, server.status, server.delay = [], 200, 0
        server.on_post = lambda payload: None  # or the status of this one
        yield server


@contextmanager
def background(*arguments, log, **options):
    with log.open("w") as file:
        command = [sys.executable, "-m", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            # Prefect's worker can hang when it is stopped just as a flow run ends.
            process.kill()
            process.wait()


def answers(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


@contextmanager
def prefect_server(home):
    """Yield the environment of a client of a real Prefect server, whose schedules do not fire."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    env = os.environ | {"PREFECT_API_URL": url, "PREFECT_HOME": str(home)}
    start = ["server", "start", "--host", "127.0.0.1", "--port", port, "--no-scheduler", "--no-ui"]
    with background("prefect", *start, log=home / "log", env=env):
        wait_for(lambda: answers(url))
        yield env
