"""Reporting areas: the places that are told about their air."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from airwatch.spatial.globe import EARTH_RADIUS_KM, distance_km, unit_vectors
from airwatch.spatial.neighbours import TOWN_KM

# The EEA and AURN give a station's surroundings as its area, and "urban" is no place.
SURROUNDINGS = re.compile(r"(sub)?urban|rural([- ](regional|near ?city|remote))?|unknown", re.I)
COLUMNS = ["area", "latitude", "longitude"]


def reporting_areas(stations: pd.DataFrame, stored: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return each station's `area`, with the centre of any that airwatch has made up.

    A station keeps its `stored` group, whichever others come or go, unless it has been moved.
    """
    stations = stations.reindex(columns=["name", *COLUMNS])
    listed = stations["area"].dropna().astype(str)
    listed = listed[~listed.str.fullmatch(SURROUNDINGS)]
    rows: dict[str, tuple[Any, ...]] = {s: (area, np.nan, np.nan) for s, area in listed.items()}
    rest = stations.drop(listed.index).astype({"latitude": float, "longitude": float})
    groups = (pd.DataFrame(columns=COLUMNS) if stored is None else stored).dropna()
    taken = {*listed, *groups["area"]}

    def new_name(station: str) -> str:
        name = rest.at[station, "name"] if pd.notna(rest.at[station, "name"]) else station
        name = f"{name} ({station})" if name in taken else name
        taken.add(name)
        return str(name)

    located = rest.dropna(subset=["latitude", "longitude"])
    if len(groups):
        own = groups.reindex(located.index)
        stays = _km(located, own) <= TOWN_KM
        rows |= zip(own.index[stays], own[stays].itertuples(index=False), strict=True)
        located = located[~stays]
        centres = groups.drop_duplicates("area")
        for station in located.index:
            distances = _km(located.loc[station], centres)
            if distances.min() <= TOWN_KM:
                rows[station] = tuple(centres.iloc[distances.argmin()])
        located = located[~located.index.isin(rows)]
    for members in _towns(located):
        centre = located.loc[members[0]]
        named = rest.loc[members, "name"].first_valid_index() or members[0]
        rows |= dict.fromkeys(members, (new_name(named), centre.latitude, centre.longitude))
    for station in rest.index[~rest.index.isin(rows)]:
        rows[station] = new_name(station), np.nan, np.nan
    return pd.DataFrame([rows[station] for station in stations.index], stations.index, COLUMNS)


def _towns(located: pd.DataFrame) -> list[list[str]]:
    """Return groups, each led by the station that has the most ungrouped others round it."""
    if located.empty:
        return []
    points = unit_vectors(located["latitude"], located["longitude"])
    near = KDTree(points).query_ball_point(points, TOWN_KM / EARTH_RADIUS_KM)
    around, free = np.array([len(others) for others in near]), np.ones(len(points), bool)
    towns = []
    while free.any():
        centre = int(np.where(free, around, 0).argmax())
        members = [centre, *(n for n in near[centre] if free[n] and n != centre)]
        for member in members:
            free[member] = False
            around[near[member]] -= 1
        towns.append(located.index[members].tolist())
    return towns


def _km(places: pd.DataFrame | pd.Series, centres: pd.DataFrame) -> np.ndarray:
    ends = (each[axis] for each in (places, centres) for axis in ("latitude", "longitude"))
    return distance_km(*(np.asarray(degrees, float) for degrees in ends))
