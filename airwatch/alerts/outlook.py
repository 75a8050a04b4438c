"""The forecast for a network as a whole, in the index's categories."""

import pandas as pd

from airwatch.parameters import STATISTICS, label
from airwatch.standards import Index
from airwatch.standards.edition import HOURS

KEYS = ["parameter", "statistic", "day"]


def outlook(forecasts: pd.DataFrame, index: Index, alert_level: int | None = None) -> pd.DataFrame:
    """Return one row a day: the worst pollutant, at the station in the middle of the network.

    `alarming` says whether it would make an episode at the alert level.
    """
    rows = []
    wanted = {(parameter, index.statistic(parameter)) for parameter in index.pollutants}
    ordered = forecasts.sort_values("forecast")
    records = ordered[[*KEYS, "forecast", "lower", "upper", "model"]]
    for (parameter, statistic, _), members in ordered.groupby(KEYS).indices.items():
        if (parameter, statistic) in wanted:
            middle = records.iloc[members[(len(members) - 1) // 2]].to_dict()
            hours, level = HOURS[statistic], alert_level or index.alert_level
            threshold = index.threshold(parameter, level, hours)
            if hours == index.episode_hours(parameter):
                threshold = index.episode_threshold(parameter, level)
            share = middle["forecast"] / threshold
            category = max(1, int(index.levels(parameter, middle["forecast"], hours)))
            rows.append(middle | {"alarming": share >= 1, "level": category, "share": share})
    if not rows:
        return pd.DataFrame({"day": [], "level": [], "alarming": pd.Series(dtype=bool)})
    worst_last = pd.DataFrame(rows).sort_values(["day", "alarming", "level", "share"])
    return worst_last.groupby("day").tail(1)


def describe(days: pd.DataFrame, index: Index) -> list[str]:
    return [
        f"{day.day:%a %d %b}: {index.category(day.level).name}. {label(day.parameter)} "
        f"{STATISTICS[day.statistic]} {day.forecast:.0f} µg/m³ "
        f"(90 % range {day.lower:.0f} to {day.upper:.0f})"
        + (", from a baseline." if day.model.startswith("baseline") else ".")
        for day in days.itertuples()
    ]
