"""The health studies: false findings, planted effects, and speed.

Run as `python -m benchmarks.health [PART ...]`, with the parts named at the end. `dlnm`
needs R with that package, as `Rscript` on the path or in RSCRIPT. Times are processor times.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from airwatch.health import effects, predict, rules, simulation, som, timeseries
from airwatch.health.cohort import ALPHA, Cohort
from airwatch.health.exposure import at_places
from airwatch.health.terms import Form
from benchmarks.common import DATA, peer, processor_seconds, race

STUDIES, SEEDS = 200, 20
DLNM = """
suppressMessages({library(dlnm); library(splines)})
d <- chicagoNMMAPS
fit <- function() {
  pm <- crossbasis(d$pm10, lag=15, argvar=list(fun="lin"), arglag=list(fun="poly", degree=4))
  warm <- crossbasis(d$temp, lag=3, argvar=list(df=5), arglag=list(fun="strata", breaks=1))
  model <- glm(death ~ pm + warm + ns(time, 98) + dow, family=quasipoisson(), d)
  crosspred(pm, model, at=10)$allRRfit
}
cat(min(replicate(7, sum(system.time(fit())[1:2]))), format(fit(), digits=10))
"""


def findings(rr: float, studies: int, **city: float) -> None:
    reported = []
    for seed in range(studies):
        days = simulation.city(seed, rr, **city)
        cohort = Cohort(
            days["cases"],
            days[["pm10", "so2", "no2"]],
            days[["temperature"]],
            days.index.to_series(),
        )
        model = timeseries.Model("cases", "pm10", "temperature")
        risk = timeseries.fit(days, model).per().iloc[0]
        quasi = timeseries.fit(days, replace(model, errors="quasi")).per().iloc[0]
        reported.append(
            {
                "unadjusted": abs(days["cases"].corr(days["pm10"])) > 1.96 / len(days) ** 0.5,
                "timeseries": not risk["lower"] <= 1 <= risk["upper"],
                "with quasi errors": not quasi["lower"] <= 1 <= quasi["upper"],
                "rules": (rules.mine(cohort, top=0).rules["q"] <= ALPHA).any(),
                "effects": (effects.estimate(cohort).groups["p"] <= ALPHA).any(),
                "interval covers": risk["lower"] <= rr <= risk["upper"],
            }
        )
    print(f"RR {rr}, % of {studies} cities:", (100 * pd.DataFrame(reported).mean()).to_dict())


def visits(seed: int, shuffle: bool = False) -> Cohort:
    table = simulation.patients(seed)
    if shuffle:
        table["asthma"] = np.random.default_rng(seed).permutation(table["asthma"])
    return Cohort(table["asthma"], table.filter(like="_lag"), table[["age", "sex", "district"]])


def classifiers(shuffle: bool) -> None:
    accuracy, auc = [], []
    for seed in range(SEEDS):
        found = predict.compare(visits(seed, shuffle), seed=seed)
        risks = found.risks.assign(chosen=found.risks[found.best])
        called = risks > found.threshold
        accuracy.append({n: balanced_accuracy_score(found.outcome, called[n]) for n in risks})
        auc.append({n: roc_auc_score(found.outcome, risks[n]) for n in risks})
    table = pd.DataFrame(accuracy).agg(["mean", "sem"]).T.assign(auc=pd.DataFrame(auc).mean())
    print("Balanced accuracy", "with shuffled labels" * shuffle, f"\n{table.round(3)}")


def cohort() -> None:
    classifiers(shuffle=False)
    planted, first, found, false = {"so2_lag2", "age"}, 0, 0, 0
    for seed in range(SEEDS):
        inputs = som.train(visits(seed), seed=seed).inputs
        named = set(inputs.loc[inputs["found"], "input"])
        first += set(inputs["input"][:2]) == planted
        found += planted <= named
        false += bool(named - planted)
    print(f"Of {SEEDS} maps, {first} rank both first, {found} report both, {false} report another.")


def linking() -> None:
    random, days = np.random.default_rng(0), pd.date_range("2021-01-01", periods=1096)

    def places(count: int) -> pd.DataFrame:
        return pd.DataFrame(random.random((count, 2)) + 40, columns=["latitude", "longitude"])

    stations = places(100)
    slopes = random.gamma(2, 5, (1096, 2))
    daily = pd.DataFrame(
        slopes @ (stations - 40).to_numpy().T + random.gamma(4, 5, (1096, 1)), days
    )
    daily = (daily + random.gamma(4, 1, daily.shape)).mask(random.random(daily.shape) < 0.05)
    windows = [range(1), range(1, 2), range(2, 3), range(3)]
    for count in (1_000, 50_000, 100_000, 200_000):
        people = places(count).assign(date=random.choice(days, count))
        taken = processor_seconds(partial(at_places, daily, stations, people, windows), 2)
        print(f"{count:,} people, 100 stations, 3 years: {taken:.2f} s")


def dlnm() -> None:
    days = pd.read_csv(DATA / "health/chicago_nmmaps.csv", index_col="date", parse_dates=True)
    form, season = Form.parse("lags:0-15 poly:4"), Form.parse("spline:98")
    model = timeseries.Model("death", "pm10", "temp", form, season=season, errors="quasi")
    ours = processor_seconds(lambda: timeseries.fit(days, model).per(), 7)
    if (found := peer("RSCRIPT", "Rscript", DLNM)) is not None:
        note = f"RR {timeseries.fit(days, model).per()['rr'].iloc[0]:.7f}, against {found[1]:.7f}"
        race("Chicago's distributed-lag model", found[0], ours, note)


PARTS: dict[str, Callable[[], None]] = {
    "null": lambda: findings(1.0, STUDIES),
    "epidemics": lambda: findings(1.0, STUDIES, cases=300, epidemics=0.15),
    "power": lambda: findings(1.02, 50),
    "cohort": cohort,
    "shuffled": lambda: classifiers(shuffle=True),
    "linking": linking,
    "dlnm": dlnm,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
