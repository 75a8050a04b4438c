import numpy as np
import pandas as pd
import pytest

from airwatch.errors import AirwatchError
from airwatch.quality.calibration import Correction, Score, calibrate


def pairs(rows=400, freq="h"):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"sensor": random.uniform(10, 100, rows), "humidity": random.uniform(20, 90, rows)},
        pd.date_range("2025-01-01", periods=rows, freq=freq, tz="UTC"),
    )
    # Barkjohn's correction for PurpleAir sensors.
    exact = 0.524 * table["sensor"] - 0.0862 * table["humidity"] + 5.75
    return table.assign(reference=exact + random.normal(0, 0.2, rows))


def test_a_known_correction_is_recovered_without_needless_terms():
    fit = calibrate(pairs().sample(frac=1, random_state=0))
    found = fit.correction
    assert (found.intercept, found.slope, found.humidity_slope, found.interaction) == pytest.approx(
        (5.75, 0.524, -0.0862, 0), rel=0.02
    )
    assert (fit.fitted, fit.tested, fit.tested_from) == (280, 120, pairs().index[280])
    assert fit.after.rmse == pytest.approx(0.2, rel=0.2)


def test_the_later_pairs_take_no_part_in_the_fit():
    shifted = pairs()
    shifted.loc[shifted.index[280:], "reference"] += 2
    fit = calibrate(shifted)
    assert fit.correction == calibrate(pairs()).correction
    assert fit.after.bias == pytest.approx(-2, abs=0.1)


def test_daily_values_need_no_humidity():
    assert not calibrate(pairs(40, "D").assign(humidity=np.nan)).correction.uses_humidity


def test_scores_by_hand():
    score = Score.of([2, 3, 6], pd.Series([1.0, 3, 5]))
    assert (score.rmse, score.bias, score.r2) == pytest.approx(((2 / 3) ** 0.5, 2 / 3, 0.75))


def test_humidity_is_held_to_its_range_and_values_to_zero():
    correction = Correction(0, 1, -0.1, 0, driest=20, usual=50, dampest=80)
    rows = pd.DataFrame({"sensor": [10, 10, 10, 1], "humidity": [100, 0, np.nan, 50]})
    assert correction.apply(rows).tolist() == [2, 8, 5, 0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[:167], "only 167 readings"),
        (lambda p: p[:0], "only 0 readings"),
        (lambda p: p.assign(sensor=5.0), "sensor is stuck"),
        (lambda p: p.assign(sensor=p["reference"]), "does not help"),
        (lambda p: p.assign(sensor=p["sensor"].to_numpy()[::-1]), "does not follow"),
    ],
)
def test_refusals(spoil, cause):
    with pytest.raises(AirwatchError, match=cause):
        calibrate(spoil(pairs()))
