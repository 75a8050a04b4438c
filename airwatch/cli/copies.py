"""Commands that copy a workspace: to keep it, and to read it beside the runs."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from airwatch.cli.output import printable
from airwatch.errors import AirwatchError

DEFAULT = "snapshot.duckdb"


def backup(
    context: typer.Context,
    target: Annotated[
        Path, typer.Argument(help="A .zip file, or a folder to put a dated one in.")
    ] = Path(),
    with_secrets: Annotated[bool, typer.Option("--with-secrets", help="Include .env.")] = False,
) -> None:
    """Save the database, the settings and your own files in a verified zip. Runs can go on.

    Example: airwatch -w city backup city.zip
    """
    from airwatch.steps.backup import back_up
    from airwatch.workspace import Workspace

    workspace = Workspace(context.obj)
    if target.is_dir():
        now = datetime.now(UTC).astimezone(ZoneInfo(workspace.config.timezone))
        target /= f"{workspace.root.name}-{now:%Y-%m-%d-%H%M%S}.zip"
    elif target.suffix.lower() != ".zip" or not target.parent.is_dir():
        raise AirwatchError(f"{target} must be a folder that exists, or a .zip file in one.")
    back_up(workspace, target, with_secrets)
    print(target)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Verify a backup, and make a workspace of it. Nothing is overwritten.

    Example: airwatch restore city.zip city
    """
    from airwatch.steps import backup

    restored = backup.restore(file, folder.expanduser())
    print(f"Restored {folder} as it was at {restored.made:%Y-%m-%d %H:%M} UTC")
    if restored.withheld:
        print("  These alerts were waiting then. They may have gone since, so they are withheld:")
    for line in restored.withheld:
        print(f"    {printable(line)}")
    if not restored.has_secrets:
        print(f"  The backup holds no .env. If you use one, copy it to {folder}.")
    print(f"Next: airwatch -w {folder} doctor, then run daily")


def snapshot(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(help="By default, snapshot.duckdb in the workspace.")
    ] = None,
) -> None:
    """Copy the database for a notebook or R, which can keep it open without blocking a run.

    Example: airwatch -w city snapshot
    """
    from airwatch.store.copies import is_a_copy, save_copy
    from airwatch.workspace import Workspace

    workspace = Workspace(context.obj)
    file = file or workspace.root / DEFAULT
    if file.name.casefold() == workspace.database.path.name:
        raise AirwatchError(f"{file.name} is the name of a live database. Choose another.")
    if file.suffix != ".duckdb" or not file.parent.is_dir():
        raise AirwatchError(f"{file} must be a .duckdb file, in a folder that exists.")
    if file.stem.casefold() == "store":  # DuckDB would confuse it with the schema of that name
        raise AirwatchError(
            f"The views cannot be read in a file named {file.name}. Choose another."
        )
    if file.exists() and file.name != DEFAULT and not is_a_copy(file):
        raise AirwatchError(f"{file} is no earlier snapshot, or is in use. Choose another name.")
    save_copy(workspace.database, file)
    print(file)
