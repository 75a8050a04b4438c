"""Building the static site."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from airwatch.report import review
from airwatch.report.pages import install_assets, render
from airwatch.report.snapshot import Snapshot
from airwatch.report.stations import station_pages
from airwatch.report.today import stations_now, today_page

PAGES = {
    "index": "Today",
    "skill": "Forecast skill",
    "quality": "Data quality",
    "patterns": "Patterns",
    "events": "Events",
}


def build_site(site: Snapshot, folder: Path) -> None:
    """Write every page to one side, then move each into place, the start page last.

    A build that fails or is killed leaves the old site, and no reader sees half a page.
    """
    stations = stations_now(site)
    contents = {
        "skill": review.skill_page(site),
        "patterns": review.patterns_page(site),
        "events": review.timeline_page(site),
        **({"quality": review.quality_page(site)} if site.operators else {}),
        "index": today_page(site, stations),
    }
    studies = (
        []
        if not site.operators
        else sorted([*folder.glob("analyze-*.html"), *folder.glob("compliance*.html")])
    )
    shared: dict[str, Any] = {
        "site": site,
        "setting": site.setting,
        "rehearsal": site.rehearsal,
        "credits": site.credits,
        "operators": site.operators,
        "navigation": {f"{name}.html": title for name, title in PAGES.items() if name in contents},
        "studies": [page.name for page in studies],
        "links": {station.id: f"{station.page}.html" for station in stations},
    }
    (folder / "stations").mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".building-*"):  # by a build that was killed
        shutil.rmtree(left, ignore_errors=True)
    for left in folder.glob("assets/.*"):
        left.unlink(missing_ok=True)
    with TemporaryDirectory(prefix=".building-", dir=folder) as draft:
        names: list[str] = []

        def write(name: str, content: bytes) -> None:
            Path(draft, str(len(names))).write_bytes(content)
            names.append(name)

        for station, content, table in station_pages(site, stations):
            write(f"{station.page}.csv", table)
            write(f"{station.page}.html", render("station.html", **shared, **content, root="../"))
        for name, content in contents.items():
            template = "today.html" if name == "index" else f"{name}.html"
            write(f"{name}.html", render(template, **shared, **content, here=f"{name}.html"))

        install_assets(folder)
        for number, name in enumerate(names):
            Path(draft, str(number)).replace(folder / name)
    for old in {*(folder / "stations").iterdir()} - {folder / name for name in names}:
        old.unlink(missing_ok=True)
