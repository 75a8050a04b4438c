from datetime import date

from airwatch.steps.replay import replay
from benchmarks.advisories import camp_fire_workspace, score


def test_the_first_days_of_the_camp_fire_hour_by_hour(shared, tmp_path):
    workspace = camp_fire_workspace(tmp_path)
    runs = replay(workspace, date(2018, 11, 8), date(2018, 11, 10), every="hour")
    assert [run.problems for run in runs] == [[]] * 72
    found = score(workspace, "2018-11-08", "2018-11-10")
    assert found.bad_hours > 1000
    assert found.covered >= 0.98
    assert (found.overstated, found.outstayed) == (0, 0)
