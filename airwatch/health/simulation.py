"""Simulated studies with a known answer, by which the methods are judged."""

import numpy as np
import pandas as pd
from scipy import optimize, signal, special

from airwatch.timeseries.harmonics import harmonics

POLLUTANTS = ["so2", "no2", "pm10"]


def city(
    seed: int, rr: float = 1.0, years: int = 3, cases: float = 20, epidemics: float = 0
) -> pd.DataFrame:
    """Return days on which winter and weekdays raise both pollution and `cases`.

    Cold raises both as well. `rr` is the true risk per 10 µg/m³ of the same day's PM10.
    `epidemics` is the standard deviation of the logarithm of waves that last about a week.
    """
    random = np.random.default_rng(seed)
    dates = pd.date_range("2021-01-01", periods=365 * years)
    winter = harmonics(dates.dayofyear - 15)[:, 1]
    working = dates.dayofweek < 5

    def weather() -> np.ndarray:
        return np.asarray(signal.lfilter([0.8], [1, -0.6], random.normal(size=len(dates))))

    cold, still = weather(), weather()
    days = pd.DataFrame({"temperature": 12 - 9 * winter - 3 * cold}, dates)
    for name, usual in zip(POLLUTANTS, (15, 30, 35), strict=True):
        shared = 0.5 * winter + 0.15 * working + 0.05 * cold + 0.2 * still
        days[name] = usual * np.exp(shared + 0.3 * weather())
    logs = 0.4 * winter + 0.1 * working + 0.02 * cold + np.log(rr) * (days["pm10"] - 35) / 10
    waves = np.random.default_rng([seed, 2]).normal(size=len(dates))
    logs += epidemics * signal.lfilter([0.6], [1, -0.8], waves)
    return days.assign(
        cases=random.poisson(cases * np.exp(logs) * random.gamma(50, 0.02, len(days)))
    )


def patients(
    seed: int, size: int = 483, share: float = 0.19, so2: float = 2.0, age: float = 2.0
) -> pd.DataFrame:
    """Return visits, of which `share` are for asthma on average, with exposures at lags 0 and 2.

    `so2`, at lag 2, and `age` are the true odds ratios per standard deviation.
    """
    random, days = np.random.default_rng([seed, 1]), city(seed)
    day = random.integers(2, len(days), size)
    table = pd.DataFrame(
        {
            "date": days.index[day],
            "age": random.integers(0, 87, size).astype(float),
            "sex": random.choice(["female", "male"], size),
            "district": random.choice(["north", "south", "east"], size),
        }
        | {f"{name}_lag{n}": days[name].to_numpy()[day - n] for name in POLLUTANTS for n in (0, 2)}
    )
    causes = table[["so2_lag2", "age"]]
    logs = ((causes - causes.mean()) / causes.std()).to_numpy() @ np.log([so2, age])
    start = optimize.brentq(
        lambda intercept: special.expit(intercept + logs).mean() - share, -20, 20
    )
    return table.assign(asthma=(random.random(size) < special.expit(start + logs)).astype(float))
