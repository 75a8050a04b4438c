"""Faults planted at random in real PM and NO2 series, and found by replaying the days in order.

Usage: python -m benchmarks.faults CITY [FIRST LAST]. The default days had no part in tuning.
"""

import shutil
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from airwatch.clock import DAY, HOUR, day_start, local_day
from airwatch.sources.batch import Batch
from airwatch.steps.ingest import Ingest
from airwatch.steps.replay import replay
from airwatch.store import history
from airwatch.store.schema import scalar
from airwatch.timeseries.history import History
from airwatch.workspace import Workspace
from benchmarks.common import real_workspace

PERIODS = {"beijing": ("2016-03-01", "2017-02-28"), "mexico": ("2010-01-01", "2010-12-31")}
PARAMETERS = ("pm25", "pm10", "no2")
EACH = 20
# Kind -> its shortest and longest length in hours, and the days within which it must be found.
KINDS = {
    "drift": (60 * 24, 60 * 24, 60),
    "gain 1.6": (10 * 24, 14 * 24, 7),
    "gain 0.6": (10 * 24, 14 * 24, 7),
    "stuck": (12, 72, 1),
    "unit slip": (12, 72, 1),
    "silence": (24, 72, 1),
}


def spoil(kind: str, values: pd.Series, random: np.random.Generator) -> pd.Series:
    if kind == "drift":
        return values * (1 + random.choice([-0.6, 0.6]) * np.linspace(0, 1, len(values)))
    if kind == "stuck":
        return values * 0 + values.dropna().iloc[0]
    factors = {"unit slip": random.choice([1000, 0.001]), "silence": np.nan}
    return values * factors.get(kind, 1.6 if kind == "gain 1.6" else 0.6)


def plant(workspace: Workspace, known: History, first: date, seed: int) -> pd.DataFrame:
    """Spoil series that were reporting: one fault a station at a time, and a series in a month."""
    random, planted, rows = np.random.default_rng(seed), [], []
    offset = known.hours.searchsorted(day_start(first, known.timezone))
    series = [(p, station) for p in PARAMETERS for station in known.hourly.get(p, ())]
    for kind, (shortest, longest, _) in KINDS.items():
        for _ in range(20_000):
            if sum(fault["kind"] == kind for fault in planted) == EACH:
                break
            parameter, station = series[random.integers(len(series))]
            length = int(random.integers(shortest, longest + 1))
            row = int(random.integers(offset, len(known.hours) - length - 48))
            hours = known.hourly[parameter][station]
            values, start = hours.iloc[row : row + length], known.hours[row]
            end = start + length * HOUR
            clash = any(
                other["station"] == station
                and start - room < other["end"]
                and other["start"] < end + room
                for other in planted
                for room in [30 * DAY if other["parameter"] == parameter else DAY]
            )
            before = hours.iloc[row - 90 * 24 : row]
            if (
                clash
                or min(part.notna().mean() for part in (before, values, values.iloc[:12])) < 0.8
            ):
                continue
            subject = {"station": station, "parameter": parameter}
            planted.append({"kind": kind, "start": start, "end": end} | subject)
            spoilt = spoil(kind, values, random)[values.notna()]
            rows.append(
                pd.DataFrame({"start": spoilt.index, "raw_value": spoilt.to_numpy()} | subject)
            )
    table = pd.concat(rows).assign(minutes=60, raw_unit="µg/m³")
    gone = table["raw_value"].isna()
    ingest = Ingest(workspace)
    ingest.store(ingest.check([Batch("planted", table[~gone], blanks=table[gone])]), "planted", "")
    return pd.DataFrame(planted)


def events_of(workspace: Workspace, first: date, last: date) -> pd.DataFrame:
    for run in replay(workspace, first, last, forecasts=False):
        assert not run.problems, run.problems
    with workspace.database.read() as con:
        query = "FROM events WHERE kind IN ('fault', 'drift', 'silence') AND station IS NOT NULL"
        return con.execute(query).df()


def score(planted: pd.DataFrame, events: pd.DataFrame, zone: str) -> pd.DataFrame:
    """A fault is found by an event of its series that overlaps it, and was not open before."""
    pairs = planted.reset_index().merge(
        events, on=["station", "parameter"], suffixes=("", "_found")
    )
    pairs = pairs[
        ((pairs["kind"] == "silence") == (pairs["kind_found"] == "silence"))
        & (pairs["detected"] > pairs["start"])
        & (pairs["started"] < pairs["end"])
        & ~(pairs["ended"] <= pairs["start"])
    ]
    detected = pairs.groupby("index")["detected"].min().reindex(planted.index)
    limit = planted["kind"].map(lambda kind: KINDS[kind][2])
    days = [
        np.inf if pd.isna(found) else (local_day(found, zone) - local_day(start, zone)).days
        for start, found in zip(planted["start"], detected, strict=True)
    ]
    results = planted.assign(
        by_date=days <= limit, by_hour=detected - planted["start"] <= limit * DAY
    )
    return results.groupby("kind", sort=False).agg(
        planted=("kind", "size"), by_date=("by_date", "mean"), by_hour=("by_hour", "mean")
    )


def main(city: str, *period: str) -> None:
    first, last = map(date.fromisoformat, period or PERIODS[city])
    with TemporaryDirectory() as scratch:
        clean = real_workspace(city, Path(scratch, "clean"))
        spoilt = Workspace(shutil.copytree(clean.root, Path(scratch, "spoilt")))
        zone = clean.config.timezone
        with clean.database.read() as con:
            known = history.load(con, day_start(last + DAY, zone), (last - first).days + 91)
            invalid = scalar(con, "SELECT avg((flag = 'invalid')::INT) FROM readings")

        planted = plant(spoilt, known, first, seed=1)
        print(score(planted, events_of(spoilt, first, last), zone).round(2), flush=True)

        events = events_of(clean, first, last)
        events = events[events["parameter"].isin(PARAMETERS) & (events["kind"] != "silence")]
        days = [known.daily[p]["mean"].loc[str(first) :] for p in PARAMETERS if p in known.daily]
        years = sum(table.count().sum() for table in days) / 365
        print(
            f"Untouched: {invalid:.3%} of readings invalid; in {years:.1f} series-years with data:"
        )
        print((events.groupby(["kind", "cause"]).size() / years).round(2).to_string())
        print(f"{len(events) / years:.2f} events a series and year. A sample:")
        for event in events.sample(min(12, len(events)), random_state=0).itertuples():
            print(f"  {event.started:%Y-%m-%d} to {str(event.ended)[:10]}: {event.detail}")


if __name__ == "__main__":
    main(*sys.argv[1:])
