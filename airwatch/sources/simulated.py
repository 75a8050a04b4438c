"""The simulated network as a source."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from airwatch.clock import DAY, show_time
from airwatch.parameters import PARAMETERS
from airwatch.simulation import SimulatedNetwork
from airwatch.sources.batch import Batch
from airwatch.sources.delivery import Delivery, Request, periods

STATION_DAYS = 6000  # in one delivery, which keeps it to a million or two readings


def deliveries(network: SimulatedNetwork, days: int, request: Request) -> Iterator[Delivery]:
    length = max(1, STATION_DAYS // network.size) * DAY
    key = request.key("readings")
    for start, end in periods(request, "readings", days * DAY, length):
        name = f"simulated readings to {show_time(end, network.timezone)}"
        yield Delivery(name, partial(_read, network, name, start, end), key, end.isoformat())


def _read(network: SimulatedNetwork, name: str, start: datetime, end: datetime) -> list[Batch]:
    tables = network.hourly(start, end)
    values = np.stack([table.to_numpy().T for table in tables.values()])
    parameter, station, hour = np.nonzero(np.isfinite(values))
    units = pd.Categorical([PARAMETERS[each].unit for each in tables])
    readings = pd.DataFrame(
        {
            "station": pd.Categorical.from_codes(station, tables["pm25"].columns),
            "parameter": pd.Categorical.from_codes(parameter, list(tables)),
            "start": tables["pm25"].index[hour],
            "minutes": 60,
            "raw_value": values[parameter, station, hour],
            "raw_unit": units[parameter],
        }
    )
    stations = network.stations().reset_index().assign(simulated=True)
    return [Batch(name, readings, stations=stations, credit="Simulated by airwatch")]
