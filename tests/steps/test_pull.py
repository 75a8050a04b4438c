from airwatch.clock import DAY, HOUR
from airwatch.steps.lifecycle import open_run
from airwatch.steps.pull import pull
from tests.support import NOON, configure, live_run, sql

HEADER = "station,time,parameter,value,unit\n"
SIMULATED = '[[sources]]\ntype = "simulated"\nstations = 2\ndays = 3'


def pull_inbox(workspace, **options):
    with open_run("hourly", str(workspace.root), **options) as run:
        pull(run, run.config.sources[0])
    return run


def test_only_new_and_changed_files_are_read(workspace):
    file = workspace.root / "inbox" / "logger.csv"
    file.write_text(HEADER + "A,2025-01-01T00:00,pm25,12,ug/m3\n")
    pull_inbox(workspace)
    assert pull_inbox(workspace).lines["Pulled"] == ["inbox: nothing new"]
    with file.open("a") as logger:
        logger.write("A,2025-01-01T01:00,pm25,14,ug/m3\nA,2025-01-01T02:00,pm25,high,ug/m3\n")
    assert (
        "1 added, 0 revised, 1 unchanged, 1 quarantined" in pull_inbox(workspace).lines["Pulled"][0]
    )
    [(source, row, reason)] = sql(workspace, 'SELECT source, "row", reason FROM quarantine')
    assert (source, row) == ("logger.csv", "A,2025-01-01T02:00,pm25,high,ug/m3")
    assert "high" in reason


def test_an_unreadable_file_degrades_the_run_and_is_read_once_mended(workspace):
    broken = workspace.root / "inbox" / "broken.csv"
    broken.write_bytes(bytes(range(256)) * 9)
    (workspace.root / "inbox" / "good.csv").write_text(HEADER + "A,2025-01-01,pm10,12,ug/m3\n")
    for _ in range(2):
        [problem] = pull_inbox(workspace).problems
        assert "broken.csv" in problem
    assert sql(workspace, "SELECT rule FROM alerts") == [("run",)]

    broken.write_text(HEADER + "B,2025-01-01,pm10,15,ug/m3\n")
    assert pull_inbox(workspace).status == "completed"
    assert sql(workspace, "SELECT station FROM readings ORDER BY 1") == [("A",), ("B",)]


def test_a_dry_run_stores_nothing_and_a_rehearsal_moves_no_live_watermark(workspace):
    (workspace.root / "inbox" / "a.csv").write_text(HEADER + "A,2025-01-01,pm10,12,ug/m3\n")
    before = workspace.database.path.read_bytes()
    assert "1 added" in pull_inbox(workspace, dry_run=True).lines["Pulled"][0]
    assert workspace.database.path.read_bytes() == before
    pull_inbox(workspace, as_of="2025-01-02")
    assert sql(workspace, "SELECT count(*) FROM store.watermarks WHERE NOT rehearsal") == [(0,)]


def test_the_simulated_source_goes_on_from_its_watermark_and_backfills(workspace):
    workspace = configure(workspace, SIMULATED)
    source, span = workspace.config.sources[1], "SELECT min(start), max(start) FROM readings"
    pull(live_run(workspace, NOON), source)
    later = live_run(workspace, NOON + DAY)
    pull(later, source)
    assert " 0 unchanged" in later.lines["Pulled"][0]
    assert sql(workspace, span) == [(NOON - 3 * DAY, NOON + DAY - HOUR)]

    pull(live_run(workspace, NOON + DAY), source, NOON - 9 * DAY, NOON - 8 * DAY)
    assert sql(workspace, span) == [(NOON - 9 * DAY, NOON + DAY - HOUR)]


def test_a_file_that_grows_does_not_undo_a_correction(workspace):
    log, row = workspace.root / "inbox" / "log.csv", "A,2025-01-01T{:02}:00,pm25,{},ug/m3\n".format
    log.write_text(HEADER + row(1, 900))
    pull_inbox(workspace)
    (workspace.root / "inbox" / "fix.csv").write_text(HEADER + row(1, 9))
    pull_inbox(workspace)
    log.write_text(HEADER + row(1, 900) + row(2, 8))
    pull_inbox(workspace)
    assert sql(workspace, "SELECT value FROM readings ORDER BY start") == [(9,), (8,)]
