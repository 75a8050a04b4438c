"""Commands that copy a workspace: to keep it, and to read it beside the runs."""

from pathlib import Path
from typing import Annotated

import typer

from airwatch.cli.app import open_workspace
from airwatch.cli.output import printable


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
    print(open_workspace(context).backup(target, with_secrets=with_secrets))


def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Verify a backup, and make a workspace of it. Nothing is overwritten.

    Example: airwatch restore city.zip city
    """
    from airwatch.api import copies

    restored = copies.restore(file, folder)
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
    print(open_workspace(context).snapshot(file))
