"""The site's share of an ordinary daily run, and the size of its start page, on a large network.

Usage: python -m benchmarks.site [STATIONS]. The readings are simulated.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from airwatch.clock import DAY
from airwatch.new_workspace import create
from airwatch.startup import collect_seldom
from airwatch.steps.pipeline import Steps, run_flow

TODAY = datetime(2025, 3, 10, 7, tzinfo=UTC)


def main(stations: str = "1000") -> None:
    collect_seldom()  # as the command does
    seconds: Counter[str] = Counter()

    def timed(
        name: str, step: Callable[..., object], *arguments: object, **options: object
    ) -> object:
        began = time.process_time()
        result = step(*arguments, **options)
        seconds[name] += round(time.process_time() - began, 1)
        return result

    steps = Steps(**{name: partial(timed, name, step) for name, step in vars(Steps()).items()})
    with TemporaryDirectory() as scratch:
        workspace, _ = create(Path(scratch, "steps"), "UTC")
        with (workspace.root / "airwatch.toml").open("a") as config:
            config.write(f'[[sources]]\ntype = "simulated"\nstations = {stations}\ndays = 90\n')
        run_flow("daily", workspace.root, (TODAY - DAY).isoformat())

        copy = shutil.copytree(workspace.root, Path(scratch, "whole"))
        command = ["-m", "airwatch", "-w", copy, "run", "daily", "--as-of", TODAY.isoformat()]
        subprocess.run([sys.executable, *command], check=True, capture_output=True)
        whole = os.times().children_user + os.times().children_system

        summary = run_flow("daily", workspace.root, TODAY.isoformat(), steps=steps)
        assert not summary.problems, summary.problems
        size = (workspace.reports / "rehearsal" / "index.html").stat().st_size
    print(f"{stations} stations, in seconds of processor time: {dict(seconds)}")
    print(f"The site takes {seconds['write_report'] / seconds.total():.0%} of the steps")
    print(f"and {seconds['write_report'] / whole:.0%} of the whole command's {whole:.0f} s")
    print(f"Its start page is {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
