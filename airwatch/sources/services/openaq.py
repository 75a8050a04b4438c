"""OpenAQ: version 3 of its API, and its keyless archive for history."""

import gzip
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pandas as pd

from airwatch.clock import DAY, HOUR
from airwatch.errors import AirwatchError
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.files import ReadOptions
from airwatch.sources.files.names import spell_parameter
from airwatch.sources.services.http import Client, NotFound, Reply, RequestTimeout, tolerate_failure
from airwatch.sources.services.rows import read_download, to_batch, within
from airwatch.sources.services.service import Feed, Service, as_json
from airwatch.spatial.globe import bounding_box

API = "https://api.openaq.org"
ARCHIVE = "https://openaq-data-archive.s3.amazonaws.com"
ARCHIVE_DELAY = 5 * DAY  # 72 hours after the local day ends, in any zone
PAGE = 1000
MOST_PAGES = 50


class OpenAQ(Service):
    credit = "OpenAQ and its providers; licences vary by location"
    terms = "OpenAQ asks you to credit it and each provider. Licences vary by location."
    per_minute = 33  # 2,000 an hour, which its headers do not report
    key_name = "OPENAQ_API_KEY"
    station_prefix = "openaq-"

    def headers(self) -> dict[str, str]:
        return {"X-API-Key": self.key} if self.key else {}

    def list_feeds(self) -> list[Feed]:
        ids = [name.removeprefix(self.station_prefix) for name in self.source.stations]
        if not all(name.isdecimal() for name in ids):
            raise AirwatchError("Its stations are OpenAQ's location numbers. Correct `stations`.")
        if not self.key:
            if not ids:
                raise AirwatchError(
                    f"Set {self.key_name} in the environment or the workspace's .env. "
                    "A key is free from explore.openaq.org/register."
                )
            return [{"feed": name, "station": f"openaq-{name}", "sensors": []} for name in ids]
        if self.source.near:  # a radius may be at most 25 km, and a box any size
            box = ",".join(map(str, bounding_box(*self.source.near, self.source.radius_km)))
            locations, gap = self._pages("/locations", {"bbox": box})
            if gap:
                raise AirwatchError(gap)
        else:
            locations = []
            for name in ids:
                with suppress(NotFound):
                    locations += self._pages(f"/locations/{name}", {})[0]
        return [_feed(location) for location in locations if not location["isMobile"]]

    def feed_deliveries(self, feeds: list[Feed], request: Request) -> Iterator[Delivery]:
        archived = min(request.end, request.now - ARCHIVE_DELAY)
        for feed in feeds:
            live = request
            if request.start or not self.key:
                old = replace(request, end=archived)
                read = partial(self._archive, feed)
                yield from self.windows(old, f"{feed['station']} archive", 30 * DAY, read)
                live = replace(request, start=request.start and max(request.start, archived))
            # Closed sites stay listed.
            if datetime.fromisoformat(feed.get("last") or "9999-01-01T00Z") < (
                live.start or request.began - 30 * DAY
            ):
                continue
            for sensor in feed["sensors"] if self.key else ():
                read = partial(self._hours, feed, sensor)
                yield from self.windows(live, f"{feed['station']} sensor {sensor}", 40 * DAY, read)

    def _pages(self, path: str, params: dict[str, str]) -> tuple[list[Any], str]:
        """Return every page's rows, and what is missing from them."""

        def parse(reply: Reply) -> tuple[list[Any], object]:
            body = as_json(reply)
            return list(body["results"]), body["meta"].get("found")

        rows: list[Any] = []
        promised = 0
        for page in range(1, MOST_PAGES + 1):
            query = params | {"limit": str(PAGE), "page": str(page)}
            results, found = self.client.fetch(self.url(API, f"/v3{path}"), parse, query)
            rows += results
            # `found` may be a total, this page's count, or text such as ">1000".
            promised = max(promised, found if isinstance(found, int) else 0)
            more = len(results) >= PAGE or isinstance(found, str) or len(rows) < promised
            if not (results and more):
                short = len(rows) < promised
                return rows, f"Incomplete: {len(rows)} of {promised} rows came." if short else ""
        return rows, f"Incomplete: it goes on for over {MOST_PAGES} pages."

    def _hours(self, feed: Feed, sensor: int, start: datetime, end: datetime) -> Iterator[Batch]:
        period = {"datetime_from": _stamp(start), "datetime_to": _stamp(end)}
        try:
            results, gap = self._pages(f"/sensors/{sensor}/hours", period)
        except NotFound:
            return
        except RequestTimeout:
            if end - start <= 6 * HOUR:
                raise
            middle = start + (end - start) // HOUR // 2 * HOUR
            yield from self._hours(feed, sensor, start, middle)
            yield from self._hours(feed, sensor, middle, end)
            return
        series = {
            "station": feed["station"],
            "instrument": str(sensor),
            "low_cost": feed["low_cost"],
        }
        rows = [series | row for result in results if (row := _reading(result))]
        batch = to_batch(f"sensor {sensor}", rows, credit=feed["credit"], gap=gap)
        inside = within(batch, start - DAY, end)
        if len(inside.readings) < len(batch.readings):
            inside = replace(inside, gap="It answered with rows from another period.")
        yield inside

    def _archive(self, feed: Feed, start: datetime, end: datetime) -> Iterator[Batch]:
        location, lines, gaps = feed["feed"], [b""], list[str]()
        # Files are local days, which begin up to 14 hours either side of UTC's.
        first, last = ((edge + hours * HOUR).date() for edge, hours in ((start, -12), (end, 14)))
        client = Client(self.source.requests_per_minute or 1200)  # the key and quota are the API's
        with closing(client):
            for day in pd.date_range(first, last):
                path = (
                    f"/records/csv.gz/locationid={location}/year={day:%Y}/month={day:%m}"
                    f"/location-{location}-{day:%Y%m%d}.csv.gz"
                )
                with tolerate_failure(f"{day:%Y-%m-%d}", gaps):
                    lines[0], *rows = client.fetch(self.url(ARCHIVE, path), _lines)
                    lines += rows
        yield to_batch(feed["station"], [], gap="".join(gaps[:1]))
        if len(lines) > 1:
            options = ReadOptions(self.timezone, layout="openaq-archive")
            for batch in read_download(f"location-{location}.csv", b"\n".join(lines), options):
                readings = batch.readings.assign(low_cost=feed.get("low_cost", False))
                batch = replace(batch, readings=readings, credit=feed.get("credit", self.credit))
                # The API's names are cleaner than the archive's.
                places = batch.stations[["station"]] if "name" in feed else batch.stations
                yield within(replace(batch, stations=places), start, end)


