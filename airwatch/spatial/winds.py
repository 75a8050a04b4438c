"""Where the wind came from while something happened at a station."""

import numpy as np

from airwatch.spatial.excess import Array
from airwatch.spatial.globe import distance_km
from airwatch.timeseries.history import History

SECTORS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
CALM = 0.5  # m/s
MIN_RESULTANT_LENGTH = 0.5  # the least length of the mean unit vector that is still a direction
FARTHEST_KM = 50


class StationWinds:
    """The wind at each station that measures it, and for the others at the nearest that does."""

    def __init__(self, history: History, by_hour: bool) -> None:
        direction, speed = (
            history.hourly.get(name) if by_hour else history.daily.get(name, {}).get("mean")
            for name in ("wind_direction", "wind_speed")
        )
        self.columns: dict[str, int] = {}
        if direction is None:
            return
        self.direction = direction.to_numpy()
        speed = direction * np.nan if speed is None else speed
        self.speed = speed.reindex(columns=direction.columns).to_numpy()
        self.columns = {name: column for column, name in enumerate(direction.columns.tolist())}
        self.stations = history.stations

    def sector(self, station: str, rows: slice, weights: Array) -> str | None:
        """Return a compass sector, "calm", "variable", or None if the wind was not measured."""
        column = self.columns.get(station)
        if column is None and (column := self._nearest(station)) is None:
            return None
        weights = np.maximum(weights, 0)
        calm = self.speed[rows, column] < CALM
        if weights[calm].sum() > weights.sum() / 2:
            return "calm"
        used = np.isfinite(self.direction[rows, column]) & ~calm
        if not (total := weights[used].sum()):
            return None
        mean = weights[used] @ np.exp(1j * np.radians(self.direction[rows, column][used])) / total
        return (
            SECTORS[round(np.angle(mean, deg=True) / 45) % 8]
            if abs(mean) >= MIN_RESULTANT_LENGTH
            else "variable"
        )

    def _nearest(self, station: str) -> int | None:
        if not self.columns:
            return None
        places = self.stations.reindex([station, *self.columns])
        north, east = places["latitude"].to_numpy(float), places["longitude"].to_numpy(float)
        km = distance_km(north[0], east[0], north[1:], east[1:])
        if np.isnan(km).all():  # without coordinates, use the network's only wind mast
            return 0 if len(km) == 1 else None
        return int(np.nanargmin(km)) if np.nanmin(km) <= FARTHEST_KM else None
