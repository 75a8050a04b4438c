import re
import subprocess
import sys
from contextlib import contextmanager

import filelock
import pytest

from airwatch.errors import AirwatchError, StoreError
from airwatch.store import database, schema
from tests.support import readings, sql, store


@contextmanager
def notebook(path):
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.communicate(b"\n")


def test_a_notebook_that_holds_the_file_is_named_and_nothing_is_lost(workspace, monkeypatch):
    monkeypatch.setattr(database, "OUTSIDER_SECONDS", 0.3)
    store(workspace, readings([1]))
    with (
        notebook(workspace.database.path) as holder,
        pytest.raises(StoreError, match=f"locked by PID {holder.pid}. Close"),
    ):
        store(workspace, readings([1, 2]))
    assert store(workspace, readings([1, 2])).added == 1


def test_waiting_for_another_command_has_a_limit(workspace, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.1)
    with (
        filelock.FileLock(f"{workspace.database.path}.lock"),
        pytest.raises(StoreError, match="another airwatch command"),
    ):
        sql(workspace, "SELECT 1")


def test_an_older_format_is_migrated_and_a_newer_one_refused(workspace, monkeypatch, tmp_path):
    store(workspace, readings([1, 2]))
    (tmp_path / "next.sql").write_text("ALTER TABLE store.stations ADD COLUMN owner VARCHAR")
    with monkeypatch.context() as later_release:
        later_release.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, tmp_path / "next.sql"])
        assert sql(workspace, "SELECT station, owner FROM stations") == [("A", None)]
        assert sql(workspace, "SELECT sum(value) FROM readings") == [(3,)]

    before = workspace.database.path.read_bytes()
    for attempt in (lambda: sql(workspace, "SELECT 1"), workspace.prepare):
        with pytest.raises(StoreError, match="Upgrade airwatch"):
            attempt()
    assert workspace.database.path.read_bytes() == before


def test_a_migration_that_fails_leaves_the_old_format(workspace, monkeypatch, tmp_path):
    store(workspace, readings([1, 2]))
    (tmp_path / "next.sql").write_text("DELETE FROM store.measurements; SELECT error('halfway')")
    with monkeypatch.context() as later_release:
        later_release.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, tmp_path / "next.sql"])
        with pytest.raises(Exception, match="halfway"):
            workspace.prepare()
    assert sql(workspace, "SELECT count(*) FROM readings") == [(2,)]


def test_a_file_that_is_no_database_is_left_alone(workspace):
    workspace.database.path.write_text("my notes " * 2000)
    with pytest.raises(StoreError, match="could not be opened"):
        workspace.prepare()
    assert workspace.database.path.read_text().startswith("my notes")


def test_the_zone_can_change_only_while_there_are_no_readings(workspace):
    workspace.database.adopt("Europe/Paris", 20)
    store(workspace, readings([1]))
    with pytest.raises(AirwatchError, match="stored with timezone Europe/Paris"):
        workspace.database.adopt("UTC", 20)


def test_the_views_call_only_functions_that_duckdb_1_4_has(workspace):
    """A view is stored as text, which the client of a notebook or of R must understand."""
    views = sql(workspace, "SELECT string_agg(sql, ' ') FROM duckdb_views() WHERE NOT internal")
    called = set(re.findall(r'(\w+)"?\(', views[0][0]))
    tried = {"arg_max", "lead", "unnest", "list_value", "row", "starts_with", "CAST", "COALESCE"}
    assert called <= tried
