"""Instruments that are certainly broken, and the readings that are left to speak for each station.

This is all that stands between a stored reading and the public. A mere suspicion is not for here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.clock import day_start
from airwatch.events.decisions import Decision, less_cleared, maintenance
from airwatch.events.event import BROKEN, Event
from airwatch.parameters import label
from airwatch.quality import checks
from airwatch.quality.checks import Series
from airwatch.spatial.globe import distance_km
from airwatch.spatial.neighbours import LOCAL_KM, TOWN_KM, nearest
from airwatch.standards import Index
from airwatch.timeseries.history import History

FULL_SCALE = 500  # µg/m³; the ranges of the usual particle analysers end here or above
LONGEST_PLUME = 48  # hours at the ceiling, with no neighbour in bad air
DAYS_LATE = 5  # that a daily value can be
SETTLED_HOURS = 6  # of clean air at the neighbours, before they count against a high reading

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Screened:
    """`readings` lack the hours of broken instruments and of maintenance.

    `at_ceiling` and `low_cost` say which of each pollutant's hours are so, by station. `faults`
    have the cause `stuck`, `unit` or `ceiling`, and name their `instrument` among their facts.
    """

    readings: History
    at_ceiling: dict[str, Mask]
    low_cost: dict[str, Mask]
    faults: list[Event]
    muted: set[str]  # the stations that are under maintenance now


def screen(history: History, index: Index, decisions: Sequence[Decision] = ()) -> Screened:
    """Check every instrument, and let the first that works speak for its station."""
    services = maintenance(decisions)
    history = _by_day_once_hours_stop(history).without(
        (event.station or "", event.parameter, event.started, event.ended or history.as_of)
        for event in services
    )
    hourly, at_ceiling, low_cost, faults, lost = dict(history.hourly), {}, {}, [], []
    for parameter in history.pollutants:
        merged = history.hourly.get(parameter, pd.DataFrame())
        daily = history.daily[parameter]["mean"].drop(columns=merged.columns)
        if not daily.empty:
            series = Series.of(history, parameter, daily)
            found = [*checks.slipped_units(series), *checks.flat_lines(series)]
            found = less_cleared(decisions, found, history.as_of)
            faults += found
            lost += found
        if not merged.empty:
            series, is_sensor = _by_instrument(history, parameter)
            found = less_cleared(decisions, _hourly_faults(history, series, index), history.as_of)
            hours_and_masks = _station_hours(history, series, is_sensor, found)
            hourly[parameter], at_ceiling[parameter], low_cost[parameter] = hours_and_masks
            faults += found
            alone = series.table.columns.drop_duplicates(keep=False)
            lost += [fault for fault in found if fault.station in alone]
    readings = replace(history, hourly={}, instruments={}).without(
        (fault.station or "", fault.parameter, *period)
        for fault in lost
        if fault.cause in BROKEN
        for period in fault.periods(history.as_of)
    )
    muted = {
        e.station or "" for e in services if e.started <= history.as_of < (e.ended or e.started)
    }
    return Screened(replace(readings, hourly=hourly), at_ceiling, low_cost, faults, muted)


def is_clean_nearby(history: History, index: Index, station: str, parameter: str) -> bool:
    """Return whether a station's neighbours have all been below the alert level for some hours."""
    table = history.hourly.get(parameter)
    if table is None or station not in table:
        return False
    nearby = _highest_nearby(table, history.stations, station)[-SETTLED_HOURS:]
    return bool(np.fmax.reduce(nearby) < _alert_threshold(index, parameter))


def _by_day_once_hours_stop(history: History) -> History:
    """Take a station that has gone over to daily values for a daily one."""
    hourly = dict(history.hourly)
    for parameter in hourly.keys() & set(history.pollutants):
        table, days = hourly[parameter], history.daily[parameter]["mean"].iloc[-DAYS_LATE:]
        stopped = table.columns[np.isnan(table.to_numpy()[-24:]).all(axis=0)]
        changed = [
            station
            for station in stopped[days[stopped].notna().any().to_numpy()]
            if not history.has_value_after(
                station, parameter, day_start(days[station].last_valid_index(), history.timezone)
            )
        ]
        if changed:
            hourly[parameter] = table.drop(columns=changed)
    return replace(history, hourly=hourly)


def _by_instrument(history: History, parameter: str) -> tuple[Series, Mask]:
    """Return a column for each instrument, under its station's name, and which are sensors."""
    series = Series.of(history, parameter, history.hourly[parameter])
    listed = history.series[history.series["parameter"] == parameter]
    sensors = listed[listed["low_cost"].astype(bool)]
    first = dict(zip(listed["station"][::-1], listed["instrument"][::-1], strict=True))
    table, stations = series.table, series.table.columns
    names = [(station, first.get(station, "")) for station in stations.tolist()]
    if (several := history.instruments.get(parameter)) is not None:
        several = several.loc[:, several.columns.isin(stations, level="station")]
        alone = ~stations.isin(several.columns.get_level_values("station"))
        names = [name for name, kept in zip(names, alone, strict=True) if kept]
        names += several.columns.tolist()
        table = pd.concat([table.loc[:, alone], several.droplevel("instrument", axis=1)], axis=1)
        series = replace(series, table=table, nearby=series.nearby[table.columns])
    cheap = set(zip(sensors["station"], sensors["instrument"], strict=True))
    is_sensor = np.array([name in cheap for name in names])
    return replace(series, instruments=[instrument for _, instrument in names]), is_sensor


