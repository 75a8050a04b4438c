"""A study's report: its findings, charts, tables and methods, on the base template."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from airwatch.report.charts import Figure
from airwatch.report.figures import COLOURS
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


@dataclass(frozen=True, repr=False)
class Study:
    """What a study found. A notebook shows all of it, and `save` writes it as a report.

    Attributes
    ----------
    findings : list of str
        The conclusions, in sentences.
    result : DataFrame
        The main table.
    tables : dict of DataFrame
        Every table, by its heading.
    figures : dict of plotly.graph_objects.Figure
        Every chart, by its description.
    methods : str
        How it was done. `settings` has the choices, and `fingerprint` a digest of the inputs.
    credits : list of str
        Those that the data's sources ask for.
    """

    name: str  # of its files, as in "analyze-trends"
    title: str
    findings: Sequence[str]
    result: pd.DataFrame
    sections: Sequence[Section]
    methods: str
    settings: Mapping[str, object] = field(default_factory=dict)
    fingerprint: str = ""
    heading: Callable[[str], str] = str  # of a column, on the page
    network: str = "airwatch"
    credits: Sequence[str] = ()
    simulated: bool = False
    folder: Path | None = None
    records: pd.DataFrame | None = None  # health records, which are never shown or saved with it

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {each.heading: each.table for each in self.sections if each.table is not None}

    @property
    def figures(self) -> dict[str, Any]:
        from plotly import graph_objects

        style = {"template": "plotly_white", "colorway": COLOURS, "showlegend": False}
        figures = {}
        for section in self.sections:
            for name, figure in section.figures.items():
                title = f"{section.heading}: {name}" if name in figures else name
                layout = style | {"title": escape(title, quote=False)} | figure["layout"]
                figures[title] = graph_objects.Figure(deepcopy(figure["data"]), layout)
        return figures

    def save(self, folder: Path | str | None = None) -> Path:
        """Write the report as HTML, with each table as CSV beside it, and return the page.

        Parameters
        ----------
        folder : path, optional
            By default the workspace's reports/, or for a health study, health-reports/ here.
        """
        usual = "health-reports" if self.name.startswith("health-") else "reports"
        folder = Path(folder or self.folder or usual).expanduser()
        (folder / self.name).mkdir(parents=True, exist_ok=True)
        for old in (folder / self.name).glob("table-*.csv"):
            old.unlink()
        links = {}
        for number, section in enumerate(self.sections, 1):
            if section.table is not None:
                links[number] = f"{self.name}/table-{number}.csv"
                rows = pa.Table.from_pandas(_plain(section.table), preserve_index=False)
                write_table(folder / links[number], rows.to_reader(), credits=())
        page = folder / f"{self.name}.html"
        write_page(
            page,
            "study.html",
            study=self,
            links=links,
            setting={"network": self.network, "simulated": self.simulated},
            rehearsal=False,
            credits=self.credits,
            version=version("airwatch"),
            rows_shown=ROWS_SHOWN,
        )
        return page

    def __repr__(self) -> str:
        return "\n".join(["[Simulated] " * self.simulated + self.title, *self.findings])

    def _repr_html_(self) -> str:
        title, *findings = map(escape, repr(self).splitlines())
        charts = (
            # The first brings Plotly's script with it, so that a notebook works offline.
            figure.to_html(full_html=False, include_plotlyjs=number == 0, default_height=420)
            for number, figure in enumerate(self.figures.values())
        )
        notes = self.methods, *(f"Data: {credit}" for credit in self.credits)
        return "".join(
            [
                f"<h3>{title}</h3><ul><li>{'</li><li>'.join(findings)}</li></ul>",
                self.result.to_html(index=False, max_rows=20),
                *charts,
                *(f"<p>{escape(note)}</p>" for note in notes),
            ]
        )


def fingerprint(*tables: pd.DataFrame) -> str:
    """Return a short digest, by which a reader can tell whether two studies had the same inputs."""
    digest = hashlib.sha256()
    for table in tables:
        digest.update(repr(list(table.columns)).encode())
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()[:16]


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Categories and mixed columns become text, which the writer then guards."""
    mixed = table.select_dtypes(["object", "category", "str"]).columns
    texts = table.astype(dict.fromkeys(mixed, "str"))
    return texts.astype(dict.fromkeys(mixed, pd.ArrowDtype(pa.string()))).rename(columns=str)
