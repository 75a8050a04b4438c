"""What the default rules would have said: a Beijing winter, Virginia's smoke and rural Germany.

Usage: python -m benchmarks.alerts [beijing|virginia|germany [FIRST LAST]]
"""

import sys
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from airwatch.averages import local_days
from airwatch.clock import DAY
from airwatch.steps.replay import replay
from benchmarks.common import real_workspace

# Network -> its period, its pollutant, and the network mean above which a day is a bad one.
CASES = {
    "beijing": ("2016-11-01", "2017-02-28", "pm25", 150),
    "virginia": ("2023-06-01", "2023-07-02", "pm25", 30),
    "germany": ("2005-01-01", "2005-12-31", "pm10", 45),
}


def main(network: str, *period: str) -> None:
    *default, parameter, bad = CASES[network]
    first, last = map(date.fromisoformat, period or default)
    with TemporaryDirectory() as scratch:
        workspace = real_workspace(network, Path(scratch))
        zone, began = workspace.config.timezone, time.process_time()
        runs = [
            run.problems for run in replay(workspace, first, last, forecasts=network == "beijing")
        ]
        assert not any(runs), runs
        seconds = time.process_time() - began
        with workspace.database.read() as con:
            said = con.execute("FROM alerts WHERE rule IN ('episode', 'forecast', 'hotspot')").df()
            episodes = con.execute("FROM events WHERE kind = 'episode' AND NOT retracted").df()
            query = "FROM daily WHERE parameter = ? AND day BETWEEN ? AND ?"
            daily = con.execute(query, [parameter, first, last]).df()
    index = workspace.index(last)

    means = daily.groupby("day")["mean"].mean()
    own = episodes[episodes["parameter"] == parameter]
    ends = own["ended"].fillna(pd.Timestamp(last + DAY, tz=zone))
    edges = (
        local_days(pd.DatetimeIndex(edge), zone) for edge in (own["started"], ends - DAY / 1e5)
    )
    covered = means.index.isin(
        [day for span in zip(*edges, strict=True) for day in pd.date_range(*span)]
    )
    opened = said[(said["rule"] == "episode") & (said["change"] == "open")]
    warnings = said.loc[said["rule"] == "forecast", "created"]
    ahead = [
        ((at - warnings >= DAY) & (at - warnings <= 3 * DAY)).any() for at in opened["created"]
    ]
    high, low = means > bad, means < bad / 2
    over = daily["mean"] >= index.episode_threshold(parameter, index.alert_level)

    print(f"{network}: {len(runs)} days replayed in {seconds:.0f} s of processor time")
    print(f"  {covered[high].sum()} of {high.sum()} days above {bad} in an episode")
    print(f"  and {covered[low].sum()} of {low.sum()} below half that")
    print(f"  {len(said)} messages: {said.groupby(['rule', 'change']).size().to_dict()}")
    print(f"  one for each station and day over the threshold would be {over.sum()}")
    print(f"  {sum(ahead)} of {len(opened)} episodes were warned of 1 to 3 days before")
    print(f"  opened on {', '.join(opened['created'].dt.tz_convert(zone).dt.strftime('%d %b'))}")


if __name__ == "__main__":
    for name in sys.argv[1:2] or CASES:
        main(name, *sys.argv[2:])
