import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from airwatch.errors import TooLittleHistory
from airwatch.patterns.counterfactual import intervention, normalise, pooled
from airwatch.patterns.trends import monthly_means, profile, trend

DAYS = pd.date_range("2020-01-01", "2023-12-31")
START = pd.Timestamp("2023-01-01")


def lingering(random, memory, *shape):
    """Noise with a standard deviation of 1, in which each value resembles the last."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=shape), axis=0)


@pytest.mark.parametrize(
    ("name", "months", "slope"),
    [("o3", 89, 0.32816303), ("nox", 90, -8.4415904), ("no2", 90, 1.0983179)],
)
def test_marylebone_as_in_openair(shared, name, months, slope):
    hours = pd.read_csv(shared / "data/marylebone/mydata.csv.gz", index_col=0, parse_dates=True)
    monthly = monthly_means(hours.tz_localize(None), capture=0)[name]
    assert monthly.count() == months
    assert trend(monthly).plain_slope == pytest.approx(slope, rel=1e-7)


def test_the_interval_holds_the_slope_despite_seasons_and_memory():
    random, months = np.random.default_rng(0), pd.date_range("2018-01", periods=54, freq="MS")
    years = np.arange(54) / 12
    truth = 40 - 1.5 * years + 10 * np.cos(2 * np.pi * years)
    found = [trend(pd.Series(truth + 3 * lingering(random, 0.4, 54), months)) for _ in range(200)]
    assert np.mean([each.slope for each in found]) == pytest.approx(-1.5, abs=0.1)
    assert 0.92 <= np.mean([each.lower < -1.5 < each.upper for each in found]) <= 0.99
    assert trend(pd.Series(truth, months)[:18]) is None


def test_a_thin_month_is_dropped_but_sparse_sampling_is_not():
    table = pd.DataFrame({"daily": 1.0, "sparse": pd.Series(1.0, DAYS[::6])}, DAYS)
    table.loc["2021-03-10":"2021-03-31", "daily"] = np.nan
    assert monthly_means(table).count().tolist() == [47, 48]


def test_a_trend_of_the_wind_is_not_a_trend_of_emissions():
    random, years = np.random.default_rng(0), np.arange(len(DAYS)) / 365
    wind = pd.Series(np.exp(1 + 0.08 * years + 0.4 * lingering(random, 0.5, len(DAYS))), DAYS)
    air = 40 * (wind / wind.mean()) ** -0.6 * random.lognormal(0, 0.1, len(DAYS))
    for emissions, truth in ((1, 0), (1.2 - 0.1 * years, -0.1)):
        measured = air * emissions
        normal = normalise(measured, {"wind_speed": wind})
        plain, found = (trend(each.resample("MS").mean()) for each in (measured, normal))
        assert plain.slope / measured.mean() < truth - 0.03
        assert found.slope / measured.mean() == pytest.approx(truth, abs=0.01)
    assert normalise(air, {}).isna().all()


def network(seed):
    """Five simulated stations under one weather, and one regional fall that is nobody's policy."""
    random = np.random.default_rng(seed)
    region = 0.5 * lingering(random, 0.7, len(DAYS), 1) - 0.3 * (DAYS >= START)[:, None]
    logs = region + 0.1 * lingering(random, 0.8, len(DAYS), 5)
    return pd.DataFrame(np.exp(logs) * [50, 20, 30, 40, 10], DAYS)["2022":"2023-03"]


def test_a_planted_cut_is_measured_and_a_placebo_is_not_found():
    cuts, placebos = [], []
    for seed in range(20):
        table = network(seed)
        placebos.append(intervention(table[[0]], table.drop(columns=0), {}, START))
        table.loc[START:, 0] *= 0.8
        cuts.append(intervention(table[[0]], table.drop(columns=0), {}, START))
    assert np.mean([cut.change for cut in cuts]) == pytest.approx(-0.2, abs=0.02)
    assert sum(cut.lower < -0.2 < cut.upper for cut in cuts) >= 18
    assert sum(cut.upper < 0 for cut in cuts) >= 16
    assert sum(each.p_value < 0.05 for each in placebos) <= 2


def test_a_cut_planted_in_beijing(beijing):
    table, start = beijing.daily["no2"]["mean"]["2014":"2016-03"].copy(), pd.Timestamp("2016-01-01")
    treated = ["Dongsi", "Guanyuan", "Tiantan"]
    placebo = intervention(table[treated], table.drop(columns=treated), {}, start)
    table.loc[start:, treated] *= 0.75
    cut = intervention(table[treated], table.drop(columns=treated), {}, start)
    assert placebo.lower < 0 < placebo.upper
    assert cut.lower < -0.25 < cut.upper < 0


def test_without_controls_a_year_cannot_tell_the_seasons():
    with pytest.raises(TooLittleHistory, match="18 months"):
        intervention(network(0), network(0)[[]], {}, START)


def test_a_dirty_station_that_closes_does_not_clean_the_air():
    table = pd.DataFrame({"park": 10.0, "road": 90.0}, DAYS)
    table.loc[START:, "road"] = np.nan
    np.testing.assert_allclose(pooled(table), 50, rtol=1e-3)


def test_profiles_are_the_means_with_intervals_that_allow_for_memory():
    hours = pd.date_range("2023-01-02", periods=8736, freq="h")
    noise = lingering(np.random.default_rng(0), 0.97, len(hours), 20)
    found = pd.concat(profile(pd.Series(each, hours), hours.dayofweek) for each in noise.T)
    assert found["mean"].iloc[0] == pytest.approx(noise[hours.dayofweek == 0, 0].mean())
    assert 0.88 <= ((found["lower"] < 0) & (found["upper"] > 0)).mean() < 1