def _hourly_faults(history: History, series: Series, index: Index) -> list[Event]:
    # A slipped unit makes most readings impossible, so those are looked at too.
    everything = history.with_flagged(series.parameter, series.table, series.instruments)
    slips = list(checks.slipped_units(replace(series, table=everything)))
    flats = [
        flat
        for flat in checks.flat_lines(series)
        if not any(_column(series, s) == _column(series, flat) and s.overlaps(flat) for s in slips)
    ]
    if not flats:
        return slips
    # Stuck neighbours must not bear each other out.
    others = series.table.mask(_hours_of(history, series, slips + flats))
    return slips + [_stuck_or_at_ceiling(history, series, others, each, index) for each in flats]


def _stuck_or_at_ceiling(
    history: History, series: Series, others: pd.DataFrame, flat: Event, index: Index
) -> Event:
    """A flat line at the top of very bad air is the end of the analyser's range."""
    parameter, station, column = series.parameter, flat.station or "", _column(series, flat)
    rows = history.rows_between(series.table, flat.started, flat.ended or history.as_of)
    value, own = series.table.iloc[rows.start, column], others.iloc[: rows.start, column]
    bad = _alert_threshold(index, parameter)
    full_scale = value >= max(FULL_SCALE, bad)
    if not (full_scale or value >= 4 * bad) or own.iloc[-72:].max() > 1.05 * value:
        return flat
    by_station = others.T.groupby(level=0).max().T
    nearby = _highest_nearby(by_station, history.stations, station, same_town=True)[rows]
    climbed, lately = own.iloc[-3:].max() >= bad, np.fmax.reduce(nearby[-SETTLED_HOURS:])
    # With clean air next door, it takes both signs of a plume. With no neighbour, one is enough.
    is_plume = (climbed and full_scale) if lately < bad else (climbed or full_scale)
    is_ceiling = lately >= bad or (is_plume and len(nearby) <= LONGEST_PLUME)
    if not is_ceiling:
        return flat
    detail = (
        f"{label(parameter)} at {station} has held at {value:g} µg/m³, so the analyser looks to be "
        f"at its ceiling. The readings count, as at least {value:g}."
    )
    return replace(flat, cause="ceiling", detail=detail)


def _highest_nearby(
    table: pd.DataFrame, stations: pd.DataFrame, station: str, same_town: bool = False
) -> NDArray[np.float64]:
    """Return each hour's highest value at a station's neighbours, less those known to be far."""
    others = table.columns[nearest(table, stations)[table.columns.get_loc(station)]]
    places = stations.reindex([station, *others], columns=["latitude", "longitude", "area"])
    north, east = places[["latitude", "longitude"]].to_numpy(float).T
    km = distance_km(north[0], east[0], north[1:], east[1:])
    far = km > (TOWN_KM if same_town else LOCAL_KM)
    if same_town:
        areas = places["area"].fillna("").to_numpy()
        far |= np.isnan(km) & (areas[1:] != areas[0])
    return np.asarray(np.fmax.reduce(table[others[~far]].to_numpy(float), axis=1, initial=np.nan))


def _alert_threshold(index: Index, parameter: str) -> float:
    if parameter not in index.pollutants:
        return np.inf
    return index.episode_threshold(parameter, index.alert_level)


def _station_hours(
    history: History, series: Series, is_sensor: Mask, faults: list[Event]
) -> tuple[pd.DataFrame, Mask, Mask]:
    """Return each station's hours, and which are at a ceiling and which from a low-cost sensor."""
    broken = _hours_of(history, series, [fault for fault in faults if fault.cause in BROKEN])
    capped = _hours_of(history, series, [fault for fault in faults if fault.cause == "ceiling"])
    values = np.where(broken, np.nan, series.table)
    sensor = np.tile(is_sensor, (len(values), 1))
    stations = series.table.columns
    stands_in = stations.duplicated()
    for later in np.flatnonzero(stands_in)[::-1]:
        first, second = values[:, later - 1], values[:, later]
        # It takes hours to be sure of a fault, and smoke at the second instrument cannot wait.
        is_live = ~_is_failing(second)
        outread = _is_failing(first) & is_live & (second > 2 * np.abs(first) + 15)
        if is_sensor[later] <= is_sensor[later - 1]:  # of two equals far apart, believe the warning
            outread |= (second > 5 * np.abs(first) + 50) & (second < checks.SLIPPED_HIGH) & is_live
        takes_over = np.isnan(first) | outread | (capped[:, later - 1] & (second > first))
        for table in (values, capped, sensor):
            table[takes_over, later - 1] = table[takes_over, later]
    order = history.hourly[series.parameter].columns
    kept = np.flatnonzero(~stands_in)[stations[~stands_in].get_indexer(order)]
    hours = pd.DataFrame(values[:, kept], series.table.index, order, copy=False)
    return hours, capped[:, kept], sensor[:, kept]


def _is_failing(values: NDArray[np.float64]) -> Mask:
    """Return the hours that repeat the one before, or that follow a fall as of a slipped unit."""
    hours = pd.Series(values)
    fallen = hours * checks.SLIP_JUMP <= hours.rolling(checks.SLIP_HOURS, min_periods=1).max()
    return np.asarray((hours == hours.ffill().shift()) | fallen)


def _hours_of(history: History, series: Series, faults: list[Event]) -> Mask:
    mask = np.zeros(series.table.shape, bool)
    for fault in faults:
        for period in fault.periods(history.as_of):
            mask[history.rows_between(series.table, *period), _column(series, fault)] = True
    return mask


def _column(series: Series, fault: Event) -> int:
    columns = np.flatnonzero(series.table.columns == fault.station).tolist()
    return next(int(n) for n in columns if series.instruments[n] == fault.facts["instrument"])
