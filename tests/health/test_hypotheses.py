from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airwatch.errors import AirwatchError
from airwatch.health.cohort import Cohort, holm
from airwatch.health.disclosure import hide
from airwatch.health.effects import FOREST, estimate
from airwatch.health.rules import apriori, items, mine
from airwatch.health.simulation import POLLUTANTS, city, patients

OHIO = "--outcome resp --exposure smoke --trait age --person id"


def daily(days):
    return Cohort(days["cases"], days[POLLUTANTS], days[["temperature"]], days.index.to_series())


def test_apriori_finds_what_trying_everything_finds():
    conditions = items(city(0)[POLLUTANTS], [0.5, 0.75, 0.9])
    expected = {
        some
        for size in (1, 2, 3)
        for some in combinations(range(9), size)
        if len({conditions[n].exposure for n in some}) == size
        and np.all([conditions[n].holds for n in some], axis=0).sum() >= 100
    }
    assert {some for some, _ in apriori(conditions, 100, 3)} == expected


def test_a_planted_mixture_is_the_first_rule_and_a_leaf():
    days = city(0)
    both = (days["so2"] > days["so2"].quantile(0.75)) & (days["no2"] > days["no2"].quantile(0.75))
    days["cases"] += np.random.default_rng(0).poisson(0.4 * days["cases"] * both)
    found = mine(daily(days))
    for best in (found.rules.iloc[0], found.leaves.loc[found.leaves["ratio"].idxmax()]):
        assert sorted(best["rule"].split()[::4]) == ["no2", "so2"]
        assert best["lower"] < 1.4 < best["upper"]


def test_winter_is_not_the_finding():
    cities = [daily(city(seed, years=2)) for seed in range(12)]
    assert all(c.outcome.corr(c.exposures["so2"]) > 0.3 for c in cities)
    assert sum((mine(c, top=0).rules["q"] <= 0.05).any() for c in cities) <= 1
    assert sum((estimate(c).groups["p"] <= 0.05).any() for c in cities) <= 1


def test_a_small_cohort_over_many_years_still_has_its_winter_allowed_for():
    random, days = np.random.default_rng(0), city(0, years=20).sample(300, random_state=0)
    ill = (random.random(300) < 0.2 + 0.19 * np.cos((days.index.dayofyear - 15) / 58.1)) * 1.0
    dated = daily(days.assign(cases=ill))
    assert mine(dated, top=0).rules["q"].min() > 0.05
    undated = Cohort(dated.outcome, dated.exposures, dated.traits[[]])
    assert mine(undated, top=0).rules["q"].min() < 0.05


def test_the_forest_finds_who_is_affected():
    random = np.random.default_rng(0)
    table = patients(0, 6000)
    slopes = np.where(table["age"] > 57, 0.012, 0)
    risk = 0.05 + 0.001 * table["age"] + slopes * table["so2_lag2"]
    ill = (random.random(6000) < risk) * 1.0
    found = estimate(Cohort(ill, table[["so2_lag2"]], table[["age", "sex"]], table["date"]))
    groups = found.groups
    assert set(groups.loc[groups["p"] <= 0.05, "by"]) == {"all", "age", FOREST}
    young, _, old = groups[groups["by"] == "age"].itertuples()
    assert young.lower < 0 < young.upper and old.lower < 0.012 < old.upper
    assert found.profile["age"].idxmax() == "most affected third"


def test_repeating_each_person_adds_no_certainty():
    table = patients(0).reset_index(names="id")

    def width(rows):
        cohort = Cohort(rows["asthma"], rows[["so2_lag2"]], rows[["age"]], people=rows["id"])
        first = estimate(cohort).groups.iloc[0]
        return first["upper"] - first["lower"]

    assert width(pd.concat([table] * 4, ignore_index=True)) == pytest.approx(width(table), rel=0.1)


