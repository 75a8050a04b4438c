"""Live through a simulated year of live runs, and compare the result with one bulk load.

Readings come late, are corrected and are ratified. One station opens, one closes, one is down for
a while and one sticks. The flows run without Prefect, and alerts go to a webhook on loopback.

Usage: python -m benchmarks.year [DAYS]
"""

import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from airwatch.clock import DAY, HOUR, day_start, local_day
from airwatch.events.decisions import Decision
from airwatch.new_workspace import create
from airwatch.simulation import SimulatedNetwork
from airwatch.steps.run import Summary
from airwatch.store import decisions, stations
from airwatch.workspace import Workspace
from tests.reliability.unscheduled import run_flow
from tests.servers import slack_server
from tests.support import configure, destination, sql

ZONE = "Europe/Berlin"
FIRST = date(2024, 1, 15)
POLLUTANTS = ["pm25", "no2", "o3"]
DAYS_BEFORE = 90  # of history, on the first morning
RATIFIED = '[[sources]]\ntype = "folder"\nname = "ratified"\npath = "ratified"\nstage = "ratified"'
# The fault checks make readings suspect as the days go by, which changes no daily statistic.
COMPARED = {
    "readings": """SELECT station, instrument, parameter, start, minutes, samples, value, unit,
        raw_value, raw_unit, stage, flag = 'invalid' FROM readings""",
    "daily": "FROM daily",
}


class Year:
    """A network's deliveries over `days` from `first`, and the workspace that receives them."""

    def __init__(self, folder: Path, webhook: str, first: date, days: int) -> None:
        self.folder, self.first, self.days = folder, first, days
        self.network = SimulatedNetwork(size=7, timezone=ZONE, planted_at=self._at(0.8))
        self.deliveries = self._deliveries()
        chat = destination("chat", "slack://T1/B2/C3", slack_host=webhook, digest=True)
        self.workspace = configure(self._create("lived"), chat)

    def live(self) -> Iterator[tuple[datetime, Summary]]:
        arrives, previous = self.deliveries["arrives"], self._at(0) - DAYS_BEFORE * DAY
        for number, (flow, now) in enumerate(self._schedule()):
            new = self.deliveries[(arrives > previous) & (arrives <= now)]
            self._write(self.workspace, new, f"{now:%Y%m%dT%H}.csv")
            yield now, run_flow(flow, self.workspace, now)
            if number == self.days // 2:
                self._void(self.workspace)
            previous = now

    def load_in_bulk(self) -> Workspace:
        """Return a workspace that was given the last word on each reading, all at once."""
        *_, (_, end) = self._schedule()
        arrived = self.deliveries[self.deliveries["arrives"] <= end]
        ranked = arrived.sort_values(["folder", "arrives"])
        workspace = self._create("bulk")
        final = ranked.drop_duplicates(["station", "parameter", "time"], keep="last")
        self._write(workspace, final, "all.csv")
        assert not run_flow("backfill", workspace, end).problems
        self._void(workspace)
        return workspace

    def _schedule(self) -> Iterator[tuple[str, datetime]]:
        """Run each morning, and each hour of a night in which the clocks change."""
        for day in (self.first + n * DAY for n in range(self.days)):
            midnight = day_start(day, ZONE)
            if day_start(day + DAY, ZONE) - midnight != DAY:
                yield from (("hourly", midnight + n * HOUR) for n in range(1, 5))
            yield "daily", datetime.combine(day, time(7, 20), ZoneInfo(ZONE)).astimezone(UTC)

    def _at(self, share: float) -> datetime:
        return day_start(self.first + round(share * self.days) * DAY, ZONE)

    def _deliveries(self) -> pd.DataFrame:
        """Return each row that is ever delivered, with its `folder` and when it `arrives`."""
        tables = self.network.hourly(self._at(0) - DAYS_BEFORE * DAY, self._at(1))
        stacked = pd.concat({name: tables[name].stack() for name in POLLUTANTS}).dropna()
        true = stacked.rename_axis(["parameter", "time", "station"]).reset_index(name="value")
        station, start = true["station"], true["time"]
        true = true[
            ~((station == "sim-01") & (start < self._at(0.25)))
            & ~((station == "sim-02") & (start >= self._at(0.3)))
            & ~((station == "sim-03") & start.between(self._at(0.5), self._at(0.52) + DAY))
        ]

        chance, count = np.random.default_rng(0), len(true)

        def some_days(share: float, most: int) -> pd.TimedeltaIndex:
            days = chance.integers(1, most + 1, count) * (chance.random(count) < share)
            return pd.to_timedelta(days, "D")

        on_time = true["time"] + HOUR + (true["station"] == "sim-04") * pd.Timedelta(3 * HOUR)
        first = true.assign(folder="inbox", arrives=on_time + some_days(0.03, 10))
        correction = some_days(0.02, 20)
        wrong = correction > pd.Timedelta(0)
        corrected = first.assign(arrives=first["arrives"] + correction)[wrong]
        slip = np.where(chance.random(count) < 0.005, -9000, 1.3)  # a few are impossible
        first["value"] = first["value"].mask(wrong, (first["value"] * slip).round(1))
        ratified = true.assign(
            folder="ratified",
            arrives=true["time"].dt.floor("7D") + 21 * DAY,
            value=(true["value"] * 1.02).round(1),
        )
        return pd.concat([first, corrected, ratified]).sort_values("arrives", kind="stable")

    def _create(self, name: str) -> Workspace:
        workspace = configure(create(self.folder / name, ZONE)[0], RATIFIED)
        (workspace.root / "ratified").mkdir()
        with workspace.database.write() as con:
            stations.save(con, self.network.stations().reset_index().assign(simulated=True))
        return workspace

    def _write(self, workspace: Workspace, rows: pd.DataFrame, name: str) -> None:
        for folder, table in rows.groupby("folder"):
            table = table.drop_duplicates(["station", "parameter", "time"], keep="last")
            table = table.assign(time=table["time"].dt.tz_convert(ZONE), unit="ug/m3")
            columns = ["station", "time", "parameter", "value", "unit"]
            table.to_csv(workspace.root / folder / name, columns=columns, index=False)

    def _void(self, workspace: Workspace) -> None:
        period = self._at(0.4), self._at(0.4) + 30 * HOUR
        with workspace.database.write() as con:
            decisions.add(con, Decision("void", "sim-06", "no2", None, *period, "QA", "A leak"))
            # On the real clock it would lie in every run's future, and each would retrain.
            con.execute("UPDATE store.decisions SET made = ?", [self._at(0.5)])


