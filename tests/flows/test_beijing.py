"""The main job, on the Beijing Multi-Site Air-Quality Data (Zhang et al. 2017)."""

import re

import pytest

from airwatch.workspace import Workspace
from tests.support import airwatch, sql


def test_the_smog_of_december_2016(shared, prefect_server, tmp_path):
    data, root = shared / "data", tmp_path / "bj"
    airwatch("init", root, "--timezone", "Asia/Shanghai")
    airwatch("-w", root, "import", *data.glob("beijing/PRSA_*.csv.gz"))
    airwatch("-w", root, "stations", "import", data / "beijing" / "stations.csv")
    airwatch("-w", root, "run", "daily", "--as-of", "2016-12-20T07:00", env=prefect_server)
    workspace = Workspace(root)

    row = r"PRSA_Data_(\w+?)_\S+ \| 35064 \| 1 \| PM2.5 \| (\d+) \| ([\d.]+)"
    published = re.findall(row, (data / "README.md").read_text())
    assert len(published) == 12
    assert sql(
        workspace,
        """SELECT station, count(*), avg(value) FROM readings
        WHERE parameter = 'pm25' AND flag = 'ok' GROUP BY 1 ORDER BY 1""",
    ) == [(name, int(n), pytest.approx(float(mean), abs=5e-5)) for name, n, mean in published]

    forecasts = "SELECT count(*) FROM forecasts WHERE statistic = 'mean' AND rehearsal"
    assert sql(workspace, forecasts) == [(12 * 6 * 3,)]
    episodes = sql(
        workspace,
        """SELECT day(started), len(stations) FROM events
        WHERE kind = 'episode' AND parameter = 'pm25' AND ended IS NULL""",
    )
    assert {day for day, _ in episodes} <= {16, 17, 18, 19}  # the red alert ran from the 16th
    assert sum(stations for _, stations in episodes) == 12
    of_the_air = "SELECT rule, status FROM alerts WHERE rule NOT IN ('fault', 'drift')"
    assert sql(workspace, of_the_air) == [("episode", "rehearsal")]
    assert (workspace.reports / "rehearsal" / "index.html").exists()
    assert not (workspace.reports / "index.html").exists()
