"""Kill the live daily flow at random moments, run it again, and compare with an undisturbed run.

The network is simulated. The Prefect server, the mail server and the webhook are on loopback.

Usage: python -m benchmarks.crashes [KILLS [SEED]]
"""

import random
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from airwatch.cli.runs import DEGRADED
from airwatch.clock import DAY
from airwatch.new_workspace import create
from airwatch.workspace import Workspace
from tests.reliability.forked import Command
from tests.servers import prefect_server, slack_server, smtp_server
from tests.support import configure, destination, sql

PLANTED = datetime(2025, 3, 10, 7, tzinfo=UTC)  # an episode, a hotspot, a fault and a drift
MORNINGS = {"first run": PLANTED - DAY, "next day": PLANTED}
COMPARED = {
    "readings": "SELECT * EXCLUDE (arrived) FROM readings",
    "daily": "FROM daily",
    "forecasts": "FROM forecasts",
    "events": "SELECT * EXCLUDE (id) FROM events",
    "regimes": "FROM regimes",
    "models": "FROM models",
    "quarantine": "FROM quarantine",
    "alerts": "SELECT created, rule, change, subject, body, destination, status FROM alerts",
}
# A line of progress, and the work that follows it.
STAGES = {
    "Starting": "pull",
    "simulated:": "pull",
    "inbox:": "pull",
    "Looking": "events",
    "Checking": "drift, updating",
    "Training": "training",
    "Forecasting": "forecasts",
    "Applying": "alert rules",
    "Sending": "sending",
    "Writing": "report",
}


@dataclass(frozen=True)
class Outcome:
    """What a morning left behind: each view's rows, the files, and what each recipient got."""

    tables: dict[str, Counter]
    messages: Counter


@dataclass(frozen=True)
class Trial:
    morning: str
    stage: str
    differences: dict[str, list]
    lost: int
    repeated: int
    messages: int


class Soak:
    """A workspace that can be put back to the start of each morning."""

    def __init__(self, folder: Path, server: str, mailbox, slack, days: int) -> None:
        self.folder, self.server, self.mailbox, self.slack = folder, server, mailbox, slack
        self.root = folder / "city"
        workspace, _ = create(self.root, "UTC")
        for text in (
            f'[[sources]]\ntype = "simulated"\nstations = 8\ndays = {days}',
            f'planted_at = "{PLANTED.isoformat()}"',
            destination("duty", mailbox.url("a@example.org,b@example.org"), digest=True),
            destination("chat", "slack://T1/B2/C3", slack_host=slack.url, audience="public"),
        ):
            configure(workspace, text)

        self.expected: dict[str, Outcome] = {}
        self.stages: dict[str, dict[str, list[tuple[int, float]]]] = {}
        for morning, now in MORNINGS.items():
            if morning == "next day":
                self._add_a_bad_file(now)
            shutil.copytree(self.root, folder / morning)
            self._reset(morning)
            self.stages[morning] = self._time_stages(morning)
            self.expected[morning] = self._outcome()

    def trial(self, morning: str, stage: str, chance: random.Random) -> Trial:
        while not self._kill(morning, stage, chance):
            pass
        self._finish(self._start(morning))
        found, expected = self._outcome(), self.expected[morning]
        differences = {
            name: [*(rows - found.tables[name]), "became", *(found.tables[name] - rows)]
            for name, rows in expected.tables.items()
            if rows != found.tables[name]
        }
        lost, repeated = expected.messages - found.messages, found.messages - expected.messages
        counts = lost.total(), repeated.total(), expected.messages.total()
        return Trial(morning, stage, differences, *counts)

    def _kill(self, morning: str, stage: str, chance: random.Random) -> bool:
        """Kill a run at a random moment of a stage. Return False if it had already finished."""
        self._reset(morning)
        spans = self.stages[morning][stage]
        [(line, seconds)] = chance.choices(spans, [seconds for _, seconds in spans])
        command = self._start(morning)
        assert any(number == line for number, _ in enumerate(command)), command.text
        time.sleep(chance.uniform(0, seconds))
        command.process.kill()
        return command.finish() == -signal.SIGKILL

    def _time_stages(self, morning: str) -> dict[str, list[tuple[int, float]]]:
        """Run undisturbed, and return each stage's lines of progress and how long each lasted."""
        command, stages = self._start(morning), {}
        times = [(line, time.monotonic()) for line in command]
        self._finish(command)
        for number, ((line, began), (_, ended)) in enumerate(pairwise(times)):
            if stage := STAGES.get(line.partition(" ")[0]):
                stages.setdefault(stage, []).append((number, ended - began))
        return stages

    def _start(self, morning: str) -> Command:
        return Command(self.root, "run", "daily", server=self.server, now=MORNINGS[morning])

    def _finish(self, command: Command) -> None:
        assert command.finish() in (0, DEGRADED), command.text

    def _reset(self, morning: str) -> None:
        shutil.rmtree(self.root)
        shutil.copytree(self.folder / morning, self.root)
        self.mailbox.messages.clear()
        self.slack.posts.clear()

    def _add_a_bad_file(self, now: datetime) -> None:
        """Its problem comes up once only, as it is read, and the operators must hear of it."""
        lines = [f"sim-01,{now:%Y-%m}-{day:02}T00:00,pm25,9,furlongs" for day in range(1, 29)]
        header = ["station,time,parameter,value,unit", "sim-01,2024-01-01T00:00,pm25,9,ug/m3"]
        (self.root / "inbox" / "logger.csv").write_text("\n".join([*header, *lines]))

    def _outcome(self) -> Outcome:
        workspace = Workspace(self.root)
        tables = {
            name: Counter(row for (row,) in sql(workspace, f"SELECT t::TEXT FROM ({query}) t"))
            for name, query in COMPARED.items()
        }
        tables["reports"] = Counter(map(str, workspace.reports.rglob("*")))
        mails = [
            (m["To"], m["Subject"], m.get_body("plain").get_content())
            for m in self.mailbox.messages
        ]
        return Outcome(tables, Counter([*mails, *map(str, self.slack.posts)]))


def trials(folder: Path, server: str, kills: int, seed: int, days: int = 150) -> Iterator[Trial]:
    """Spread the kills evenly over the stages of both mornings, in a random order."""
    chance = random.Random(seed)
    with smtp_server() as mailbox, slack_server() as slack:
        soak = Soak(folder, server, mailbox, slack, days)
        stages = [(morning, stage) for morning in MORNINGS for stage in soak.stages[morning]]
        chance.shuffle(stages)
        for number in range(kills):
            yield soak.trial(*stages[number % len(stages)], chance)


def main(kills: int = 100, seed: int = 0) -> None:
    done = []
    with TemporaryDirectory() as scratch, prefect_server(Path(scratch)) as env:
        for trial in trials(Path(scratch), env["PREFECT_API_URL"], kills, seed):
            done.append(trial)
            print(f"{len(done)}: {trial!s:.1500}", file=sys.stderr)

    print(f"{'Killed during':28}Kills  Differing  Messages due  Lost  Repeated")
    groups: dict[str, list[Trial]] = {}
    for trial in done:
        groups.setdefault(f"{trial.morning}: {trial.stage}", []).append(trial)
    for name, some in [*sorted(groups.items()), ("all", done)]:
        print(
            f"{name:28}{len(some):5}{sum(bool(t.differences) for t in some):11}"
            f"{sum(t.messages for t in some):14}{sum(t.lost for t in some):6}"
            f"{sum(t.repeated for t in some):10}"
        )
    if any(trial.differences or trial.lost for trial in done):
        sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
