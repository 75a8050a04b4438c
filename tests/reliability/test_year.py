from datetime import date

from benchmarks.year import ZONE, Year, differences, sizes
from tests.support import sql


def test_days_lived_over_a_clock_change_equal_one_bulk_load(tmp_path, slack):
    year, files = Year(tmp_path, slack.url, date(2024, 10, 25), days=5), set()
    for _, summary in year.live():
        assert not summary.problems
        files.add(sizes(year.workspace)["report files"])
    lived = year.workspace

    for count, differing in differences(lived, year.load_in_bulk()).values():
        assert count > 1000
        assert differing == 0
    assert {*sql(lived, "SELECT change FROM changes")} == {("revised",), ("ratified",)}
    assert sql(lived, "SELECT max(hours) FROM daily WHERE day = '2024-10-27'") == [(25,)]
    assert sql(lived, "SELECT count(*) FROM runs WHERE flow = 'hourly'") == [(4,)]

    mornings = f"SELECT hour(timezone('{ZONE}', created)) FROM alerts WHERE rule = 'digest'"
    assert sql(lived, mornings) == [(7,)] * 5
    assert sql(lived, "SELECT status, count(*) FROM alerts GROUP BY 1") == [
        ("sent", len(slack.posts))
    ]
    assert sql(lived, "SELECT count(chart) FROM store.outbox") == [(0,)]
    arrays = "SELECT count(state), count(*) FROM store.models WHERE name = 'forecast pm25 mean'"
    [(kept, versions)] = sql(lived, arrays)
    assert kept < versions == 5
    assert max(files) - min(files) <= 2  # the new station's page and table
