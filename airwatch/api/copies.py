"""Copies of a workspace: to keep it, and to read it beside the runs."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from airwatch.api.arguments import File, as_path
from airwatch.api.base import Base
from airwatch.errors import AirwatchError
from airwatch.workspace import Workspace as WorkspaceFolder

if TYPE_CHECKING:
    from airwatch.steps.backup import Restored

SNAPSHOT = "snapshot.duckdb"


class Copies(Base):
    """Backups and snapshots."""

    def backup(self, target: File = ".", *, with_secrets: bool = False) -> Path:
        """Save the database, the settings and your own files in a verified zip, and return it.

        Parameters
        ----------
        target : path
            A .zip file, or a folder to put a dated one in.
        with_secrets : bool
            Include .env.
        """
        from airwatch.steps.backup import back_up

        # Not `_open`, which would start a lost database afresh.
        folder, file = WorkspaceFolder(self._root), as_path(target)
        if file.is_dir():
            now = datetime.now(ZoneInfo(folder.config.timezone))
            file /= f"{folder.root.name}-{now:%Y-%m-%d-%H%M%S}.zip"
        elif file.suffix.lower() != ".zip" or not file.parent.is_dir():
            raise AirwatchError(f"{file} must be a folder that exists, or a .zip file in one.")
        back_up(folder, file, with_secrets)
        return file

    def snapshot(self, file: File | None = None) -> Path:
        """Copy the database for a client that keeps it open, by default to snapshot.duckdb."""
        from airwatch.store.copies import is_a_copy, save_copy

        folder = WorkspaceFolder(self._root)
        file = as_path(file) if file else folder.root / SNAPSHOT
        if file.name.casefold() == folder.database.path.name:
            raise AirwatchError(f"{file.name} is the name of a live database. Choose another.")
        if file.suffix != ".duckdb" or not file.parent.is_dir():
            raise AirwatchError(f"{file} must be a .duckdb file, in a folder that exists.")
        if file.stem.casefold() == "store":  # DuckDB would confuse it with the schema of that name
            raise AirwatchError(
                f"The views cannot be read in a file named {file.name}. Choose another."
            )
        if file.exists() and file.name != SNAPSHOT and not is_a_copy(file):
            raise AirwatchError(
                f"{file} is no earlier snapshot, or is in use. Choose another name."
            )
        save_copy(folder.database, file)
        return file


def restore(file: File, folder: File) -> Restored:
    """Verify a backup, and make a workspace of it in a new or empty folder.

    Returns
    -------
    Restored
        When it was `made`, the waiting alerts that are now `withheld`, and if it `has_secrets`.

    Examples
    --------
    >>> airwatch.restore(city.backup("city.zip"), "again").withheld
    []
    """
    from airwatch.steps import backup

    return backup.restore(as_path(file), as_path(folder))
