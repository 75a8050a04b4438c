"""How well advisories cover bad air, in hourly replays of the Camp Fire and a Beijing winter.

Usage: python -m benchmarks.advisories [camp_fire|beijing|beijing_own_index]

The yardstick is worked out here from the published rules, with none of airwatch's own code.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from airwatch.store import stations
from airwatch.workspace import Workspace
from benchmarks.common import DATA, real_workspace, record, run_parts

HOUR = pd.Timedelta(hours=1)
US_EDGES = [12.0, 35.4, 55.4, 150.4, 250.4]  # µg/m³ of PM2.5, before May 2024
CHINA_EDGES = [35, 75, 115, 150, 250]  # HJ 633-2012
WINTER = "2016-11-01", "2017-02-28"


@dataclass(frozen=True)
class Score:
    bad_hours: int
    covered: float
    advisories: int
    naive: int
    overstated: int  # advisories of a category that their area had not had in three hours
    outstayed: int  # hours for which one stood after a whole clean day


def us_category(hourly: pd.DataFrame, edges: list[float] = US_EDGES) -> pd.DataFrame:
    """Return the category of the NowCast (EPA-454/B-24-002), or NaN where there is none."""
    ages = np.stack([hourly.clip(lower=0).shift(age) for age in range(12)])
    with np.errstate(all="ignore"):
        weight = np.fmax(0.5, np.fmin.reduce(ages) / np.fmax.reduce(ages))
        weights = np.isfinite(ages) * weight ** np.arange(12)[:, None, None]
        nowcast = np.nansum(weights * ages, axis=0) / weights.sum(axis=0)
    category = np.searchsorted(edges, np.floor(nowcast * 10 + 1e-6) / 10) + 1
    return pd.DataFrame(category, hourly.index, hourly.columns).where(
        np.isfinite(ages[:3]).sum(axis=0) >= 2
    )


def china_category(hourly: pd.DataFrame) -> pd.DataFrame:
    means = hourly.rolling(24, min_periods=18).mean().round(6)
    category = np.searchsorted(CHINA_EDGES, means) + 1
    return pd.DataFrame(category, hourly.index, hourly.columns).where(means.notna())


def score(
    workspace: Workspace,
    first: str,
    last: str,
    rule: Callable[[pd.DataFrame], pd.DataFrame] = us_category,
    alert: int = 3,
) -> Score:
    """An hour is judged by the advisory that stands once it has ended."""
    with workspace.database.read() as con:
        readings = con.execute("FROM readings WHERE parameter = 'pm25'").df()
        areas = con.execute("FROM stations").df().set_index("station")["reporting_area"]
        issued = con.execute("FROM advisories WHERE rehearsal ORDER BY id").df()
    hourly = readings.pivot(index="start", columns="station", values="value").asfreq("h")
    category = rule(hourly).T.groupby(areas).max().T.shift(freq=HOUR)
    category = category.tz_convert(workspace.config.timezone).loc[first:last]
    levels = issued.pivot_table("level", "issued", "area", aggfunc="last")
    standing = levels.tz_convert(category.index.tz).reindex_like(category).ffill().fillna(0)

    lowest = category.rolling(3).min()
    bad = lowest >= alert
    naive = sum(
        (pd.concat([pd.Series([alert - 1]), column.dropna()]).diff().dropna() != 0).sum()
        for _, column in category.clip(lower=alert - 1).items()
    )
    # The yardstick knows only PM2.5, so it cannot judge what was said of another pollutant.
    stated = issued[(issued["level"] > 0) & (issued["parameter"] == "pm25")]
    overstated = sum(
        row.level not in category.loc[row.issued - 2 * HOUR : row.issued, row.area].to_numpy()
        for row in stated.itertuples()
    )
    clean_day = (category < alert).rolling(24).sum() == 24
    return Score(
        int(bad.sum(axis=None)),
        float((bad & (standing >= lowest)).sum(axis=None) / bad.sum(axis=None)),
        len(issued),
        int(naive),
        overstated,
        int((clean_day & (standing > 0)).sum(axis=None)),
    )


def camp_fire_workspace(folder: Path) -> Workspace:
    """Each county is an area, and so is each station that has none."""
    workspace = real_workspace("camp-fire", folder)
    listed = pd.read_csv(DATA / "camp-fire/stations.csv")
    area = (listed["countyName"] + ", " + listed["stateCode"]).fillna(listed["deviceDeploymentID"])
    with workspace.database.write() as con:
        stations.save(con, pd.DataFrame({"station": listed["deviceDeploymentID"], "area": area}))
    return workspace


def seconds(workspace: Workspace, *arguments: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "airwatch", "-w", workspace.root, *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def report(name: str, workspace: Workspace, found: Score) -> None:
    with workspace.database.read() as con:
        [(messages,)] = con.execute("SELECT count(*) FROM alerts WHERE rule = 'episode'").fetchall()
    record(
        name,
        f"{found.covered:.2%} of {found.bad_hours:,}".replace("%", " %"),
        f"{found.advisories:,}; {found.advisories / found.naive:.2f} of {found.naive:,}",
        str(messages),
        f"{found.overstated}; {found.outstayed}",
    )


def camp_fire() -> None:
    period = "2018-11-08", "2018-11-22"
    with TemporaryDirectory() as scratch:
        workspace = camp_fire_workspace(Path(scratch))
        replay = seconds(
            workspace, "replay", "--from", period[0], "--to", period[1], "--every=hour"
        )
        report("Camp Fire, 77 areas", workspace, score(workspace, *period))
        daily = seconds(workspace, "run", "daily", "--as-of", "2018-11-23T07:00")
    print(f"The replay took {replay:.0f} s: {replay / daily:.1f} daily runs of {daily:.0f} s")


def _winter(name: str, country: str, period: tuple[str, str], *yardstick: object) -> None:
    with TemporaryDirectory() as scratch:
        workspace = real_workspace("beijing", Path(scratch), country)
        seconds(workspace, "replay", "--from", period[0], "--to", period[1], "--every=hour")
        report(name, workspace, score(workspace, *period, *yardstick))


def beijing() -> None:
    _winter("Beijing's winter, US index", "US", WINTER)


def beijing_own_index() -> None:
    _winter("Its December, China's index", "CN", ("2016-12-01", "2016-12-31"), china_category, 4)


if __name__ == "__main__":
    run_parts(camp_fire, beijing, beijing_own_index)
