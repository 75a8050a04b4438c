"""The references must say what the code does. Run this module to rewrite docs/commands.md."""

import re

import pytest
from pydantic import BaseModel
from typer.main import get_command

from airwatch import config
from airwatch.cli import app
from airwatch.sources.files.layout import Layout
from tests.conftest import ROOT
from tests.support import sql

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs/commands.md"
HEAD = """# Commands

`airwatch COMMAND --help` explains each option and gives an example. `-w DIR`, before the command,
chooses the [workspace](configuration.md). Dates are local, and `--to` is included. `--output` is
`table`, `csv` or `json`. Results go to standard output, and progress and errors to standard error.

The exit status is 0 for success, 1 for an error, 2 for a mistyped command, and 3 for a
[degraded run](running.md#ad-hoc).

| `airwatch` | Does | Options |
|---|---|---|
"""


def commands(group=None, path=()):
    """Yield the name and the definition of everything that can be run."""
    for name, each in (group or get_command(app)).commands.items():
        if not hasattr(each, "commands") or each.invoke_without_command:
            yield " ".join([*path, name]), each
        if hasattr(each, "commands"):
            yield from commands(each, (*path, name))


def options(command):
    return [each for each in command.params if each.param_type_name == "option"]


def argument(each):
    name = (each.metavar or each.name).upper().strip("[].") + "..." * (each.nargs == -1)
    return name if each.required else f"[{name}]"


def reference():
    rows = []
    for name, command in commands():
        usage = [name, *(argument(each) for each in command.params if each not in options(command))]
        usage += [f"{each.opts[0]} …" for each in options(command) if each.required]
        does = " ".join(command.help.partition("\n\n")[0].split())
        optional = [
            (each.secondary_opts or each.opts)[0] for each in options(command) if not each.required
        ]
        rows.append(f"| `{' '.join(usage)}` | {does} | {' '.join(f'`{o}`' for o in optional)} |\n")
    return HEAD + "".join(rows)


def test_the_command_reference_is_that_of_the_commands():
    assert REFERENCE.read_text("utf-8") == reference(), "python -m tests.manual.test_reference"


def test_every_setting_and_view_is_in_the_manual(workspace):
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    known = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    sections = [
        v for v in vars(config).values() if isinstance(v, type) and issubclass(v, BaseModel)
    ]
    keys = {key for section in (*sections, Layout) for key in section.model_fields}
    views = sql(
        workspace,
        "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal",
    )
    assert keys.union(name for (name,) in views) - known == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
