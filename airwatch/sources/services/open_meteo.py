"""Open-Meteo: past weather and forecasts for each station's area."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pandas as pd

from airwatch.clock import DAY, HOUR, floor_hour
from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.services.http import Reply
from airwatch.sources.services.rows import to_batch, within
from airwatch.sources.services.service import Feed, Service, as_json
from airwatch.spatial.globe import weather_cell

VARIABLES = {
    "temperature_2m": "temperature",
    "relative_humidity_2m": "humidity",
    "surface_pressure": "pressure",
    "dew_point_2m": "dew_point",
    "precipitation": "rain",
    "wind_speed_10m": "wind_speed",
    "wind_direction_10m": "wind_direction",
}
RECENT = 10 * DAY  # is asked of the forecast host, which stays up when the archive is down
FORECAST_EVERY = 6 * HOUR  # as often as the models run
DAYS_AHEAD = 4
PUBLISHING = 6 * HOUR  # from the start of a model's run until its forecast can be had
PREVIOUS_RUNS_BEGIN = datetime(2024, 1, 1, tzinfo=UTC)


class OpenMeteo(Service):
    credit = "Weather data by Open-Meteo.com (CC BY 4.0)"
    terms = (
        "Open-Meteo's free service is for non-commercial use only, and its data are CC BY 4.0. "
        "Any other use needs a paid key in OPEN_METEO_API_KEY."
    )
    per_minute = 20  # a long request counts as many against 600 a minute
    first_days = 60
    revision_hours = 24
    key_name = "OPEN_METEO_API_KEY"

    def list_feeds(self) -> list[Feed]:
        return []  # its places are the workspace's stations

    def deliveries(self, request: Request) -> Iterator[Delivery]:
        stations = request.stations.dropna(subset=["latitude", "longitude"])
        if self.source.stations:
            stations = stations[stations["station"].isin(self.source.stations)]
        if stations.empty:
            raise AirwatchError("No station has coordinates. Run `airwatch stations import FILE`.")
        cells = [weather_cell(stations[axis]) for axis in ("latitude", "longitude")]
        areas = [
            {"latitude": north, "longitude": east, "stations": list(names)}
            for (north, east), names in stations["station"].groupby(cells)
        ]
        return self.feed_deliveries(areas, request)

    def feed_deliveries(self, feeds: list[Feed], request: Request) -> Iterator[Delivery]:
        earlier = request
        if not request.start:  # since the first pull, forecasts have been kept as they came
            earlier = replace(request, start=request.began - self.first_pull, end=request.began)
        for area in feeds:
            place = f"{area['latitude']:g},{area['longitude']:g}"
            if not request.start:
                key = f"forecast for {place}"
                if request.now - (request.reached(key) or PREVIOUS_RUNS_BEGIN) >= FORECAST_EVERY:
                    read = partial(self._forecast, area, request.now)
                    yield Delivery(key, read, key, request.now.isoformat())
            # A new station in the area needs the history too.
            feed = f"weather for {place} ({len(area['stations'])} stations)"
            yield from self.windows(
                request, feed, 180 * DAY, partial(self._past, area, request.now)
            )
            read_runs = partial(self._previous_runs, area, request.now)
            yield from self.windows(earlier, f"past forecasts for {place}", 60 * DAY, read_runs)

    def _forecast(self, area: Feed, now: datetime) -> list[Batch]:
        table = self._hourly("api", area, now, now + DAYS_AHEAD * DAY)
        return [_forecast_batch(area, table[table.index >= now].assign(fetched=now))]

    def _past(self, area: Feed, now: datetime, start: datetime, end: datetime) -> Iterator[Batch]:
        split = min(max(start, now - RECENT), end)
        for host, first, last in (("archive-api", start, split), ("api", split, end)):
            if first < last:
                table = self._hourly(host, area, first, last).reset_index()
                rows = table.melt("start", var_name="parameter", value_name="raw_value").assign(
                    raw_unit=lambda rows: rows["parameter"].map(lambda p: PARAMETERS[p].unit),
                    instrument="open-meteo",
                    modelled=True,
                    minutes=60,
                )
                rows = rows.merge(pd.Series(area["stations"], name="station"), how="cross")
                yield within(to_batch("Open-Meteo", rows), first, last)

    def _previous_runs(
        self, area: Feed, now: datetime, start: datetime, end: datetime
    ) -> Iterator[Batch]:
        """Read what was forecast days before each hour. The archive would leak what happened."""
        start = max(start, PREVIOUS_RUNS_BEGIN)
        for days in range(1, DAYS_AHEAD + 1) if start < end else ():
            table = self._hourly("previous-runs-api", area, start, end, f"_previous_day{days}")
            table = table[(table.index >= start) & (table.index < min(end, now))]
            yield _forecast_batch(area, table.assign(fetched=table.index - days * DAY + PUBLISHING))

    def _hourly(
        self, host: str, area: Feed, start: datetime, end: datetime, suffix: str = ""
    ) -> pd.DataFrame:
        """Return hours by parameters for the UTC days that hold a period."""

        def parse(reply: Reply) -> pd.DataFrame:
            hourly = as_json(reply)["hourly"]
            # In India an instant on a UTC hour is the middle of a local one.
            stamps = pd.to_datetime(hourly["time"], utc=True).to_pydatetime()
            starts = [floor_hour(stamp, self.timezone) for stamp in stamps]
            hours = pd.DatetimeIndex(starts, tz=UTC, name="start")
            columns = {ours: hourly[theirs + suffix] for theirs, ours in VARIABLES.items()}
            table = pd.DataFrame(columns, hours, dtype=float)
            table["rain"] = table["rain"].shift(-1)  # it is stamped with its hour's end
            return table.dropna(how="all")

        query = {
            "latitude": area["latitude"],
            "longitude": area["longitude"],
            "hourly": ",".join(name + suffix for name in VARIABLES),
            "start_date": f"{start:%Y-%m-%d}",
            "end_date": f"{end + HOUR:%Y-%m-%d}",  # it holds the stamp of the last hour's rain
            "wind_speed_unit": "ms",
        } | ({"apikey": self.key} if self.key else {})
        address = f"https://{'customer-' * bool(self.key)}{host}.open-meteo.com"
        path = "/v1/archive" if host == "archive-api" else "/v1/forecast"
        table = self.client.fetch(self.url(address, path), parse, query)
        if table.empty and not suffix:
            raise AirwatchError("It has no values for this period yet. The next run asks again.")
        return table


def _forecast_batch(area: Feed, table: pd.DataFrame) -> Batch:
    place = {axis: area[axis] for axis in ("latitude", "longitude")}
    return to_batch("Open-Meteo", [], weather=table.reset_index().assign(**place))
