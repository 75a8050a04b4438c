"""What was known when each forecast was issued. Training and forecasting share this one path."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.averages import HOURS_A_DAY_NEEDS
from airwatch.clock import DAY, HOUR
from airwatch.forecast.feed import LEVEL_DAYS, wall_clock
from airwatch.history import History

Array = NDArray[np.float64]
Means = Callable[[pd.DataFrame, int], Array]

LEADS = (1, 2, 3)
SAMPLE = 100  # stations that stand for a larger network
SPANS = (24, 6, 3, 1)  # hours before the end of the readings
EVENING = 6  # hours over which a short change is taken
TRACE = 0.1  # µg/m³, added to keep a ratio of near-zero concentrations in bounds
SMALLEST_SHARE = 0.25  # below it, a station's swings are mostly its instrument's noise
WEATHER = ("temperature", "humidity", "dew_point", "pressure", "wind_speed")


@dataclass(frozen=True)
class Cases:
    """One case for each issue day and station, day by day, with concentrations in µg/m³.

    Attributes
    ----------
    inputs
        Cases by named inputs, with NaN for what was not known.
    persistence
        The last complete day.
    level
        The mean of the last 28 days.
    scale
        The size of the station's swings in `root` units, beside those of the network.
    observed
        Cases by leads: what then happened, or NaN.
    """

    day: pd.DatetimeIndex
    station: pd.Index
    inputs: pd.DataFrame
    persistence: Array
    level: Array
    scale: Array
    observed: Array

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Cases":
        return Cases(**{name: values[rows] for name, values in vars(self).items()})


def sample(stations: pd.Index) -> pd.Index:
    """Return at most `SAMPLE` stations, spread evenly over the list."""
    return stations[np.linspace(0, len(stations) - 1, min(len(stations), SAMPLE), dtype=int)]


def last_whole_day(day: pd.Timestamp, reach: int) -> pd.Timestamp:
    """Return the last day that is over, when readings end `reach` hours after `day` starts."""
    return day + (reach // 24 - 1) * DAY


def cases(
    history: History,
    parameter: str,
    statistic: str,
    days: pd.DatetimeIndex,
    reach: int,
    stations: pd.Index,
) -> Cases:
    """Return the cases of some issue days, from readings up to `reach` hours into each."""
    view = _View(history, days, reach)
    network = sample(stations)
    daily = view.daily(parameter, statistic)
    own_days, all_days = daily.reindex(columns=stations), _mean(daily.reindex(columns=network))
    hourly = view.hourly(parameter)
    own_hours, all_hours = hourly.reindex(columns=stations), _mean(hourly.reindex(columns=network))

    # A station's share of the network lets the network stand in for it when it is new or silent.
    hour_share = _share(own_hours, all_hours, view.of_hours, 24 * LEVEL_DAYS)
    share = _first(_share(own_days, all_days, view.of_days, LEVEL_DAYS), hour_share)
    has_values = np.isfinite(share) | (days == history.today)[:, None]
    share = _first(share, np.ones(1))
    usual = _first(view.of_days(all_days, LEVEL_DAYS), view.of_hours(all_hours, 24 * LEVEL_DAYS))
    level = np.where(has_values, share * usual, np.nan)
    scale = np.sqrt(np.maximum(share, SMALLEST_SHARE))

    # Each mean that is missing falls back on the network's, then on the next longer one.
    inputs, last_day = {}, level
    for span in (7, 1):
        own, everywhere = view.of_days(own_days, span), view.of_days(all_days, span)
        last_day = _first(own, share * everywhere, last_day)
        inputs[f"station {span} d"] = (root(last_day) - root(level)) / scale
    if not hourly.empty:
        by_hour = view.of_hours(all_hours, 24 * LEVEL_DAYS)
        hour_share = _first(hour_share, share)
        latest = hour_level = _first(hour_share * by_hour, level)
        spans = {f"{span} h": span for span in SPANS} | ({"today": reach} if reach > 0 else {})
        for name, span in sorted(spans.items(), key=lambda item: -item[1]):
            own, everywhere = view.of_hours(own_hours, span), view.of_hours(all_hours, span)
            latest = _first(own, hour_share * everywhere, latest)
            inputs[f"station {name}"] = (root(latest) - root(hour_level)) / scale
    inputs |= _network(view) | _weather(view) | _season(days)

    # With the feed a few hours short of midnight, that day already has its statistic.
    nearly_over = reach < 0 and reach % 24 >= HOURS_A_DAY_NEEDS
    persistence = _first(view.of_days(own_days, 1, back=-nearly_over), last_day)
    shape = len(days), len(stations)
    observed = [own_days.reindex(days + (lead - 1) * DAY).to_numpy(float) for lead in LEADS]
    found = Cases(
        day=days.repeat(len(stations)),
        station=stations[np.tile(np.arange(len(stations)), len(days))],
        inputs=pd.DataFrame({n: np.broadcast_to(v, shape).ravel() for n, v in inputs.items()}),
        persistence=persistence.ravel(),
        level=level.ravel(),
        scale=scale.ravel(),
        observed=np.column_stack([table.ravel() for table in observed]),
    )
    return found[np.isfinite(found.level)]


def root(concentration: Array) -> Array:
    """Return the square root, on which errors are about as large in clean air as in smog."""
    return np.sqrt(np.maximum(concentration, 0))


class _View:
    """Means over the hours or days that end where the readings did, on each issue day."""

    def __init__(self, history: History, days: pd.DatetimeIndex, reach: int) -> None:
        self.history = history
        self.hours = history.hours if history.hourly else pd.DatetimeIndex([], tz="UTC")
        clock = np.maximum.accumulate(wall_clock(self.hours, history.timezone).to_numpy())
        self.hour_ends = np.searchsorted(clock, (days + reach * HOUR).to_numpy())
        whole = last_whole_day(days, reach)
        self.days = pd.date_range(whole[0] - (LEVEL_DAYS - 1) * DAY, days[-1] + len(LEADS) * DAY)
        self.day_ends = self.days.searchsorted(whole, side="right")

    def hourly(self, parameter: str) -> pd.DataFrame:
        return self.history.hourly.get(parameter, pd.DataFrame(index=self.hours))

    def daily(self, parameter: str, statistic: str = "mean") -> pd.DataFrame:
        table = self.history.daily.get(parameter, {}).get(statistic, pd.DataFrame())
        return table.reindex(self.days)

    def of_hours(self, table: pd.DataFrame, span: int, back: int = 0) -> Array:
        return _window_means(table, self.hour_ends - back, span)

    def of_days(self, table: pd.DataFrame, span: int, back: int = 0) -> Array:
        return _window_means(table, self.day_ends - back, span)

    def network(self, parameter: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a parameter's mean over the network, by hour and by day."""
        hourly, daily = self.hourly(parameter), self.daily(parameter)
        return _mean(hourly[sample(hourly.columns)]), _mean(daily[sample(daily.columns)])


