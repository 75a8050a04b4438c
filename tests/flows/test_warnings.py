"""Warnings that must go out, each through the hourly flow with default settings.

The readings are simulated PM2.5 with a usual level near 9 µg/m³. Hour 0 is when a case begins, and
a run "at" hour 2 sees hours 0 and 1. The categories expected are those of the US index of 2024.
"""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from airwatch.clock import HOUR
from airwatch.store import stations
from flows.daily import daily
from flows.hourly import hourly
from tests.support import command, configure, destination, readings, rows, sql, store, wall_clock

START = datetime(2025, 3, 1, tzinfo=UTC)
SENSITIVE, UNHEALTHY, HAZARDOUS = 3, 4, 6


class Network:
    def __init__(self, workspace, mailbox):
        self.workspace, self.mailbox, self.random = workspace, mailbox, np.random.default_rng(1)
        self.subscribe("public", audience="public")
        self.subscribe("operators")

    def subscribe(self, name, **choices):
        url = self.mailbox.url(f"{name}@example.org")
        self.workspace = configure(self.workspace, destination(name, url, **choices))

    def about(self, level, hours):
        return (level * self.random.uniform(0.94, 1.06, hours)).round(1).tolist()

    def add(self, station, values, area="Town", before=None, **columns):
        """Store a station's hours from hour 0, and by default two weeks of usual air before."""
        before = self.about(9, 14 * 24) if before is None else before
        first = START - len(before) * HOUR
        store(self.workspace, readings([*before, *values], first, station=station, **columns))
        with self.workspace.database.write() as con:
            stations.save(con, pd.DataFrame({"station": [station], "area": area}))

    def run(self, *hours, flow=hourly):
        for hour in hours:
            with wall_clock(START + hour * HOUR):
                assert flow(str(self.workspace.root)).problems == []

    def advisories(self, area="Town"):
        query = f"SELECT issued, change, level FROM advisories WHERE area = '{area}' ORDER BY id"
        return [((at - START) // HOUR, *rest) for at, *rest in sql(self.workspace, query)]

    def mail(self, to):
        return [
            f"{mail['Subject']}\n{mail.get_body('plain').get_content()}"
            for mail in self.mailbox.messages
            if mail["To"].startswith(to)
        ]

    def heard(self, to):
        return " ".join(" ".join(self.mail(to)).split())

    def now(self, hour, by="station"):
        as_of = (START + hour * HOUR).isoformat()
        printed = command("-w", self.workspace.root, "now", "--as-of", as_of, "--by", by, "-ojson")
        return {row[by]: row for row in json.loads(printed)}

    def page(self, station=None):
        [file] = self.workspace.reports.glob(f"stations/{station}-*.html" if station else "index.*")
        return file.read_text().partition('<section class="lead">')[2].partition("</section>")[0]


@pytest.fixture
def network(workspace, mailbox, prefect_client):
    return Network(workspace, mailbox)


def test_two_impossible_values_cost_two_hours_and_no_warning(network):
    smoke = network.about(320, 30)
    smoke[3] = smoke[25] = -30
    network.add("A", smoke)
    network.run(2, 4, 26, 30)
    assert network.advisories() == [(2, "open", HAZARDOUS)]
    assert [mail.splitlines()[0] for mail in network.mail("public")] == [
        "city: Air quality in Town: Hazardous"
    ]
    assert sql(network.workspace, "SELECT value FROM readings WHERE flag <> 'ok'") == [(-30,)] * 2


def test_nightly_zero_checks_delay_nothing(network):
    for station in "ABCD":
        before = np.array(network.about(9, 14 * 24))
        before[22::24] = -40
        network.add(station, network.about(90, 3), before=before.tolist())
    network.run(0, 1, 2)
    assert network.advisories() == [(2, "open", UNHEALTHY)]


def test_an_analyser_at_its_ceiling_keeps_the_advisory(network):
    network.add("A", [60, 300, *[985] * 24])
    network.run(3, 12, 26)
    assert network.advisories() == [(3, "open", HAZARDOUS)]
    assert "at least 985" in network.now(26)["A"]["note"]
    assert "at least 985" in network.page("a")
    assert "Analyser at its ceiling: PM2.5 at A" in network.heard("operators")
    assert len(network.mail("public")) == 1


def test_smoke_after_two_weeks_of_haze(network):
    before = network.about(9, 60 * 24) + network.about(22, 14 * 24)
    network.add("A", network.about(400, 24), before=before)
    network.run(0, flow=daily)
    network.run(2, 24)
    assert network.advisories() == [(2, "open", HAZARDOUS)]


@pytest.mark.parametrize(
    ("parameter", "usual", "plume", "level"),
    [("pm25", 9, [2000, 1800], HAZARDOUS), ("so2", 4, [1500, 1200], UNHEALTHY)],
)
def test_a_plume_of_two_hours_at_one_station(network, parameter, usual, plume, level):
    for station in "ABCD":
        values = (plume if station == "A" else []) + network.about(usual, 8)
        network.add(station, values, before=network.about(usual, 14 * 24), parameter=parameter)
    network.run(1, 2, 8)
    assert network.advisories() == [(2, "open", level)]
    assert len(network.mail("public")) == 1


def test_one_lone_hour_is_for_the_operators(network):
    for station in "ABCD":
        network.add(station, [900] * (station == "A") + network.about(9, 8))
    network.run(1, 2, 3, 7)
    assert network.advisories() == network.mail("public") == []
    assert "PM2.5 at A read 900 µg/m³ for one hour" in network.heard("operators")


@pytest.mark.parametrize("others", ["", "BC"])
def test_a_new_station_or_network_warns(network, others):
    network.add("A", network.about(400, 24), before=network.about(9, 4 * 24))
    for station in others:
        network.add(station, network.about(9, 24))
    network.run(2, 24)
    assert network.advisories() == [(2, "open", HAZARDOUS)]


@pytest.mark.parametrize("stuck_for", [0, 24])
def test_the_second_instrument_speaks_for_a_stuck_one(network, stuck_for):
    before = network.about(9, 14 * 24) + [5] * stuck_for
    network.add("S", [5] * 24, before=before, instrument="A")
    network.add("S", [330, 310] * 12, instrument="B")
    network.run(3, 24)
    assert network.advisories() == [(3, "open", HAZARDOUS)]
    assert sql(network.workspace, "SELECT mean FROM daily WHERE day = '2025-03-01'") == [(320,)]
    assert "(instrument A) read exactly 5" in network.heard("operators")


def test_a_station_without_its_particles_is_never_good(network):
    network.add("A", network.about(200, 2))
    network.add("A", network.about(9, 8), parameter="no2")
    network.add("B", network.about(200, 8), area="City")
    network.run(8)
    for row in (network.now(8)["A"], network.now(8, "area")["Town"]):
        assert (row["level"], row["category"], row["note"]) == (
            None,
            None,
            "PM2.5 is not available",
        )
    assert "A: PM2.5 is not available" in network.page("a")
    assert "Good" not in network.page("a") + network.page()


def test_a_slipped_unit_is_retracted_within_six_hours(network):
    for station in "ABCD":
        network.add(station, network.about(9000 if station == "A" else 9, 12))
    network.run(1, 2, 3, 4, 12)
    assert network.advisories() == [(2, "open", HAZARDOUS), (4, "retract", 0)]
    assert "its unit seems to have slipped" in network.heard("operators")
    assert "Please disregard the advisory" in network.mail("public")[-1]
    assert sql(network.workspace, "SELECT retracted FROM events WHERE kind = 'episode'") == [
        (True,)
    ]


@pytest.mark.parametrize("area", ["Town", "City"])
def test_a_stuck_station_holds_no_advisory_open(network, area):
    network.add("A", network.about(60, 6) + [41.3] * 40)
    for station in "BC":
        network.add(station, network.about(60, 6) + network.about(5, 40), area=area)
    network.run(4, 30)
    assert network.advisories() == [(4, "open", UNHEALTHY), (30, "clear", 0)]
    assert network.now(30)["A"]["value"] is None
    assert "41" not in network.page("a")
    assert ("no reading has given an all-clear" in network.heard("public")) == (area == "City")


def test_a_monitor_deployed_after_a_peak_changes_nothing(network):
    for station in "AB":
        network.add(station, network.about(200, 24) + network.about(9, 9 * 24))
    network.run(2, 60)
    told = rows(network.workspace, "FROM advisories"), network.mail("public")
    assert [row["change"] for row in told[0]] == ["open", "clear"]
    network.add("N", [None] * (8 * 24) + network.about(9, 48), before=[])
    network.run(8 * 24 + 2, 10 * 24)
    assert (rows(network.workspace, "FROM advisories"), network.mail("public")) == told


def test_a_clean_area_hears_nothing_of_anothers_smoke(network):
    network.add("A", network.about(400, 8))
    network.add("B", network.about(8, 8), area="Coast", before=network.about(8, 14 * 24))
    network.subscribe("coast", audience="public", areas=["Coast"], digest=True)
    network.run(2)
    network.run(7, flow=daily)
    assert (network.advisories(), network.advisories("Coast")) == ([(2, "open", HAZARDOUS)], [])
    [digest] = network.mail("coast")
    assert digest.startswith("city: This morning: Good in Coast")
    assert "Hazardous" not in digest + network.page("b")
    assert "The air is clean" in network.page("b")


def test_the_town_that_is_still_in_smoke_gets_no_all_clear(network):
    network.add("A", network.about(150, 6) + network.about(103, 30))
    network.add("B", network.about(150, 6) + network.about(8, 30), area="Coast")
    network.subscribe("town", audience="public", areas=["Town"])
    network.run(6, 29)
    assert [change for _, change, _ in network.advisories()] == ["open"]
    assert len(network.mail("town")) == 1
    cleared, still_bad = " ".join(network.mail("public")[-1].split()).split("Still bad:")
    assert cleared.startswith("city: All clear in Coast, but not everywhere")
    assert "Town" in still_bad and "Town" not in cleared


@pytest.mark.parametrize("level", [8, 200])
def test_a_feed_that_stops(network, level):
    network.subscribe("reader", audience="public", rules=["digest"])
    for station in "AB":
        network.add(station, network.about(level, 4))
    network.run(4, 7)
    assert "No data" not in network.heard("operators")
    network.run(8)
    assert "No data: all stations" in network.heard("operators")
    network.run(31, flow=daily)
    assert [change for _, change, _ in network.advisories()] == ["open"] * (level > 35)
    assert network.now(8, "area")["Town"]["level"] is None
    assert "Good" not in network.page() + network.page("a") + network.mail("reader")[0]
