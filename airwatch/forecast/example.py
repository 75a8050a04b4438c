"""A small simulated history, for the examples in docstrings."""

import pandas as pd

from airwatch.clock import DAY, parse_time
from airwatch.simulation import SimulatedNetwork
from airwatch.timeseries.history import History


def example_history() -> History:
    """Return 90 days of PM2.5 and O3 at two stations, as of 07:00 on 10 June 2024."""
    now = parse_time("2024-06-10T07:00", "UTC")
    tables = SimulatedNetwork(0, 2, "UTC").hourly(now - 90 * DAY, now)
    hourly = {name: tables[name] for name in ("pm25", "o3")}
    return History.from_hourly(hourly, pd.DataFrame(), "UTC", now)