def test_holm_multiplies_by_the_tests_left_and_keeps_the_order():
    p = np.array([0.04, 0.001, 0.5, 0.03])
    assert holm(p) == pytest.approx([0.09, 0.004, 0.5, 0.09])


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=2, max_size=8))
def test_no_small_count_is_shown_or_left_by_subtraction(groups):
    table = pd.DataFrame([(a + b, a, 0.5) for a, b in groups], columns=["rows", "cases", "share"])
    shown = hide(table, 5, True, ["share"], whole=True)
    assert not (
        pd.concat([shown["rows"], shown["cases"], shown["rows"] - shown["cases"]]) < 5
    ).any()
    assert shown["share"].isna().equals(shown["cases"].isna())
    for name in ("rows", "cases"):
        hidden = shown[name].isna()
        assert hidden.all() or not hidden.any() or hidden.sum() > 1 < 5 <= table[name][hidden].sum()


def test_a_rule_with_few_cases_hides_them(run):
    table = patients(0, 300, share=0.15, so2=0.05)
    table.to_csv("p.csv", index=False)
    rows = run("rules p.csv --outcome asthma --exposure so2_lag2")
    assert table.loc[table["so2_lag2"] > table["so2_lag2"].quantile(0.75), "asthma"].sum() < 5
    assert any(row["rows"] == 75 and row["cases"] is row["lift"] is None for row in rows)
    assert Path("health-reports/health-rules.html").exists()


@pytest.mark.parametrize("rare", ["other", None])
def test_rows_in_no_group_cannot_be_counted_by_subtraction(run, rare):
    table = patients(0).assign(sex=np.resize(["F", "M"], 483))
    table.loc[table.index[:3], "sex"] = rare
    table.to_csv("p.csv", index=False)
    rows = pd.DataFrame(run("effects p.csv --outcome asthma --exposure so2_lag2 --trait sex"))
    sexes = rows[rows["by"] == "sex"]
    for name in ("rows", "cases"):
        assert rows[name][0] - sexes[name].sum() >= 5
    assert sexes["effect"].notna().tolist() == [True, True]


@pytest.mark.parametrize("command", ["rules", "effects", "som", "predict"])
@pytest.mark.parametrize(
    ("change", "message"), [({"asthma": 0}, "too few cases"), ({"age": 40}, "constant")]
)
def test_unusable_tables_give_a_message(run, command, change, message):
    patients(0).assign(**change).to_csv("p.csv", index=False)
    with pytest.raises(AirwatchError, match=message):
        run(f"{command} p.csv --outcome asthma --exposure so2_lag2 --trait age")


def test_a_trait_that_repeats_the_outcome_gives_a_message():
    table = patients(0).assign(inhaler=lambda t: t["asthma"])
    with pytest.raises(AirwatchError, match="does not converge"):
        mine(Cohort(table["asthma"], table[["so2_lag2"]], table[["inhaler"]]))


def test_ohio_agrees_with_estimating_equations_and_finds_nothing(run, data):
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_estimating_equations import GEE

    table = pd.read_csv(data / "ohio_wheeze.csv")
    columns = pd.get_dummies(table[["smoke", "age"]], columns=["age"], dtype=float)
    expected = GEE(table["resp"], columns, table["id"], family=Binomial()).fit()
    (rule,) = run(f"rules {OHIO}", data / "ohio_wheeze.csv")
    bounds = np.exp(expected.conf_int().loc["smoke"])
    assert [rule["lower"], rule["upper"]] == pytest.approx(list(bounds), rel=0.005)
    assert min(row["p"] for row in run(f"effects {OHIO}", data / "ohio_wheeze.csv")) > 0.05
    assert "no clear association" in run.said


def test_campbelltown_has_no_dates_but_runs(run, data):
    options = "--first-day 1990-01-01 --outcome Count --exposure NO2max"
    (row,) = run(f"timeseries {options} --per 1", data / "campbelltown_asthma.csv")
    assert row["cases"] == 2833
    overall = run(f"effects {options} --per 1 --trait H7", data / "campbelltown_asthma.csv")[0]
    assert overall["lower"] < row["log_rr"] * 2833 / 1461 < overall["upper"]
