"""The forecast for a network as a whole, in the index's categories."""

import pandas as pd

from airwatch.parameters import STATISTICS, label
from airwatch.standards import Index
from airwatch.standards.edition import HOURS


def outlook(forecasts: pd.DataFrame, index: Index) -> pd.DataFrame:
    """Return one row a day: the worst pollutant, at the station in the middle of the network."""
    rows = []
    for (parameter, statistic, day), group in forecasts.groupby(["parameter", "statistic", "day"]):
        if parameter in index.pollutants and statistic == index.statistic(parameter):
            middle = group.sort_values("forecast").iloc[(len(group) - 1) // 2]
            hours = HOURS[statistic]
            rows.append(
                middle[["forecast", "lower", "upper", "model", "statistic"]].to_dict()
                | {
                    "day": day,
                    "parameter": parameter,
                    "level": int(index.levels(parameter, middle["forecast"], hours)),
                    "share": middle["forecast"] / index.threshold(parameter, 3, hours),
                }
            )
    if not rows:
        return pd.DataFrame(columns=["day", "level"])
    return pd.DataFrame(rows).sort_values(["day", "level", "share"]).groupby("day").tail(1)


def describe(days: pd.DataFrame, index: Index) -> list[str]:
    return [
        f"{day.day:%a %d %b}: {index.category(day.level).name}. {label(day.parameter)} "
        f"{STATISTICS[day.statistic]} {day.forecast:.0f} µg/m³ "
        f"(90 % range {day.lower:.0f} to {day.upper:.0f})"
        + (", from a baseline." if day.model.startswith("baseline") else ".")
        for day in days.itertuples()
    ]