def differences(lived: Workspace, bulk: Workspace) -> dict[str, tuple[int, int]]:
    """Return, for each view, its rows and how many are in one workspace only."""
    counts = {}
    for name, query in COMPARED.items():
        ours, theirs = (sql(each, f"SELECT t::TEXT FROM ({query}) t") for each in (lived, bulk))
        counts[name] = len(ours), len({*ours} ^ {*theirs}) + abs(len(ours) - len(theirs))
    return counts


def sizes(workspace: Workspace) -> dict[str, float]:
    pages = [file for file in workspace.reports.rglob("*") if file.is_file()]
    [counts] = sql(
        workspace,
        """SELECT (SELECT count(*) FROM store.measurements), (SELECT count(*) FROM alerts),
            count(*), count(state), coalesce(sum(octet_length(state)), 0) / 1e6
        FROM store.models""",
    )
    names = "readings", "alerts", "model versions", "with arrays", "arrays MB"
    return {
        **dict(zip(names, counts, strict=True)),
        "database MB": workspace.database.path.stat().st_size / 1e6,
        "report files": len(pages),
        "reports MB": sum(file.stat().st_size for file in pages) / 1e6,
    }


def main(days: int = 366) -> None:
    with TemporaryDirectory() as scratch, slack_server() as slack:
        year, growth, problems = Year(Path(scratch), slack.url, FIRST, days), {}, []
        for now, summary in year.live():
            problems += summary.problems
            if (day := (local_day(now, ZONE) - FIRST).days + 1) % 30 == 0 or day in (1, days):
                growth[day] = sizes(year.workspace)
                print(f"Day {day}: {growth[day]}", *summary.problems, file=sys.stderr)
        bulk = year.load_in_bulk()
        found = differences(year.workspace, bulk)

        print(pd.DataFrame.from_dict(growth, "index").rename_axis("day").round(1).to_string())
        print(f"The bulk load's database: {sizes(bulk)['database MB']:.1f} MB")
        for name, (count, differing) in found.items():
            print(f"{name}: {count:,} rows, {differing:,} differ from the bulk load")
        for title, query in {
            "Superseded values": "SELECT count(*) FROM history",
            "Alerts": "SELECT rule, status, count(*) FROM alerts GROUP BY ALL ORDER BY ALL",
            "Still open": "SELECT kind, station, parameter FROM events WHERE ended IS NULL",
        }.items():
            print(f"{title}: {sql(year.workspace, query)}")
        print(f"Messages received: {len(slack.posts)}. Problems: {sorted(set(problems))}")
    if problems or any(differing for _, differing in found.values()):
        sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
