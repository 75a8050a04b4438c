import json

import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.quality.validation import load_expectations, validate
from airwatch.sources.normalise import normalise
from tests.support import readings


def checked(folder, *frames, suite=None, name="local"):
    if suite is not None:
        (folder / f"{name}.json").write_text(json.dumps({"name": name, "expectations": suite}))
    return validate(normalise(pd.concat(frames), 25), load_expectations(folder))


def expect(kind, severity="critical", **kwargs):
    return {"type": f"expect_{kind}", "kwargs": kwargs, "severity": severity}


def test_only_impossible_values_are_flagged(tmp_path):
    humidity = readings([50, 140], parameter="humidity", raw_unit="%")
    result = checked(tmp_path, readings([-3, 1847, 50000, -500]), humidity)
    assert result["flag"].tolist() == ["ok", "ok", "invalid", "invalid", "ok", "invalid"]
    assert "pm25" in result["reason"][2]
    assert "10000" in result["reason"][2]


def test_every_bad_row_is_flagged_even_a_repeated_one(tmp_path):
    result = checked(tmp_path, readings([1e6] * 300), readings([5] * 300))
    assert result["flag"].tolist() == ["invalid"] * 300 + ["ok"] * 300


def test_a_workspace_can_compare_pollutants(tmp_path):
    pair = {"column_A": "pm10", "column_B": "pm25", "ignore_row_if": "either_value_is_missing"}
    suite = [expect("column_pair_values_a_to_be_greater_than_b", "warning", **pair)]
    others = readings([20, 20], parameter="pm10"), readings([1, 1], parameter="no2")
    result = checked(tmp_path, readings([10, 30, 30]), *others, suite=suite)
    assert result["flag"].tolist() == ["ok", "suspect", "ok", "ok", "suspect", "ok", "ok"]


def test_a_suite_of_the_same_name_replaces_the_built_in_one(tmp_path):
    assert checked(tmp_path, readings([1e6]), suite=[], name="pollutants")["flag"][0] == "ok"


def test_a_critical_expectation_of_the_whole_batch_refuses_it(tmp_path):
    suite = [expect("column_mean_to_be_between", column="pm25", max_value=100)]
    with pytest.raises(AirwatchError, match="nothing was stored"):
        checked(tmp_path, readings([500, 600]), suite=suite)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (expect("column_values_to_be_betwen", column="pm25"), "betwen"),
        (expect("column_values_to_not_be_null", column="PM2.5"), "no column 'PM2.5'"),
    ],
)
def test_a_misspelt_suite_is_an_error_and_not_a_pass(tmp_path, entry, cause):
    with pytest.raises(AirwatchError, match=f"local.json.*{cause}"):
        checked(tmp_path, readings([1]), suite=[entry])