def _network(view: _View) -> dict[str, Array]:
    """Return each pollutant over the network: now against its level, and how it is changing."""
    inputs = {}
    for name in view.history.pollutants:
        hours, days = view.network(name)
        level, now = root(view.of_days(days, LEVEL_DAYS)), root(view.of_hours(hours, 2))
        inputs[f"{name} day"] = (
            root(_first(view.of_hours(hours, 24), view.of_days(days, 1))) - level
        )
        inputs[f"{name} now"] = now - level
        inputs[f"{name} change"] = now - root(view.of_hours(hours, 2, EVENING))
    return inputs


def _weather(view: _View) -> dict[str, Array]:
    """Return the weather as departures and changes, so that zero is a fair guess when it is out."""
    inputs = {}
    for name in WEATHER:
        hours, days = view.network(name)
        level, now = view.of_days(days, LEVEL_DAYS), view.of_hours(hours, 3)
        inputs[f"{name} now"] = _first(now, view.of_days(days, 1)) - level
        inputs[f"{name} change"] = now - view.of_hours(hours, 3, EVENING)
        inputs[f"{name} day change"] = now - view.of_hours(hours, 3, 24)
    direction = view.hourly("wind_direction")
    bearing = np.radians(direction[sample(direction.columns)])
    speed = _first(view.of_hours(view.network("wind_speed")[0], 3), np.ones(1))
    for name, part in (("east", np.sin(bearing)), ("north", np.cos(bearing))):
        inputs[f"wind from {name}"] = speed * view.of_hours(_mean(part), 3)
    return inputs


def _season(days: pd.DatetimeIndex) -> dict[str, Array]:
    angle = 2 * np.pi * days.dayofyear.to_numpy()[:, None] / 365.25
    return {"season sine": np.sin(angle), "season cosine": np.cos(angle)}


def _window_means(table: pd.DataFrame, ends: NDArray[np.intp], span: int) -> Array:
    """Return the mean of the `span` rows before each of `ends`, or NaN where there is no value."""
    values = np.vstack([np.full(table.shape[1], np.nan), table.to_numpy(float)])
    known = np.isfinite(values)
    totals, counts = np.where(known, values, 0).cumsum(axis=0), known.cumsum(axis=0)
    last, first = np.clip(ends, 0, len(table)), np.clip(ends - span, 0, len(table))
    count = counts[last] - counts[first]
    return np.asarray((totals[last] - totals[first]) / np.where(count, count, np.nan))


def _share(own: pd.DataFrame, network: pd.DataFrame, means: Means, span: int) -> Array:
    """Return each station's mean over the network's, taken over the times when it had a value."""
    beside = pd.DataFrame(np.where(own.notna(), network, np.nan))
    mine, theirs = np.maximum(means(own, span), 0), np.maximum(means(beside, span), 0)
    return (mine + TRACE) / (theirs + TRACE)


def _mean(table: pd.DataFrame) -> pd.DataFrame:
    return table.mean(axis=1).astype(float).to_frame()


def _first(*choices: Array) -> Array:
    """Return the first of the choices that has a value, element by element."""
    chosen = choices[0]
    for choice in choices[1:]:
        chosen = np.where(np.isnan(chosen), choice, chosen)
    return chosen
