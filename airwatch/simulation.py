"""A simulated city network, for the demo, tests and benchmarks. None of it is a measurement."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.timeseries.averages import hour_grid

Array = NDArray[np.float64]

BLOCK = 720  # hours of noise drawn from one seed
PATCHES = 8  # smooth patterns whose sum makes neighbours resemble each other
CENTRE = (45.0, -30.0)  # open ocean, so that nobody takes the city for a real one
KM_PER_DEGREE = 111.2
TYPICAL = {"pm25": 10.0, "pm10": 21.0, "no2": 26.0, "o3": 50.0, "so2": 5.0, "co": 380.0}  # µg/m³


@dataclass(frozen=True)
class Planted:
    """Something put into the simulated readings on purpose, in hours from `planted_at`."""

    kind: str
    station: int | None
    parameter: str
    start: int
    end: int


PLANTED = (
    Planted("episode", None, "pm25", -44, 30),
    Planted("hotspot", 2, "so2", -17, -5),
    Planted("fault", 4, "o3", -30, 48),
    Planted("drift", 6, "no2", -70 * 24, 30 * 24),
)


@dataclass(frozen=True)
class SimulatedNetwork:
    """A city whose readings depend only on the seed, the size and the hour.

    Any period can be asked for in any order, and overlapping periods agree. With `planted_at`, the
    events of `PLANTED` are under way around that time.
    """

    seed: int = 0
    size: int = 12
    timezone: str = "UTC"
    planted_at: datetime | None = None

    def stations(self) -> pd.DataFrame:
        """Return the stations, indexed by id, with a name, coordinates and a site type."""
        east, north = self._places().T
        numbers = [f"{n:0{max(2, len(str(self.size)))}}" for n in range(1, self.size + 1)]
        return pd.DataFrame(
            {
                "name": [f"Simulated {n}" for n in numbers],
                "latitude": (CENTRE[0] + north / KM_PER_DEGREE).round(4),
                "longitude": (
                    CENTRE[1] + east / KM_PER_DEGREE / np.cos(np.radians(CENTRE[0]))
                ).round(4),
                "site_type": np.where(self._roadside(), "traffic", "background"),
            },
            index=pd.Index([f"sim-{n}" for n in numbers], name="station"),
        )

    def hourly(self, start: datetime, end: datetime) -> dict[str, pd.DataFrame]:
        """Return each parameter as hours by stations, in stored units, with gaps as NaN."""
        hours = hour_grid(start, end)
        weather = self._weather(hours)
        values = self._pollutants(hours, weather)
        outage = self._noise(hours, 50, self.size, memory=4) > 2.4
        if self.planted_at is not None:
            elapsed = ((hours - self.planted_at) / pd.Timedelta(hours=1)).to_numpy()
            self._plant(values, elapsed)
            outage[np.abs(elapsed) < 48] = False  # an outage would hide what was planted
        values |= {name: np.tile(column, self.size) for name, column in weather.items()}
        stations = self.stations().index
        tables = {}
        for number, (name, table) in enumerate(values.items()):
            lost = outage | (self._noise(hours, 60 + number, self.size) > 2.5)
            tables[name] = pd.DataFrame(np.where(lost, np.nan, table.round(1)), hours, stations)
        return tables

    def _weather(self, hours: pd.DatetimeIndex) -> dict[str, Array]:
        local = hours.tz_convert(self.timezone)
        summer = -np.cos(2 * np.pi * (local.dayofyear.to_numpy()[:, None] - 15) / 365.25)
        afternoon = np.cos(2 * np.pi * (local.hour.to_numpy()[:, None] - 15) / 24)
        warmth, wind, damp, veer = np.hsplit(self._noise(hours, 1, 4, memory=48), 4)
        return {
            "temperature": 12 + 9 * summer + 4 * afternoon + 3 * warmth,
            "humidity": np.clip(70 - 14 * afternoon - 6 * summer + 9 * damp, 15, 100),
            "wind_speed": 3 * np.exp(0.4 * wind + 0.2 * afternoon),
            "wind_direction": (240 + 70 * veer) % 360,
        }

    def _pollutants(self, hours: pd.DatetimeIndex, weather: dict[str, Array]) -> dict[str, Array]:
        local = hours.tz_convert(self.timezone)
        hour = local.hour.to_numpy()[:, None]
        rush = np.exp(-(((hour - 8) / 2) ** 2)) + np.exp(-(((hour - 18) / 2.5) ** 2))
        traffic = rush * np.where(local.dayofweek.to_numpy()[:, None] < 5, 0.5, 0.15)
        traffic = traffic + 0.3 * self._roadside()
        calm = -np.log(weather["wind_speed"] / 3)
        cold = (12 - weather["temperature"]) / 10
        haze = self._noise(hours, 2, 1, memory=36)
        particles = 0.6 * calm + 0.1 * cold + 0.18 * haze + 0.2 * traffic + self._patchy(hours, 3)
        exhaust = 0.5 * calm + 0.12 * cold + traffic - 0.2 + self._patchy(hours, 4)
        logs = {
            "pm25": particles,
            "pm10": 0.85 * particles,
            "no2": exhaust,
            "o3": -0.25 * cold - 0.45 * exhaust,
            "so2": 0.4 * calm + 0.2 * cold + self._patchy(hours, 5),
            "co": 0.5 * exhaust + 0.2 * particles,
        }
        site = np.random.default_rng([self.seed, 6]).normal(0, 0.08, (len(logs), self.size))
        return {
            name: TYPICAL[name]
            * np.exp(log + site[n] + 0.07 * self._noise(hours, 10 + n, self.size, memory=3))
            for n, (name, log) in enumerate(logs.items())
        }

    def _plant(self, values: dict[str, Array], elapsed: Array) -> None:
        for event in PLANTED:
            progress = (elapsed - event.start) / (event.end - event.start)
            during = (progress >= 0) & (progress < 1)
            table = values[event.parameter]
            if event.station is None:
                smoke = 65 * np.clip(6 * np.minimum(progress, 1 - progress), 0, 1)[:, None]
                smoke = smoke * (table / TYPICAL[event.parameter]) ** 0.2
                table += smoke
                values["pm10"] += smoke
            elif event.station < self.size:
                series = table[:, event.station]
                if event.kind == "hotspot":
                    series[during] = 3 * series[during] + 230
                elif event.kind == "fault":
                    series[during] = 41.3
                else:
                    series[during] *= 1 + 0.8 * progress[during]

    def _places(self) -> Array:
        """Return kilometres east and north of the centre; the city grows with its network."""
        reach = 4 * np.sqrt(self.size)
        return np.random.default_rng([self.seed, 0]).uniform(-reach, reach, (self.size, 2))

    def _roadside(self) -> NDArray[np.bool_]:
        return np.asarray(np.arange(self.size) % 4 == 1)

    def _patchy(self, hours: pd.DatetimeIndex, stream: int) -> Array:
        """Return a field that varies smoothly over about ten kilometres and half a day."""
        waves = np.random.default_rng([self.seed, stream]).normal(0, 1 / 10, (2, PATCHES))
        phase = (self._places() @ waves).T
        patterns = np.vstack([np.cos(phase), np.sin(phase)]) / np.sqrt(PATCHES)
        field: Array = 0.12 * self._noise(hours, stream, 2 * PATCHES, memory=12) @ patterns
        return field

    def _noise(self, hours: pd.DatetimeIndex, stream: int, width: int, memory: int = 0) -> Array:
        """Return standard normal series that forget their past over `memory` hours."""
        kernel = np.exp(-np.arange(6 * memory + 1) / max(memory, 1))
        first = int(hours[0].timestamp() // 3600) - len(kernel) + 1
        length = len(hours) + len(kernel) - 1
        blocks = range(first // BLOCK, (first + length - 1) // BLOCK + 1)
        white = np.vstack(
            [
                np.random.default_rng([self.seed, stream, block]).standard_normal((BLOCK, width))
                for block in blocks
            ]
        )[first % BLOCK :][:length]
        if not memory:
            return white
        weights = kernel / np.linalg.norm(kernel)
        return np.column_stack([np.convolve(column, weights, "valid") for column in white.T])
