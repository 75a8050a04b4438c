"""The application, and the options that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from airwatch.workspace import Workspace

# Typer's own tracebacks would print local variables, secrets among them.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

Format = Literal["table", "csv", "json"]
Output = Annotated[Format, typer.Option("--output", "-o", help="How to print the result.")]
From = Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first local day.")]
To = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last local day.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"airwatch {version('airwatch')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace",
            "-w",
            metavar="DIR",
            help="The workspace. By default AIRWATCH_WORKSPACE, or else the current folder.",
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Watch an air-monitoring network: validate, forecast, find trouble, and alert once.

    New here? Try: airwatch demo
    """
    context.obj = workspace


def open_workspace(context: typer.Context) -> "Workspace":
    from airwatch.workspace import Workspace

    workspace = Workspace(context.obj)
    if not workspace.database.path.exists():
        workspace.prepare()
    return workspace
