from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.meta_analysis import combine_effects

from airwatch.errors import AirwatchError
from airwatch.health.burden import RelativeRisk, attributable
from airwatch.health.regression import regress
from airwatch.health.simulation import city
from airwatch.health.terms import Form, cross_basis, natural_spline
from airwatch.health.timeseries import Model, fit, pool

MODEL = Model("cases", "pm10", "temperature")
COMMAND = "timeseries days.csv --date day --outcome cases --exposure pm10 --temperature temperature"


@pytest.mark.parametrize(
    ("family", "theirs"), [("poisson", families.Poisson), ("binomial", families.Binomial)]
)
def test_regression_agrees_with_statsmodels_and_drops_a_repeated_column(family, theirs):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3))
    y = random.poisson(np.exp(x[:, 0] / 2)).clip(0, 1 if family == "binomial" else None) * 1.0
    expected = GLM(y, np.c_[x, np.ones(300)], theirs()).fit()
    found = regress(np.c_[x, x[:, 0] + 2], y, family)
    assert found.coefficients == pytest.approx([*expected.params[:3], 0], abs=1e-7)
    assert found.covariance.diagonal()[:3] == pytest.approx(expected.bse[:3] ** 2, rel=1e-4)
    assert found.dispersion == pytest.approx(expected.pearson_chi2 / expected.df_resid)


def test_case_crossover_is_conditional_logistic_regression_of_each_case():
    days = city(0, rr=1.1, years=1, cases=0.5)
    stratum = days.index.strftime("%m %a")
    sets = [
        days[stratum == stratum[n]].assign(case=lambda t, n=n: t.index == days.index[n])
        for n in np.repeat(np.arange(len(days)), days["cases"])
    ]
    rows = pd.concat(sets, keys=range(len(sets)))
    groups = rows.index.get_level_values(0).to_numpy()
    logit = ConditionalLogit(rows["case"] * 1, rows[["pm10"]] / 10, groups=groups)
    expected = logit.fit(method="newton")
    found = fit(days, Model("cases", "pm10", case_crossover=True, errors="poisson")).per()
    assert found["log_rr"][0] == pytest.approx(expected.params.iloc[0], abs=1e-6)
    assert found["se"][0] == pytest.approx(expected.bse.iloc[0], rel=1e-3)


def test_intervals_cover_a_planted_risk_despite_the_season():
    found = pd.concat(fit(city(seed, 1.02), MODEL).per() for seed in range(30))
    assert found["rr"].mean() == pytest.approx(1.02, abs=0.002)
    assert ((found["lower"] < 1.02) & (found["upper"] > 1.02)).sum() >= 26


def test_epidemics_widen_the_interval_to_the_true_spread():
    cities = (city(seed, years=2, cases=300, epidemics=0.15) for seed in range(100))
    found = pd.concat(fit(days, Model("cases", "pm10", "temperature")).per() for days in cities)
    assert (found["log_rr"] / found["se"]).std() == pytest.approx(1, abs=0.2)


def test_lags_follow_the_calendar_and_not_the_rows():
    days = city(1, 1.05)
    days["cases"] = days["cases"].shift(2)
    model = Model("cases", "pm10", form=Form.parse("lags:0-3"))
    lags = fit(days.sample(frac=0.9, random_state=0), model).by_lag(10, 0)
    assert lags["rr"].idxmax() == 2
    assert lags.loc[2, "lower"] < 1.05 < lags.loc[2, "upper"]


def test_summers_alone_each_get_their_own_season():
    days = city(2, 1.05, years=8)
    risk = fit(days[days.index.month.isin([6, 7, 8])], MODEL).per()
    assert risk["lower"][0] < 1.05 < risk["upper"][0]


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=8, unique=True))
def test_a_natural_spline_holds_every_straight_line(knots):
    x = np.linspace(min(knots), max(knots), 200)
    columns = np.c_[np.ones(200), natural_spline(np.array(knots, float))(x)]
    assert columns.shape[1] == len(knots)
    assert columns @ np.linalg.lstsq(columns, x)[0] == pytest.approx(x, abs=1e-6)


