import numpy as np
import pandas as pd
import pytest

from airwatch.forecast.verification import forecast_indicator, scores


def test_fairmodes_indicator_equals_its_check_value():
    rows = pd.DataFrame({"station": ["a"], "persistence": 40, "observed": 60, "forecast": 50})
    assert forecast_indicator(rows, "pm25")["a"] == pytest.approx(0.301, abs=0.0005)


def test_scores_equal_those_worked_out_by_hand():
    rows = pd.DataFrame(
        {
            "forecast": [80, 70, 90, 10, 500, 500],
            "observed": [90, 80, 70, 10, np.nan, 1],
            "persistence": [70, 60, 50, 30, 1, np.nan],
        }
    ).assign(station="a", lead=1, climatology=50, lower=20, upper=85)
    found = scores(rows, "so2", 75).iloc[0]
    expected = {"rows": 4, "rmse": 150**0.5, "mae": 10, "bias": 0, "persistence_rmse": 20}
    expected |= {"skill_persistence": 1 - 150**0.5 / 20, "climatology_rmse": 1125**0.5}
    expected |= {"hits": 1, "misses": 1, "false_alarms": 1, "csi": 1 / 3}
    expected |= {"coverage": 0.5, "coverage_top_tenth": 1}
    assert found[list(expected)].to_dict() == pytest.approx(expected)
    assert "mqi_f" not in found
