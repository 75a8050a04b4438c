"""The API reference must say what the code does. Run this module to rewrite docs/api.md."""

import inspect
import re
import textwrap

import airwatch
from airwatch.report.study import Study
from tests.conftest import ROOT

REFERENCE = ROOT / "docs/api.md"
HEAD = """# Python API

The [tutorial](python.md) is the place to start. This page is made from the docstrings, which
`help()` shows too. Arguments are named after the [commands'](commands.md) options, with `start` for
`--from` and `end` for `--to`. These mean the same everywhere:

| Argument | Takes |
|---|---|
| `start`, `end` | Local days, as `"2024-12-20"`, a `date` or a `Timestamp`. `end` is included |
| `station`, `parameter` | A name or, except where a call is about one, a list. By default all |

Concentrations are in µg/m³, and times in DataFrames are in the workspace's zone. A mistake that you
can mend raises `airwatch.AirwatchError`. Progress goes to the logger `airwatch`. In the examples,
`city` is a workspace of three simulated stations with hourly readings through 2024, and `pd` is
pandas.

Schedules and Dask clusters need Prefect, and so
[the command line or the flows](running.md).
"""


def markdown(documented):
    """Turn a numpydoc docstring into Markdown."""
    summary, *parts = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(documented))
    blocks = [summary]
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        if heading == "Examples":
            blocks.append(f"```pycon\n{text}\n```")
            continue
        items = []
        for head, about in re.findall(r"(?m)^(\S.*)((?:\n    .*)*)", text):
            names, _, kind = head.partition(" : ")
            lead = "" if heading.endswith("Parameters") or kind else f"{heading} "
            item = f"- {lead}`{names}`" + (f" ({kind})" if kind else "")
            items.append(item + (f": {' '.join(about.split())}" if about else ""))
        blocks.append("\n".join(items))
    return "\n\n".join(blocks)


def entry(name, function):
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    shown = inspect.Signature([p for p in bare if p.name != "self"])
    call = textwrap.fill(f"{name}{shown}", 100, subsequent_indent="    ")
    return f"### {name}\n\n```text\n{call}\n```\n\n{markdown(function)}"


def methods(prefix, group):
    public = (pair for pair in vars(group).items() if not pair[0].startswith("_"))
    return [entry(f"{prefix}.{name}", each) for name, each in public if inspect.isfunction(each)]


def reference():
    blocks = [HEAD.strip(), "## Functions"]
    for name in ("create", "open", "demo", "restore", "aqi", "calibrate_table"):
        blocks.append(entry(f"airwatch.{name}", getattr(airwatch, name)))
    blocks += ["## Workspace", markdown(airwatch.Workspace)]
    for group in airwatch.Workspace.__bases__:
        blocks += [f"## {group.__doc__.rstrip('.')}", *methods("workspace", group)]
    for prefix, group in {
        "workspace.analyze": airwatch.Analyze,
        "workspace.health": airwatch.Health,
        "study": Study,
    }.items():
        blocks += [f"## {group.__name__}", markdown(group), *methods(prefix, group)]
    return "\n\n".join(blocks) + "\n"


def test_the_reference_is_that_of_the_code():
    """Its examples are those of the docstrings, which run as doctests."""
    assert REFERENCE.read_text("utf-8") == reference(), "python -m tests.manual.test_api_reference"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
