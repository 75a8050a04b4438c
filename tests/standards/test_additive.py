from datetime import date

import pandas as pd
import pytest

from airwatch.standards import load_index

COLUMNS = {"FSP": "pm25", "RSP": "pm10", "NO2": "no2", "O3": "o3", "SO2": "so2"}


@pytest.mark.parametrize(("file", "station"), [("hk", "Central"), ("tc", "Tung Chung")])
def test_hong_kong_agrees_with_the_published_index(shared, file, station):
    """The published index came from raw readings, and the exports are validated ones."""
    folder = shared / "data/hong-kong"
    months = [pd.read_csv(path, skiprows=7, dtype=str) for path in sorted(folder.glob("aqhi/*"))]
    published = pd.concat(months).query("Hour != 'Daily Max'")[station].replace("10+", "11")
    published = pd.to_numeric(published, errors="coerce").reset_index(drop=True)  # * is borrowed
    hours = pd.read_csv(folder / f"{file}-air_hourly2017.csv", skiprows=11, na_values="N.A.")
    assert len(published) == 8760 == len(hours) - 24

    index = load_index("hong-kong", date(2017, 6, 1))
    means = hours[list(COLUMNS)].rename(columns=COLUMNS).rolling(3).mean().dropna()
    ours = means.apply(
        lambda row: index.evaluate({(p, 3): row[p] for p in row.index}).index, axis=1
    )
    gap = (ours - published).dropna().abs()
    print(
        f"{station}: {len(gap)} hours, {(gap == 0).mean():.1%} equal, {(gap <= 1).mean():.2%} near"
    )
    assert len(gap) > 7000
    assert (gap == 0).mean() > 0.98
    assert gap.max() <= 1
