import numpy as np
import pytest

from airwatch.patterns.names import name_day


@pytest.mark.parametrize(
    ("scores", "name"),
    [
        ([0, 0.2, -0.3, 0, 0], "typical"),
        ([-1, -1, -1, 0.2, -1], "clean"),
        ([-2, -2, -2, 0, -2], "very clean"),
        ([0, 0, 0, -1, 0], "low O3"),
        ([np.nan, 1, np.nan, 0, 0], "high PM10"),
        ([0.6, 0, 0, -2, 0.9], "high PM2.5 and CO"),
        ([2, 2, 0, 1, 0], "very high PM2.5, PM10 and O3"),
        ([1, 1, 1, -1, 1.3], "high in all but O3"),
        ([2, 2, 2, 2, 2], "very high in all pollutants"),
    ],
)
def test_names(scores, name):
    assert name_day(np.array(scores), ["pm25", "pm10", "no2", "o3", "co"]) == name
