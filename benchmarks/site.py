"""The site's share of an ordinary daily run, and the size of its start page, on a large network.

Usage: python -m benchmarks.site [STATIONS]. The readings are simulated.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from airwatch.clock import DAY, Moment
from airwatch.config import SimulatedSource
from airwatch.new_workspace import create
from airwatch.startup import collect_seldom
from airwatch.steps import advise, announce, detect, models, pull, report
from airwatch.steps.run import Run

TODAY = datetime(2025, 3, 10, 7, tzinfo=UTC)


def main(stations: str = "1000") -> None:
    collect_seldom()  # as the command does
    source = SimulatedSource(type="simulated", name="city", stations=int(stations), days=90)
    steps = {
        "pull": lambda run: pull.pull(run, source),
        "advisories": advise.issue_advisories,
        "events": detect.detect_events,
        "drift": detect.detect_drift,
        "forecasts": lambda run: models.issue_forecasts(run, models.refresh_models(run)),
        "alerts": announce.announce,
        "site": report.write_report,
    }
    with TemporaryDirectory() as scratch:
        workspace, _ = create(Path(scratch, "steps"), "UTC")
        first = Run("daily", workspace, Moment(TODAY - DAY, rehearsal=True))
        for name in ("pull", "forecasts"):
            steps[name](first)

        copy = shutil.copytree(workspace.root, Path(scratch, "whole"))
        with (copy / "airwatch.toml").open("a") as config:
            config.write(f'[[sources]]\ntype = "simulated"\nname = "city"\nstations = {stations}\n')
        command = ["-m", "airwatch", "-w", copy, "run", "daily", "--as-of", TODAY.isoformat()]
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        whole = os.times().children_user + os.times().children_system

        run, seconds = Run("daily", workspace, Moment(TODAY, rehearsal=True)), Counter()
        for name, step in steps.items():
            began = time.process_time()
            step(run)
            seconds[name] = round(time.process_time() - began, 1)
        assert not run.problems, run.problems
        size = (run.reports / "index.html").stat().st_size
    print(f"{stations} stations, in seconds of processor time: {dict(seconds)}")
    print(f"The site takes {seconds['site'] / seconds.total():.0%} of the steps")
    print(f"and {seconds['site'] / whole:.0%} of the whole command's {whole:.0f} s")
    print(f"Its start page is {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