def _lines(reply: Reply) -> list[bytes]:
    header, *rows = gzip.decompress(reply.content).splitlines()  # an empty reply is cut short
    return [header, *rows]


def _feed(location: dict[str, Any]) -> Feed:
    licences = ", ".join(each["name"] for each in location.get("licenses") or ())
    licences = licences or "no licence stated"
    place = location["coordinates"] or {}
    return {
        "feed": str(location["id"]),
        "station": f"openaq-{location['id']}",
        "name": (location.get("name") or "").strip() or None,
        "latitude": place.get("latitude"),
        "longitude": place.get("longitude"),
        "low_cost": not location["isMonitor"],
        "last": (location.get("datetimeLast") or {}).get("utc"),
        "sensors": [
            s["id"] for s in location["sensors"] if spell_parameter(s["parameter"]["name"])
        ],
        "credit": f"{location['provider']['name']}, through OpenAQ ({licences})",
    }


def _reading(result: dict[str, Any]) -> dict[str, Any] | None:
    parameter, unit = spell_parameter(result["parameter"]["name"]), result["parameter"]["units"]
    value = result["value"]
    if value is not None and (result.get("summary") or {}).get("avg") is not None:
        value = result["summary"]["avg"]  # `value` is rounded to three digits
    if parameter is None or (unit == "ppm" and value in (9.999, -9.999, -0.999)):
        return None
    start, end = (result["period"][edge]["utc"] for edge in ("datetimeFrom", "datetimeTo"))
    minutes = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() // 60
    return {
        "parameter": parameter,
        "start": start,
        "minutes": minutes,
        "raw_value": value,
        "raw_unit": unit,
        "doubt": "OpenAQ has flagged it." if result.get("flagInfo", {}).get("hasFlags") else None,
    }


def _stamp(instant: datetime) -> str:
    """Without the Z, OpenAQ would read the station's local time."""
    return f"{instant.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
