"""Fault checks on a series' own readings. Each yields events, and leaves the values alone.

A table is hours by stations, or days by stations for those that report only days.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial

import numpy as np
import pandas as pd

from airwatch.clock import DAY
from airwatch.events.event import Event
from airwatch.parameters import label
from airwatch.spatial.neighbours import nearest, neighbour_quantile
from airwatch.timeseries.averages import quantile
from airwatch.timeseries.history import History
from airwatch.timeseries.spells import instant, spells

FLAT_HOURS, FLAT_DAYS = 8, 5
FLAT_GAP = {"hours": 6, "days": 2}  # the same value on both sides of a longer one is no flat line
BY_CHANCE = 1e-7
SLIP_JUMP = 200  # times, from one reading to the next; no plume arrives so fast
SLIP_HOURS = 4
SLIPPED_HIGH = 1500  # µg/m³
SLIPPED_TIMES = 600  # what it read before, or what its neighbours read
SLIPPED_LONG = 400  # the same after a day, or downwards
SPIKE = 5  # times the hours on either side
INVERTED_HOURS = 18


@dataclass(frozen=True)
class Series:
    """One pollutant's table, and the median of each station's neighbours.

    With `instruments`, a station has a column for each of its own.
    """

    parameter: str
    table: pd.DataFrame
    nearby: pd.DataFrame
    timezone: str
    instruments: Sequence[str] = ()

    @classmethod
    def of(cls, history: History, parameter: str, table: pd.DataFrame) -> "Series":
        nearby = neighbour_quantile(table, nearest(table, history.stations), lower=True)
        return cls(parameter, table, nearby, history.timezone)

    @property
    def rows(self) -> str:
        return "days" if self.table.index.tz is None else "hours"

    def fault(self, cause: str, column: int, first: int, after: int, evidence: str) -> Event:
        """Return a fault over some rows. It is under way until a later reading says otherwise."""
        station, index = self.table.columns[column], self.table.index
        over = self.table.iloc[after:, column].notna().any()
        instrument = self.instruments[column] if self.instruments else None
        which = f"(instrument {instrument}) " if (self.table.columns == station).sum() > 1 else ""
        return Event(
            kind="fault",
            station=station,
            parameter=self.parameter,
            started=instant(index, first, self.timezone),
            ended=instant(index, after, self.timezone) if over else None,
            detail=f"{label(self.parameter)} at {station} {which}{evidence}",
            stations=(station,),
            cause=cause,
            facts={"instrument": instrument, "highest": self.table.iloc[first:after, column].max()},
        )


def flat_lines(series: Series) -> Iterator[Event]:
    values, needed = series.table.to_numpy(), FLAT_HOURS if series.rows == "hours" else FLAT_DAYS
    bridged = series.table.ffill(limit=FLAT_GAP[series.rows]).to_numpy()
    tally = cache(partial(_tally, values))
    for column, first, last in spells(bridged[1:] == bridged[:-1], needed - 1):
        rows = first + np.flatnonzero(np.isfinite(values[first : last + 1, column]))
        if (
            len(rows) >= needed
            and _chance(values, column, rows, tally(values[rows[0], column])) <= BY_CHANCE
        ):
            evidence = (
                f"read exactly {values[first, column]:g} µg/m³ for {len(rows)} {series.rows}, "
                "so the instrument looks stuck."
            )
            yield series.fault("stuck", column, first, int(rows[-1]) + 1, evidence)


def _tally(values: np.ndarray, value: float) -> np.ndarray:
    """Return how often each station read a value, and how often it then read it again."""
    seen = values == value
    return np.stack([seen.sum(axis=0), (seen[1:] & seen[:-1]).sum(axis=0)])


def _chance(values: np.ndarray, column: int, rows: np.ndarray, tally: np.ndarray) -> float:
    """Return the probability of so long a run, from how often this value repeats outside it.

    A coarse instrument at its detection limit repeats itself for days, and is not stuck.
    """
    own = values[:, column]
    in_run = np.array([len(rows), (np.diff(rows) == 1).sum()])
    usual = ((own[1:] == own[:-1]).sum() - in_run[1] + 1) / (np.isfinite(own).sum() - in_run[0] + 5)
    # A rare value says little, so the series' overall rate counts for five observations.
    counts = tally[:, column] - in_run, tally.sum(axis=1) - in_run
    return float(max((again + 5 * usual) / (seen + 5) for seen, again in counts) ** (len(rows) - 1))


def slipped_units(series: Series) -> Iterator[Event]:
    """Find readings that jump by about a thousand times, as between mg/m³ and µg/m³."""
    values = np.where(series.table.to_numpy() > 0, series.table, np.nan)
    nearby = np.where(series.nearby.to_numpy() > 0, series.nearby, np.nan)
    before = pd.DataFrame(values).ffill().shift().to_numpy()
    jumps = values / np.where(np.isnan(before), nearby, before)  # a first reading has no past
    needed = SLIP_HOURS if series.rows == "hours" else 1
    done: dict[int, int] = {}  # the row up to which each column is explained
    for first, column in np.argwhere((jumps >= SLIP_JUMP) | (jumps <= 1 / SLIP_JUMP)).tolist():
        if first < done.get(column, 0):
            continue
        own, high = values[:, column], jumps[first, column] > 1
        earlier = own[:first][np.isfinite(own[:first])]
        usual = np.median(earlier[-3:]) if len(earlier) else nearby[first, column]
        # How many times each later reading is off its own past, and off its neighbours.
        off = np.array([own / usual, own / nearby[:, column]])[:, first:] ** (1 if high else -1)
        stays = (off[1] > 30) | (off[0] > 30 if high else _too_clean(own[first:], earlier, off[1]))
        back = np.flatnonzero(~stays & np.isfinite(own[first:]))
        length = int(back[0]) if len(back) else len(stays)
        if np.isfinite(own[first:][:length]).sum() < needed:
            continue
        typical, times = np.nanmedian(own[first:][:length]), np.nanmax(quantile(off.T[:length]))
        # A plume can come as fast, but is seldom so many times the air round it for so long.
        enough = SLIPPED_TIMES if high and length < 24 and needed > 1 else SLIPPED_LONG
        if times >= enough and (typical >= SLIPPED_HIGH or not high):
            done[column] = first + length + 1  # the jump back is no new slip
            evidence = (
                f"read about {typical:.4g} µg/m³, a thousand times too "
                f"{'high' if high else 'low'} at a stroke, so its unit seems to have slipped."
            )
            yield series.fault("unit", column, first, first + length, evidence)


def _too_clean(values: np.ndarray, earlier: np.ndarray, below_nearby: np.ndarray) -> np.ndarray:
    """The end of a plume is as steep a fall, but only to the air that the place is used to."""
    if len(earlier) < SLIP_HOURS:
        return np.zeros(len(values), bool)
    median = np.median(earlier)
    return np.asarray((values < min(median / 4, max(2, median / 100))) & ~(below_nearby < 4))


def spikes(series: Series, others: list[pd.DataFrame]) -> Iterator[Event]:
    """Find single hours that neither the next, the neighbours nor other pollutants bear out."""
    table = series.table
    values, sides = table.to_numpy(), np.maximum(table.shift(), table.shift(-1)).to_numpy()
    floor = 3 * np.maximum(quantile(values, 0.98), 10)
    alone = (values > SPIKE * sides) & (values > floor) & ~(series.nearby.to_numpy() > values / 3)
    for row, column in zip(*np.nonzero(alone), strict=True):
        station = table.columns[column]
        around = [other[station].iloc[row - 1 : row + 2] for other in others if station in other]
        if not any(hours.iloc[1] > 2 * hours.iloc[[0, 2]].max() + 5 for hours in around):
            evidence = (
                f"read {values[row, column]:.0f} µg/m³ for one hour, between hours of at most "
                f"{sides[row, column]:.0f}, and nothing else rose with it."
            )
            yield series.fault("spike", int(column), int(row), int(row) + 1, evidence)


def inverted_particles(fine: Series, coarse: Series) -> Iterator[Event]:
    """PM2.5 is a part of PM10. Blame whichever of the two is further from what is expected."""
    shared = fine.table.columns.intersection(coarse.table.columns)
    pm25, pm10 = fine.table[shared], coarse.table[shared]
    inverted = (pm25 > 1.5 * pm10 + 15).to_numpy()
    lasting = pd.DataFrame(inverted).rolling(12, min_periods=1).max()
    for column, first, after in spells(lasting, INVERTED_HOURS):
        rows = first + np.flatnonzero(inverted[first:after, column])
        if len(rows) >= INVERTED_HOURS:
            station = shared[column]
            blamed = max((coarse, fine), key=lambda series: _log_departure(series, station, rows))
            evidence = (
                f"cannot be right: PM2.5 averaged {pm25[station].iloc[rows].mean():.0f} µg/m³ and "
                f"PM10 only {pm10[station].iloc[rows].mean():.0f} over {len(rows)} hours."
            )
            end = len(pm25) if after == len(pm25) else int(rows[-1]) + 1
            yield blamed.fault(
                "inverted", blamed.table.columns.get_loc(station), first, end, evidence
            )


def _log_departure(series: Series, station: str, rows: np.ndarray) -> float:
    own = series.table[station]
    expected = series.nearby[station].iloc[rows].fillna(own.median()).mean()
    return float(abs(np.log1p(max(own.iloc[rows].mean(), 0)) - np.log1p(max(expected, 0))))


def flagged_on_arrival(history: History) -> Iterator[Event]:
    """Make one event of a series' impossible or doubted readings that lie within a day."""
    for (station, parameter), rows in history.flagged.groupby(["station", "parameter"]):
        for _, spell in rows.groupby((rows["start"].diff() > DAY).cumsum()):
            worst, last = spell.loc[spell["value"].abs().idxmax()], spell.iloc[-1]
            end = last["start"].to_pydatetime() + timedelta(minutes=int(last["minutes"]))
            verdict = "cannot be right" if worst["flag"] == "invalid" else "is in doubt"
            yield Event(
                kind="fault",
                station=station,
                parameter=parameter,
                started=spell["start"].iloc[0].to_pydatetime(),
                ended=end if history.has_value_after(station, parameter, end) else None,
                detail=f"{label(parameter)} at {station} {verdict} in {len(spell)} of its "
                f"readings, such as {worst['value']:.6g} µg/m³: {worst['reason'].rstrip('.')}.",
                stations=(station,),
                cause=worst["flag"],
            )
