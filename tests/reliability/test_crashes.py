from benchmarks.crashes import trials


def test_a_killed_daily_run_is_made_good_by_the_next(prefect_server, tmp_path):
    done = list(trials(tmp_path, prefect_server["PREFECT_API_URL"], kills=2, seed=0))
    assert {trial.morning for trial in done} == {"first run", "next day"}
    for trial in done:
        assert trial.messages > 0
        assert (trial.differences, trial.lost) == ({}, 0), trial.stage
        assert trial.repeated <= 1  # between a server's accepting it and our recording that
