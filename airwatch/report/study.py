"""A study's report: its findings, charts, tables and methods, on the base template."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyarrow as pa

from airwatch.report.charts import Figure
from airwatch.report.pages import write_page
from airwatch.report.tables import write_table

ROWS_SHOWN = 200  # on the page; the CSV has them all


@dataclass(frozen=True)
class Section:
    """`figures` are keyed by a description. The table's index is not shown."""

    heading: str
    text: str = ""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Study:
    """`name` names its files, as in "analyze-trends". `result` is the table that is printed."""

    name: str
    title: str
    findings: Sequence[str]
    result: pd.DataFrame
    sections: Sequence[Section]
    methods: str
    settings: Mapping[str, object] = field(default_factory=dict)
    fingerprint: str = ""
    heading: Callable[[str], str] = str  # of a column, on the page


def fingerprint(*tables: pd.DataFrame) -> str:
    """Return a short digest, by which a reader can tell whether two studies had the same inputs."""
    digest = hashlib.sha256()
    for table in tables:
        digest.update(repr(list(table.columns)).encode())
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()[:16]


def write_study(
    study: Study,
    folder: Path,
    network: str = "",
    credits: Sequence[str] = (),
    simulated: bool = False,
) -> Path:
    """Write `NAME.html`, and each section's table as CSV in `NAME/`. Return the page."""
    tables = folder / study.name
    tables.mkdir(parents=True, exist_ok=True)
    for old in tables.glob("table-*.csv"):
        old.unlink()
    links = {}
    for number, section in enumerate(study.sections, 1):
        if section.table is not None:
            links[number] = f"{study.name}/table-{number}.csv"
            rows = pa.Table.from_pandas(_plain(section.table), preserve_index=False)
            write_table(folder / links[number], rows.to_reader(), credits=())
    page = folder / f"{study.name}.html"
    write_page(
        page,
        "study.html",
        study=study,
        links=links,
        setting={"network": network or "airwatch", "simulated": simulated},
        rehearsal=False,
        credits=credits,
        version=version("airwatch"),
        rows_shown=ROWS_SHOWN,
    )
    return page


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Categories and mixed columns become text, which the writer then guards."""
    mixed = table.select_dtypes(["object", "category", "str"]).columns
    texts = table.astype(dict.fromkeys(mixed, "str"))
    return texts.astype(dict.fromkeys(mixed, pd.ArrowDtype(pa.string()))).rename(columns=str)
