"""The batch map against MiniSom and R's kohonen, and PMF against ESAT, in processor time.
Then placebo interventions, and the names of retrained regimes, on real networks.

    python -m benchmarks.patterns [som|pmf|placebo|names]

RSCRIPT names an Rscript that has kohonen, and ESAT_PYTHON a Python that has esat.
"""

import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from minisom import MiniSom
from threadpoolctl import threadpool_limits

from airwatch.api.readings import load_period
from airwatch.clock import DAY
from airwatch.errors import TooLittleHistory
from airwatch.patterns import Regimes
from airwatch.patterns.counterfactual import intervention
from airwatch.patterns.pmf import apportion
from airwatch.patterns.scaling import LogScaler
from airwatch.patterns.som import SelfOrganisingMap
from airwatch.sources.files.speciation import read_speciation
from airwatch.studies.selection import daily_means, weather_at
from airwatch.timeseries.history import History
from benchmarks.common import (
    BEIJING,
    DATA,
    peer,
    processor_seconds,
    race,
    real_workspace,
    run_parts,
)

ROWS, SIDE, FACTORS, STARTS = 100_000, 8, 6, 5
PLACEBOS = [  # a network, the days before, and whether there are controls
    ("beijing", 730, True),
    ("beijing", 730, False),
    ("mexico", 365, True),
    ("germany", 180, True),
]
KOHONEN = """
library(kohonen)
rows <- as.matrix(read.table("rows.txt"))
set.seed(0)
grid <- somgrid(8, 8, "rectangular", neighbourhood.fct = "gaussian")
seconds <- Inf
for (i in 1:3) {
  took <- system.time(map <- som(rows, grid, rlen = 1, keep.data = FALSE))
  seconds <- min(seconds, took[[1]] + took[[2]])
}
cat(seconds, t(getCodes(map)))
"""
ESAT = f"""
import time, numpy as np
from esat.model.sa import SA
# Its compiled solver misreads arrays that are not in column order, as pandas gives them.
values, errors = (np.asfortranarray(np.loadtxt(name)) for name in ("values.txt", "errors.txt"))
start, q = time.process_time(), []
for seed in range({STARTS}):
    model = SA(values, errors, {FACTORS}, method="ls-nmf", seed=seed)
    model.initialize()
    model.train()
    q.append((((values - model.W @ model.H) / errors) ** 2).sum())
print(time.process_time() - start, min(q))
"""


def som() -> None:
    hours = pd.concat(map(pd.read_csv, BEIJING))[["PM2.5", "PM10", "SO2", "NO2", "CO", "O3"]]
    rows = LogScaler().fit_transform(hours.dropna().sample(ROWS, random_state=0))
    ours = SelfOrganisingMap(SIDE, solver="batch")
    taken = processor_seconds(lambda: ours.fit(rows), 7)

    def errors(weights: np.ndarray) -> str:
        held = SelfOrganisingMap.from_weights(weights.reshape(SIDE, SIDE, -1))
        return f"{held.quantisation_error(rows):.3f} and {held.topographic_error(rows):.3f}"

    def report(work: str, took: float, weights: np.ndarray) -> None:
        race(work, took, taken, f"errors {errors(ours.codebook_)}, against {errors(weights)}")

    for sigma, work in ((2, "An 8 × 8 map of 100,000 Beijing hours"), (1, "The same, unordered")):
        online = MiniSom(SIDE, SIDE, rows.shape[1], sigma=sigma, random_seed=0)
        online.pca_weights_init(rows)
        took = processor_seconds(lambda online=online: online.train(rows, ROWS), 1)
        report(work, took, online.get_weights())
    if (found := peer("RSCRIPT", "Rscript", KOHONEN, rows=rows)) is not None:
        report("The same, in R", found[0], found[1:])


def pmf() -> None:
    files = (DATA / f"pmf/Dataset-Baltimore_{kind}.txt" for kind in ("con", "unc"))
    values, errors = read_speciation(*files)

    def ours() -> float:
        return apportion(values, errors, FACTORS, STARTS, resamples=0).starts["q_true"].min()

    taken = processor_seconds(ours)
    found = peer("ESAT_PYTHON", sys.executable, ESAT, values=values, errors=errors)
    if found is not None:
        note = f"Q(true) {ours():,.0f}, against {found[1]:,.0f}"
        race("PMF of Baltimore, 6 factors, 5 starts", found[0], taken, note)


@cache
def network(city: str) -> History:
    with TemporaryDirectory() as folder:
        return load_period(real_workspace(city, Path(folder, city)), None, None, 2000, hourly=False)


def placebo(trials: int = 100, after: int = 90) -> None:
    print(f"Interventions of {after} days at a random station, pollutant and date")
    for city, before, controlled in PLACEBOS:
        history, random, found = network(city), np.random.default_rng(1), []
        means = daily_means(history)
        while len(found) < trials:
            table = means[random.choice(history.pollutants)].dropna(how="all")
            if len(table) <= before + after:
                continue
            station, day = random.choice(table.columns), random.integers(before, len(table) - after)
            table = table.iloc[day - before : day + after]
            others = table.drop(columns=station) if controlled else table[[]]
            try:
                weather = weather_at(means, [station])
                effect = intervention(table[[station]], others, weather, table.index[before])
            except TooLittleHistory:
                continue
            found.append((effect.p_value < 0.05, (effect.upper - effect.lower) / 2))
        called, half_width = np.array(found).T
        print(
            f"  {city}, {'with' if controlled else 'no'} controls: {called.mean():.0%} of {trials} "
            f"called a change; the median interval is ±{np.median(half_width):.0%}"
        )


def names() -> None:
    print("Station-days that keep their regime's name through a retraining, every 30 days")
    for city in ("beijing", "mexico"):
        history = network(city)
        steps = [history.earlier(history.as_of - n * 30 * DAY, 730) for n in range(12, -1, -1)]
        for inherit in (True, False):
            model, kept = Regimes.train(steps[0]), []
            for known in steps[1:]:
                old, model = model, Regimes.train(known, model if inherit else None)
                both = old.label(known).merge(model.label(known), on=["station", "day"])
                kept.append((both["regime_x"] == both["regime_y"]).mean())
            print(f"  {city}, {'inherited' if inherit else 'afresh'}: {np.mean(kept):.0%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(som, pmf, placebo, names)
