import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from tests import servers

# Tests run side by side, and their matrices are too small to gain from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not ours to ship."""
    folder = Path(os.environ.get("AIRWATCH_TEST_DATA", ROOT.parent / "shared")).resolve()
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"No real data in {folder}. Set AIRWATCH_TEST_DATA to the folder that holds data/.")
    return folder


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep tests away from the developer's own Prefect server and workspace."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PREFECT_API_URL", "PREFECT_PROFILE", "AIRWATCH_WORKSPACE"):
            patch.delenv(name, raising=False)
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        yield


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, request):
    if request.node.get_closest_marker("live"):
        return
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host not in (None, "127.0.0.1", "localhost", "::1"):
            raise socket.gaierror(f"tests stay on loopback, and {host} is not")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def workspace(tmp_path):
    """An empty workspace in UTC, with the US index."""
    from airwatch.new_workspace import create

    return create(tmp_path / "city", "UTC")[0]


@pytest.fixture
def mailbox():
    with servers.smtp_server() as server:
        yield server


@pytest.fixture
def slack():
    with servers.slack_server() as server:
        yield server


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    with servers.prefect_server(tmp_path_factory.mktemp("server")) as env:
        yield env


@pytest.fixture
def prefect_client(prefect_server):
    """Let flows run in this process, on the tests' server, whose address is yielded."""
    from prefect.logging.handlers import APILogHandler
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: prefect_server["PREFECT_API_URL"]}):
        yield prefect_server["PREFECT_API_URL"]
        APILogHandler().flush()
