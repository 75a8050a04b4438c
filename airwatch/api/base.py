"""What the parts of the API share: the workspace's folder, and its queries."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from airwatch.api.arguments import File, When, utc_period
from airwatch.store import queries, schema
from airwatch.workspace import Workspace as WorkspaceFolder

if TYPE_CHECKING:
    import pandas as pd


def open_folder(root: File | None) -> WorkspaceFolder:
    """Return a workspace's settings and database, which is started if there is none."""
    folder = WorkspaceFolder(root)
    if not folder.database.path.exists():
        folder.prepare()
    return folder


class Base:
    """Keeps only a path. Each call reads the settings afresh, and closes the database after it.

    With `as_rows`, listings come as plain rows, which spares the command line loading pandas.
    """

    def __init__(self, workspace: File | None = None, *, as_rows: bool = False) -> None:
        self._root, self._as_rows = workspace, as_rows

    def _open(self) -> WorkspaceFolder:
        return open_folder(self._root)

    def _table(self, table: queries.Table) -> pd.DataFrame:
        return table if self._as_rows else table.to_frame()

    def _query(
        self, query: str, days: tuple[When | None, When | None] | None = None, **parameters: object
    ) -> pd.DataFrame:
        """Run a query in local time. `days` become its $start and $end."""
        fetch: Callable[..., Any] = queries.fetch_rows if self._as_rows else queries.fetch_frame
        with queries.local(self._open().database) as con:
            if days:
                parameters["start"], parameters["end"] = utc_period(*days, schema.timezone(con))
            return fetch(con, query, **parameters)
