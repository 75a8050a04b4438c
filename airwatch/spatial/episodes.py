"""Regional episodes: bad air that a station's neighbours confirm."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from airwatch.averages import local_days, running_mean
from airwatch.events import Event, Review
from airwatch.history import History
from airwatch.parameters import label
from airwatch.spatial.neighbours import among, nearest
from airwatch.spells import instant, spells
from airwatch.standards import Index

CLEARS_AT = 0.8  # of the level that opens an episode, so that hovering round it is one episode
LULL_HOURS = 72
GROUP = 5  # a station and its four nearest


def current_levels(history: History, parameter: str, hours: int) -> pd.DataFrame:
    """Return hours by stations of a pollutant's running mean over some `hours`.

    At a station that reports only days, each hour holds its day's value.
    """
    means = history.daily[parameter]["mean"]
    levels = means.reindex(local_days(history.hours, history.timezone)).set_axis(history.hours)
    if (hourly := history.hourly.get(parameter)) is not None:
        running = running_mean(hourly, hours).where(hourly.notna())
        levels = pd.concat([running, levels.drop(columns=hourly.columns)], axis=1)
    return levels


def averaging(hours: int) -> str:
    return "hourly mean" if hours == 1 else f"{hours}-hour mean"


def find_episodes(
    history: History, index: Index, level: int, pollutants: Sequence[str] = ()
) -> Review:
    """Find the spells in which most stations of some neighbourhood reach an index level."""
    review = Review("episode")
    for parameter in pollutants or history.pollutants:
        if parameter not in index.pollutants:
            continue
        levels = current_levels(history, parameter, index.episode_hours(parameter))
        levels = levels.dropna(axis=1, how="all")
        if levels.empty:
            continue
        groups = np.c_[np.arange(levels.shape[1]), nearest(levels, history.stations, GROUP - 1)]
        medians = among(levels, groups, lower=True).to_numpy()
        around = medians.copy(order="F")  # the highest median of a neighbourhood that it is in
        for centre, members in enumerate(groups):
            around[:, members] = np.fmax(around[:, members], medians[:, [centre]])
        # A station that is the only one left reporting has to speak for the region.
        alone = levels.notna().rolling(24, min_periods=1).max().sum(axis=1) == 1
        around = np.where(alone.to_numpy()[:, None], levels, around)
        review.found.extend(_episodes(levels, around, parameter, index, level, history.timezone))
        if np.isfinite(around[-LULL_HOURS:]).any():
            review.checked.add((None, parameter))
    return review


def _episodes(
    levels: pd.DataFrame, around: np.ndarray, parameter: str, index: Index, level: int, zone: str
) -> Iterator[Event]:
    hours, threshold = index.episode_hours(parameter), index.episode_threshold(parameter, level)
    regional = pd.Series(np.fmax.reduce(around, axis=1), levels.index)
    # A running mean's last bits are noise, and must not decide which side of an edge it is on.
    opens = regional.to_numpy().round(8) >= threshold
    # A station that is high on its own, far from the region, is no part of the episode.
    above = np.minimum(levels.to_numpy(), around).round(8) >= threshold
    reporting = levels.notna().to_numpy()
    clean = (regional < CLEARS_AT * threshold).to_numpy()
    calm_hours = max(3, 24 - hours)  # an ozone episode does not end every night

    after = 0
    for _, first, last in spells(opens):
        if first < after:
            continue
        # The all-clear must come from the stations that were affected.
        affected = above[first:last].any(axis=0)
        proven = clean & (reporting[:, affected].mean(axis=1) >= 0.5)
        known = np.flatnonzero(proven | (regional >= CLEARS_AT * threshold).to_numpy())
        known = known[known >= last]
        calm = next(spells(proven[known], calm_hours), None)
        after = int(known[calm[1]]) if calm else len(levels)
        # Without them it stays open, until a new one follows days of clean air at the others.
        lull = next(spells(clean[last:after], LULL_HOURS), None)
        if lull and opens[last + lull[2] : after].any():
            calm, after = lull, last + lull[1]

        stations = levels.columns[above[first:after].any(axis=0)]
        peak = regional.iloc[first:after].max()
        worst = index.category(max(1, int(index.levels(parameter, peak, hours))))
        yield Event(
            kind="episode",
            station=None,
            parameter=parameter,
            started=instant(levels.index, first, zone),
            ended=instant(levels.index, after, zone) if calm else None,
            detail=f"{label(parameter)} reached {peak:.0f} µg/m³ across the area "
            f"({averaging(hours)}, {worst.name}), and {threshold:.0f} µg/m³ or more at "
            f"{len(stations)} of {levels.shape[1]} stations.",
            level=worst.level,
            stations=tuple(stations),
            facts={
                "peak": peak,
                "threshold": threshold,
                "hours": hours,
                **_trend(regional.dropna()),
            },
        )


def _trend(regional: pd.Series) -> dict[str, object]:
    now, before = regional.iloc[-1], regional.iloc[-7:].iloc[0]
    trend = "rising" if now > 1.05 * before else "falling" if now < 0.95 * before else "steady"
    return {"now": now, "trend": trend}
