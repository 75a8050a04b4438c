import pytest

from airwatch.new_workspace import Search, create
from airwatch.sources.services import http
from tests.servers import http_server
from tests.sources.services import fakes
from tests.support import configure


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF_SECONDS", 0.01)
    waits = []
    monkeypatch.setattr(http, "sleep", waits.append)
    for name in ("OPENAQ_API_KEY", "PURPLEAIR_API_KEY"):
        monkeypatch.setenv(name, fakes.KEY)
    with http_server(fakes.Handler) as running:
        running.asked, running.faults, running.reset = [], [], 0
        running.waits = waits
        yield running


@pytest.fixture
def following(server, tmp_path):
    """Return a workspace that follows a service's stand-in, as `airwatch init` sets it up."""

    def follow(name, settings="", zone="Europe/London"):
        server.service = fakes.SERVICES[name]
        search = Search([name], fakes.NEAR, 25, server.url)
        workspace, _ = create(tmp_path / "city", zone, search=search)
        return configure(workspace, settings)

    return follow