def test_a_gap_spoils_only_the_days_that_lag_it():
    values = np.array([[1], [2], [np.nan], [4], [5], [6.0]])
    summed = cross_basis(values, Form.parse("lags:0-1 mean"))[:, 0]
    np.testing.assert_equal(summed, [np.nan, 3, np.nan, np.nan, 9, 11])


@pytest.mark.parametrize(
    "text", ["wiggly", "spline", "spline:0", "lags:5-2", "lags:999", "above:x"]
)
def test_a_bad_form_is_refused(text):
    with pytest.raises(AirwatchError):
        Form.parse(text)


def test_pooling_agrees_with_statsmodels():
    table = pd.DataFrame({"log_rr": [0.01, 0.05, -0.02, 0.03], "se": [0.01, 0.012, 0.02, 0.008]})
    expected = combine_effects(
        table["log_rr"].to_numpy(), table["se"].to_numpy() ** 2, method_re="dl"
    )
    found = pool(table).iloc[0]
    assert [found["log_rr"], found["se"], found["i2"] / 100] == pytest.approx(
        [expected.mean_effect_re, expected.sd_eff_w_re, expected.i2]
    )


@pytest.mark.parametrize("logs", [[0.02, 0.02], [0.019, 0.021]])
def test_places_that_agree_are_pooled_with_fixed_effects(logs):
    found = pool(pd.DataFrame({"log_rr": logs, "se": 0.01})).iloc[0]
    assert found[["log_rr", "se", "i2"]].tolist() == pytest.approx([0.02, 0.01 / 2**0.5, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(pm10=3.0), "constant"),
        (lambda d: d.head(30), "needs 60 days"),
        (lambda d: d.assign(cases=(d["cases"] > 48) * 1), "50 cases"),
        (lambda d: d.assign(cases=d["cases"] / 3), "whole numbers"),
        (lambda d: pd.concat([d, d]), "`city=`"),
        (lambda d: d.assign(pm10=(d.index.dayofweek == 2) * 1.0), "cannot be told"),
        (
            lambda d: d.assign(pm10=(d["so2"] > 30) * 1.0, cases=d["cases"] * (d["so2"] <= 30)),
            "converge",
        ),
    ],
)
def test_what_cannot_be_fitted_gives_a_message(change, message):
    with pytest.raises(AirwatchError, match=message):
        fit(change(city(0)), MODEL)


def test_the_command_pools_cities_and_reports_outside_the_published_folder(run):
    cities = {name: city(seed, 1.03, years=2) for seed, name in enumerate(["A", "<B>", "C"])}
    pd.concat(cities, names=["town", "day"]).to_csv("days.csv")
    pooled, *each = run(f"{COMMAND} --city town")
    assert [row["city"] for row in each] == list(cities)
    assert pooled["lower"] < 1.03 < pooled["upper"]
    page = Path("health-reports/health-timeseries.html").read_text()
    assert "Case-crossover" in page and "associations" in page and "<B>" not in page
    assert not Path("reports").exists()


def test_burden_from_a_fitted_risk(run):
    days = city(0, 1.03).rename_axis("day")
    days.to_csv("days.csv")
    (row,) = run(COMMAND.replace("timeseries", "burden"))
    true = (days["cases"] * (1 - 1.03 ** (-days["pm10"] / 10))).sum()
    assert row["lower"] < true < row["upper"]


@given(st.lists(st.floats(0, 500), min_size=1), st.floats(0, 100), st.floats(0, 600))
def test_a_limit_avoids_no_more_than_is_attributable(values, cutoff, limit):
    whole, avoided = attributable(values, RelativeRisk(1.02), 1000, cutoff, limit)["cases"]
    assert -1e-9 <= avoided <= whole + 1e-9 < 1000


@pytest.mark.parametrize(
    "options",
    [
        "--concentration 9 --rate 1 --population 1",
        "--concentration 9 --rr 1.1 --rate 1",
        "--concentration 9 --rr 1.1 --lower 1 --rate 1 --population 1",
        "--concentration 9 --rr 1.1 --lower 1.2 --upper 1.3 --rate 1 --population 1",
        "--exposure no2 --published who-pm25 --rate 1 --population 1",
    ],
)
def test_burden_refuses_options_that_do_not_add_up(run, options):
    with pytest.raises(AirwatchError, match=r"Give|risk"):
        run(f"burden {options}")
