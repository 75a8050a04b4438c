"""PurpleAir's API, whose every field and row costs points. PM2.5 is stored corrected."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

import pandas as pd

from airwatch.clock import DAY
from airwatch.errors import AirwatchError
from airwatch.quality.sensors import channels_disagree, purpleair_pm25
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery, Request
from airwatch.sources.services.http import NotFound, Reply
from airwatch.sources.services.rows import to_batch
from airwatch.sources.services.service import Feed, Service, as_json
from airwatch.spatial.globe import bounding_box

API = "https://api.purpleair.com"
FIELDS = ["pm2.5_atm_a", "pm2.5_atm_b", "humidity"]


class PurpleAir(Service):
    credit = "PurpleAir, with the US EPA's correction applied by airwatch"
    terms = (
        "PurpleAir requires attribution, and charges points: about 6 for each sensor and hour. "
        "Check its terms before you pass its data on."
    )
    per_minute = 60
    first_days = 2
    revision_hours = 2
    key_name = "PURPLEAIR_API_KEY"
    station_prefix = "purpleair-"

    def headers(self) -> dict[str, str]:
        if not self.key:
            raise AirwatchError(f"Set {self.key_name} in the environment or the workspace's .env.")
        return {"X-API-Key": self.key}

    def list_feeds(self) -> list[Feed]:
        fields = ["name", "latitude", "longitude"]
        asked = {"fields": ",".join(fields)}
        if self.source.near:
            box = bounding_box(*self.source.near, self.source.radius_km)
            query = dict(zip(("nwlng", "selat", "selng", "nwlat"), box, strict=True))
            query |= {"location_type": 0}  # outdoors
            sensors = self.client.fetch(
                self.url(API, "/v1/sensors"), _table, query | asked
            ).to_dict("records")
        else:
            sensors = []
            for name in self.source.stations:
                url = self.url(API, f"/v1/sensors/{name.removeprefix(self.station_prefix)}")
                with suppress(NotFound):
                    sensors.append(self.client.fetch(url, lambda r: as_json(r)["sensor"], asked))
        return [
            {"feed": str(sensor["sensor_index"]), "station": f"purpleair-{sensor['sensor_index']}"}
            | {field: sensor.get(field) for field in fields}
            for sensor in sensors
        ]

    def feed_deliveries(self, feeds: list[Feed], request: Request) -> Iterator[Delivery]:
        for feed in feeds:
            yield from self.windows(request, feed["station"], 14 * DAY, partial(self._hours, feed))

    def _hours(self, feed: Feed, start: datetime, end: datetime) -> list[Batch]:
        query = {
            "fields": ",".join(FIELDS),
            "average": 60,
            "start_timestamp": int(start.timestamp()),
            "end_timestamp": int(end.timestamp()),
        }
        url = self.url(API, f"/v1/sensors/{feed['feed']}/history")
        table = self.client.fetch(url, _table, query).reindex(columns=["time_stamp", *FIELDS])
        table = table.apply(pd.to_numeric, errors="coerce")
        a, b, humidity = (table[field] for field in FIELDS)
        mean = pd.concat([a, b], axis=1).mean(axis=1)
        hour = pd.to_datetime(table["time_stamp"], unit="s", utc=True)
        common = {"station": feed["station"], "start": hour, "minutes": 60, "low_cost": True}
        pm25 = {
            "parameter": "pm25",
            "raw_value": mean,
            "raw_unit": "µg/m³",
            "corrected": purpleair_pm25(mean, humidity),
            "doubt": [
                f"Its two channels disagree: {one:g} and {other:g} µg/m³." if differ else None
                for one, other, differ in zip(a, b, channels_disagree(a, b), strict=True)
            ],
        }
        damp = {"parameter": "humidity", "raw_value": humidity, "raw_unit": "%"}
        return [to_batch(feed["station"], pd.DataFrame(common | each)) for each in (pm25, damp)]


def _table(reply: Reply) -> pd.DataFrame:
    body = as_json(reply)
    return pd.DataFrame(body["data"], columns=body["fields"])
