"""Daily means and annual statistics of Beijing, as whole commands, beside R's openair.

Each side starts from its own store: a workspace, and an .rds file. RSCRIPT names the Rscript that
has openair. `aqStats` takes minutes, so it runs once.
"""

import io
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import best_of, peer, race, real_workspace

POLLUTANTS = ("no2", "pm10", "o3")
YEARS = range(2013, 2018)
# aqStats's columns, as limits.
STATISTICS = {
    "mean": 'of = "hour", form = "mean"',
    "median": 'of = "hour", form = "percentile", percentile = 50',
    "max": 'of = "hour"',
    "max_daily": 'of = "day"',
    "roll_8_max": 'of = "8h"',
    "percentile_95": 'of = "hour", form = "percentile", percentile = 95',
    "percentile_99": 'of = "hour", form = "percentile", percentile = 99',
}
STANDARD = """[[editions]]
title = "openair's statistics"
name = "aqStats"
rounding = "none"
percentiles = "linear"
day_hours = 1
needs = {}
sources = [{ covers = "the statistics", reference = "openair", verified = "primary" }]
[editions.limits]
""" + "".join(
    f"{pollutant}_{name} = {{ value = 50, {form} }}\n"
    for pollutant in POLLUTANTS
    for name, form in STATISTICS.items()
)

PREPARE = """d <- read.csv("hours.csv"); d$code <- NULL
d$date <- as.POSIXct(d$date, "UTC", format = "%Y-%m-%dT%H:%M:%SZ")
attr(d$date, "tzone") <- "Asia/Shanghai"; saveRDS(d, "hours.rds", compress = FALSE)"""
DAILY = """write.csv(openair::timeAverage(readRDS("hours.rds"), "day", data.thresh = 75,
    type = "site", progress = FALSE), "r-daily.csv")"""
ANNUAL = """write.csv(openair::aqStats(readRDS("hours.rds"), c("no2", "pm10", "o3"),
    type = "site", progress = FALSE), "r-annual.csv")"""


def main() -> None:
    if peer("RSCRIPT", "Rscript", "library(openair); cat(1)") is None:
        return
    with TemporaryDirectory() as scratch:
        folder = real_workspace("beijing", Path(scratch)).root
        (folder / "limits").mkdir()
        (folder / "limits" / "openair.toml").write_text(STANDARD)

        def run(*command: str) -> str:
            return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.PIPE)

        def airwatch(arguments: str) -> str:
            return run(sys.executable, "-m", "airwatch", *arguments.split())

        def r(script: str) -> str:
            return run(os.environ.get("RSCRIPT", "Rscript"), "-e", script)

        def annual() -> str:
            years = " ".join(f"--year {year}" for year in YEARS)
            return airwatch(f"compliance --standard openair --output csv {years}")

        airwatch("export hours.csv --table openair")
        r(PREPARE)
        daily = best_of(3, lambda: r(DAILY), lambda: airwatch("export daily.csv --table daily"))
        race("Daily means of Beijing", *daily)
        race(
            "Five years' annual statistics of Beijing",
            *best_of(1, lambda: r(ANNUAL)),
            *best_of(3, annual),
        )
        compare(annual(), pd.read_csv(folder / "r-annual.csv"))


def compare(annual: str, theirs: pd.DataFrame) -> None:
    ours = pd.read_csv(io.StringIO(annual), index_col=["year", "station", "name"])["statistic"]
    theirs = theirs.rename(columns=lambda name: name.replace(".", "_"))
    for name in STATISTICS:
        keys = zip(theirs["year"], theirs["site"], theirs["pollutant"] + f"_{name}", strict=True)
        same = abs(ours[list(keys)].to_numpy() - theirs[name]) < 1e-5
        print(f"  {name}: equal in {same.sum()} of {len(same)} station-years and pollutants")


if __name__ == "__main__":
    main()
