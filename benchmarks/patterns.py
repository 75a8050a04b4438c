"""The map against MiniSom and R's kohonen, and PMF against the US EPA's ESAT, in processor time.
Then placebo interventions, and the names of retrained regimes, on real networks.

    python -m benchmarks.patterns [som|pmf|placebo|names]

RSCRIPT names an Rscript that has kohonen, and ESAT_PYTHON a Python that has esat.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from minisom import MiniSom
from threadpoolctl import threadpool_limits

from airwatch.cli.studies import load_period
from airwatch.clock import DAY
from airwatch.errors import TooLittleHistory
from airwatch.history import History
from airwatch.patterns import Regimes
from airwatch.patterns.counterfactual import intervention
from airwatch.patterns.pmf import apportion
from airwatch.patterns.scaling import LogScaler
from airwatch.patterns.som import SelfOrganisingMap
from airwatch.sources.files.speciation import read_speciation
from airwatch.studies.selection import daily_means, weather_at
from benchmarks.common import BEIJING, DATA, real_workspace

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


def seconds(work: Callable[[], object], times: int = 3) -> float:
    taken = []
    for _ in range(times):
        start = time.process_time()
        work()
        taken.append(time.process_time() - start)
    return min(taken)


def peer(variable: str, program: str, script: str, **tables: np.ndarray) -> np.ndarray | None:
    """Run a script beside its tables, and return the numbers on its last line."""
    with TemporaryDirectory() as folder:
        Path(folder, "script").write_text(script)
        for name, table in tables.items():
            np.savetxt(Path(folder, f"{name}.txt"), table)
        command = [os.environ.get(variable, program), "script"]
        alone = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "RAYON_NUM_THREADS"], "1")
        try:
            done = subprocess.run(
                command, cwd=folder, env=alone, capture_output=True, text=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            print(f"  Skipped a peer: set {variable} to a program that has it.")
            return None
    return np.array(done.stdout.splitlines()[-1].split(), float)


def som() -> None:
    hours = pd.concat(map(pd.read_csv, BEIJING))[["PM2.5", "PM10", "SO2", "NO2", "CO", "O3"]]
    rows = LogScaler().fit_transform(hours.dropna().sample(ROWS, random_state=0))
    print(f"An {SIDE} × {SIDE} map of {ROWS:,} Beijing hours")
    ours = SelfOrganisingMap(SIDE)
    taken = seconds(lambda: ours.fit(rows), 7)

    def report(name: str, took: float, weights: np.ndarray) -> None:
        held = SelfOrganisingMap.from_weights(weights.reshape(SIDE, SIDE, -1))
        print(
            f"  {name:22}{took:7.3f} s {took / taken:5.1f}×  "
            f"quantisation error {held.quantisation_error(rows):.4f}, "
            f"topographic {held.topographic_error(rows):.4f}"
        )

    report("airwatch", taken, ours.codebook_)
    for sigma in (1, 2):
        online = MiniSom(SIDE, SIDE, rows.shape[1], sigma=sigma, random_seed=0)
        online.pca_weights_init(rows)
        took = seconds(lambda online=online: online.train(rows, ROWS), 1)
        report(f"MiniSom, sigma {sigma}", took, online.get_weights())
    if (found := peer("RSCRIPT", "Rscript", KOHONEN, rows=rows)) is not None:
        report("kohonen", found[0], found[1:])


def pmf() -> None:
    files = (DATA / f"pmf/Dataset-Baltimore_{kind}.txt" for kind in ("con", "unc"))
    values, errors = read_speciation(*files)
    print(f"PMF of Baltimore, {FACTORS} factors, {STARTS} starts")

    def ours() -> float:
        return apportion(values, errors, FACTORS, STARTS, resamples=0).starts["q_true"].min()

    taken = seconds(ours)
    print(f"  airwatch {taken:7.2f} s         Q(true) {ours():,.0f}")
    found = peer("ESAT_PYTHON", sys.executable, ESAT, values=values, errors=errors)
    if found is not None:
        print(f"  ESAT     {found[0]:7.2f} s {found[0] / taken:5.1f}×  Q(true) {found[1]:,.0f}")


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
        called, reach = np.array(found).T
        print(
            f"  {city}, {'with' if controlled else 'no'} controls: {called.mean():.0%} of {trials} "
            f"called a change; the median interval is ±{np.median(reach):.0%}"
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
        for name in sys.argv[1:] or ["som", "pmf", "placebo", "names"]:
            {"som": som, "pmf": pmf, "placebo": placebo, "names": names}[name]()
