"""A network's recent past as the analytics see it: plain tables, with no database behind them."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from airwatch.averages import daily_statistics, hour_grid, local_days
from airwatch.clock import day_start, local_day
from airwatch.parameters import POLLUTANTS, STATISTICS


@dataclass(frozen=True)
class History:
    """What was known of a network at `as_of`, in stored units, with NaN for no usable value.

    Attributes
    ----------
    as_of
        The start of a local hour, in UTC. Every interval here had ended by then.
    stations
        Indexed by station, with `latitude` and `longitude` (NaN when unknown).
    hourly
        Parameter -> hours by stations. All share one gapless UTC index of hour starts, from a
        local midnight up to `as_of`. A parameter with no hourly value is absent.
    daily
        Parameter -> statistic -> days by stations. All share one gapless index of local dates
        without a zone, up to the day before `as_of`. Stations that report only daily values
        appear here alone. A table has a column only for the stations that measure its parameter.
    """

    as_of: datetime
    timezone: str
    stations: pd.DataFrame
    hourly: dict[str, pd.DataFrame]
    daily: dict[str, dict[str, pd.DataFrame]]

    @property
    def today(self) -> pd.Timestamp:
        return pd.Timestamp(local_day(self.as_of, self.timezone))

    @property
    def hours(self) -> pd.DatetimeIndex:
        """The hours that the hourly tables cover, or that the days cover if there are none."""
        for table in self.hourly.values():
            return table.index
        first = next((tables["mean"].index[0] for tables in self.daily.values()), self.today)
        return hour_grid(day_start(first.date(), self.timezone), self.as_of)

    @property
    def pollutants(self) -> list[str]:
        return [name for name in POLLUTANTS if name in self.daily]

    def reporting(self, parameter: str) -> set[str]:
        """Return the stations with an hour in the last three days, or a day in the last five."""
        tables = [self.hourly[parameter].iloc[-72:]] if parameter in self.hourly else []
        if parameter in self.daily:
            by_hour = list(self.hourly.get(parameter, ()))
            tables.append(self.daily[parameter]["mean"].iloc[-5:].drop(columns=by_hour))
        return {station for table in tables for station in table.columns[table.notna().any()]}

    @classmethod
    def from_hourly(
        cls, hourly: dict[str, pd.DataFrame], stations: pd.DataFrame, timezone: str, as_of: datetime
    ) -> "History":
        """Build a history from hourly tables alone, leaving out whatever ends after `as_of`."""
        hourly = {name: table[table.index < as_of] for name, table in hourly.items()}
        today = local_days(pd.DatetimeIndex([as_of]), timezone)[0]
        daily = {}
        for name, table in hourly.items():
            days = daily_statistics(table, timezone, direction=name == "wind_direction")
            daily[name] = {stat: days[stat][days[stat].index < today] for stat in STATISTICS}
        return cls(as_of, timezone, stations, hourly, daily)
