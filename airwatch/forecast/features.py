"""What was known when each forecast was issued. Training and forecasting share this one path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import holidays
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import DAY
from airwatch.forecast import feed
from airwatch.forecast.feed import LEVEL_DAYS
from airwatch.forecast.surroundings import LEADS, LEVEL_HOURS, Field, surroundings
from airwatch.forecast.view import (
    Array,
    View,
    Windows,
    earlier_mean,
    first_known,
    root,
    weighted_mean,
)
from airwatch.timeseries.averages import HOURS_A_DAY_NEEDS
from airwatch.timeseries.history import History

SPANS = (24, 12, 6, 3, 1)  # hours before the end of the readings
TRACE = 0.1  # µg/m³, added to keep a ratio of near-zero concentrations in bounds
SMALLEST_SHARE = 0.25  # below it, a station's swings are mostly its instrument's noise


@dataclass(frozen=True)
class Cases:
    """One case for each issue day and station, day by day, with concentrations in µg/m³.

    Attributes
    ----------
    inputs
        Cases by `names`, with NaN for what was not known.
    persistence
        The last complete day.
    level
        The mean of the last 28 days.
    scale
        The size of the station's swings in `root` units, beside those of the network.
    observed
        Cases by leads: what then happened, or NaN.
    """

    names: list[str]
    day: NDArray[np.datetime64]
    station: NDArray[np.object_]
    inputs: Array
    persistence: Array
    level: Array
    scale: Array
    observed: Array

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Cases":
        return replace(self, **{n: v[rows] for n, v in vars(self).items() if n != "names"})

    @property
    def days(self) -> NDArray[np.datetime64]:
        """Cases by leads: the day that is forecast."""
        return np.asarray(self.day[:, None] + (np.array(LEADS) - 1).astype("timedelta64[D]"))

    def columns(self, names: list[str]) -> Array:
        """Return the named inputs. One that the network has lost is NaN."""
        place = {name: number for number, name in enumerate(self.names)}
        found = np.array([place.get(name, -1) for name in names])
        return np.where(found >= 0, self.inputs[:, found], np.nan)

    def between(self, first: pd.Timestamp, last: pd.Timestamp) -> "Cases":
        """Return the cases with only what was observed from the `first` day to the `last`."""
        within = (self.days >= first.to_datetime64()) & (self.days <= last.to_datetime64())
        found = replace(self, observed=np.where(within, self.observed, np.nan))
        return found[np.isfinite(found.observed).sum(axis=1) > 0]


class Inputs:
    """A history, ready for forecasters. What they have in common is worked out once.

    `country` is the ISO 3166 code of the country whose weekends and public holidays apply.
    A history that is a sample of a network takes where its readings end from the `whole`.
    """

    def __init__(
        self, history: History, country: str | None = None, whole: "Inputs | None" = None
    ) -> None:
        self.history, self.country, self.today = history, country, history.today
        self._reaches: dict[str, int] = (
            {name: whole.reach(name) for name in whole.history.pollutants} if whole else {}
        )
        self._reporting: dict[tuple[str, str], pd.Index] = {}
        self._shared: dict[object, tuple[View, list[Field], dict[str, Array]]] = {}
        self._cases: dict[object, Cases] = {}

    def reach(self, parameter: str) -> int:
        if parameter not in self._reaches:
            self._reaches[parameter] = feed.reach(self.history, parameter)
        return self._reaches[parameter]

    def reporting(self, target: tuple[str, str]) -> pd.Index:
        """Return the stations that are forecast: those with a value in the last 28 days."""
        if target not in self._reporting:
            self._reporting[target] = feed.stations_of(self.history, *target, LEVEL_DAYS)
        return self._reporting[target]

    def cases(
        self, target: tuple[str, str], first: pd.Timestamp, reach: int, stations: pd.Index
    ) -> Cases:
        """Return the cases from `first` to today, from readings up to `reach` hours into a day."""
        if (first, reach) not in self._shared:
            view = View(self.history, first, reach)
            calendar = _calendar(view.issues, self.country)
            self._shared[first, reach] = view, surroundings(view), calendar
        key = target, first, reach, *stations.tolist()
        if key in self._cases:
            return self._cases[key]
        found = _cases(*self._shared[first, reach], *target, stations)
        if self.today - first <= LEVEL_DAYS * DAY:  # years of cases are large, and used once
            self._cases[key] = found
        return found


def _cases(
    view: View,
    fields: list[Field],
    calendar: dict[str, Array],
    parameter: str,
    statistic: str,
    stations: pd.Index,
) -> Cases:
    daily = view.daily(parameter, statistic, stations).to_numpy(float)
    network = view.hourly(parameter)
    own_days, own_hours = view.by_day(daily), view.by_hour(view.hourly(parameter, stations))
    all_days = view.by_day(_mean(view.daily(parameter, statistic)))
    all_hours = view.by_hour(_mean(network))

    # A station's share of the network lets the network stand in for it when it is new or silent.
    hour_share = _share(own_hours, all_hours, LEVEL_HOURS)
    share = first_known(_share(own_days, all_days, LEVEL_DAYS), hour_share)
    has_values = np.isfinite(share) | (view.issues == view.issues[-1])[:, None]
    share = first_known(share, np.ones(1))
    usual = first_known(all_days(LEVEL_DAYS), all_hours(LEVEL_HOURS))
    level = np.where(has_values, share * usual, np.nan)
    scale = np.sqrt(np.maximum(share, SMALLEST_SHARE))
    inputs = {"level/network": root(usual), "level/share": np.log(np.clip(share, 0.5, 2))}

    # Each mean that is missing falls back on the network's, then on the next longer one.
    last_day = level
    for span in (7, 3, 1):
        last_day = first_known(own_days(span), share * all_days(span), last_day)
        inputs[f"days/{span}"] = (root(last_day) - root(level)) / scale
    if not network.empty:
        hour_share = first_known(hour_share, share)
        latest = hour_level = first_known(hour_share * all_hours(LEVEL_HOURS), level)
        spans = {str(span): span for span in SPANS}
        spans |= {"today": view.reach} if view.reach > 0 else {}
        for name, span in sorted(spans.items(), key=lambda item: -item[1]):
            latest = first_known(own_hours(span), hour_share * all_hours(span), latest)
            inputs[f"hours/{name}"] = (root(latest) - root(hour_level)) / scale
        inputs["hours/last change"] = inputs["hours/1"] - inputs["hours/3"]
        # Stations differ in their daily cycle, so one's high evening is another's ordinary one.
        usual = earlier_mean(view.by_hour(own_hours.values, earlier=LEVEL_DAYS)(3))
        inputs["hours/usual"] = (root(usual) - root(hour_level)) / scale

    places = view.places(stations)
    for field in [_nearby(view, parameter, statistic, network), *fields]:
        inputs |= field.around(places)
    inputs.pop(f"others/{parameter}", None)
    inputs |= calendar

    # With the feed a few hours short of midnight, that day already has its statistic.
    nearly_over = view.reach < 0 and view.reach % 24 >= HOURS_A_DAY_NEEDS
    persistence = first_known(own_days(1, back=-nearly_over), last_day)
    issues, rows = len(view.issues), view.days.searchsorted(view.issues)
    table = np.empty((len(inputs), issues, len(stations)))
    for column, values in zip(table, inputs.values(), strict=True):
        column[:] = values
    found = Cases(
        names=list(inputs),
        day=view.issues.to_numpy("datetime64[D]").repeat(len(stations)),
        station=np.tile(stations.to_numpy(object), issues),
        inputs=table.reshape(len(inputs), -1).T,
        persistence=persistence.ravel(),
        level=level.ravel(),
        scale=scale.ravel(),
        observed=np.column_stack([daily[rows + lead - 1].ravel() for lead in LEADS]),
    )
    return found[np.isfinite(found.level)]


def _nearby(view: View, parameter: str, statistic: str, hourly: pd.DataFrame) -> Field:
    """Return the course of the forecast pollutant at the stations that stand for the network."""
    daily = view.daily(parameter, statistic, None if hourly.empty else hourly.columns)
    days = view.by_day(daily)
    inputs = {f"days/nearby {span}": root(days(span)) - root(days(LEVEL_DAYS)) for span in (7, 1)}
    if not hourly.empty:
        hours = view.by_hour(hourly)
        level, now = root(hours(LEVEL_HOURS)), root(hours(2))
        inputs |= {f"hours/nearby {span}": root(hours(span)) - level for span in SPANS}
        inputs["hours/nearby last change"] = root(hours(1)) - root(hours(3))
        inputs["hours/nearby change"] = now - root(hours(2, back=6))
    return Field.of(inputs, view.places(daily.columns))


def _calendar(issues: pd.DatetimeIndex, country: str | None) -> dict[str, Array]:
    days = pd.date_range(issues[0] - DAY, issues[-1] + (len(LEADS) - 1) * DAY).date
    kind = _day_kinds(country)
    rest, holiday = np.array([kind(day) for day in days]).T[:, :, None]
    angle = 2 * np.pi * issues.dayofyear.to_numpy()[:, None] / 365.25
    inputs = {"season/sine": np.sin(angle), "season/cosine": np.cos(angle)}
    inputs["calendar/rest yesterday"] = rest[: len(issues)]
    for lead in LEADS:
        inputs[f"calendar/rest/{lead}"] = rest[lead : lead + len(issues)]
        inputs[f"calendar/holiday/{lead}"] = holiday[lead : lead + len(issues)]
    return inputs


@cache
def _day_kinds(country: str | None) -> Callable[[object], tuple[float, float]]:
    """Return a function that says how far a date is a day of rest, and whether it is a holiday."""
    known = country in holidays.list_supported_countries()
    calendar = holidays.country_holidays(country) if country and known else holidays.HolidayBase()

    def kind(day: pd.Timestamp) -> tuple[float, float]:
        if day in calendar:
            return 1, 1
        if calendar.is_working_day(day):
            return 0, 0
        return (0.5 if calendar.is_weekend(day + DAY) else 1), 0  # half works on its first day

    return cache(kind)


def _share(own: Windows, network: Windows, span: int) -> Array:
    """Return each station's mean over the network's, taken over the times when it had a value."""
    beside = Windows(np.where(np.isfinite(own.values), network.values, np.nan), own.ends)
    return (np.maximum(own(span), 0) + TRACE) / (np.maximum(beside(span), 0) + TRACE)


def _mean(table: pd.DataFrame) -> Array:
    return weighted_mean(table.to_numpy(float), np.ones((table.shape[1], 1)))
