"""Whatever faults are planted in simulated smoke, the public hears what the sound readings show."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from airwatch.advisories.changes import next_change
from airwatch.clock import HOUR
from benchmarks.advisories import us_category
from tests.support import conditions_of, history_of

BEFORE, SMOKE = 7 * 24, 30
EDGES_OF_2024 = [9.0, 35.4, 55.4, 125.4, 225.4]
FAULTS = {
    "impossible": lambda values: np.nan,  # as validation leaves them
    "stuck": lambda values: values[0],
    "stuck low": lambda values: 5,
    "ceiling": lambda values: np.minimum(values, 250),
    "slipped up": lambda values: np.where(values < 10, 1000 * values, np.nan),
    "slipped down": lambda values: values / 1000,
    "gain down": lambda values: 0.5 * values,
    "gain up": lambda values: 1.6 * values,
    "spike": lambda values: np.r_[3000, values[1:]],
}
faults = st.tuples(
    st.integers(0, 2),
    st.sampled_from(sorted(FAULTS)),
    st.integers(BEFORE - 24, BEFORE + SMOKE - 1),
    st.integers(1, 48),
)


@settings(max_examples=25)
@given(st.integers(0, 99), st.sampled_from([60, 150, 500]), st.lists(faults, max_size=4))
def test_the_public_is_never_told_less_than_the_sound_readings_show(seed, peak, planted):
    random = np.random.default_rng(seed)
    plume = np.r_[np.zeros(BEFORE), peak * np.minimum(np.arange(1, SMOKE + 1) / 4, 1)]
    true = (8 + np.outer(plume, random.uniform(0.2, 1, 3))) * random.uniform(
        0.9, 1.1, (len(plume), 3)
    )
    read, touched = true.round(1), np.zeros(true.shape, bool)
    for station, kind, first, length in planted:
        rows = slice(first, first + length)
        read[rows, station] = FAULTS[kind](read[rows, station])
        # A NowCast is sound once the faulty hours have left it.
        touched[first : first + length + 12, station] = True
    history = history_of(**dict(zip("ABC", read.T, strict=True)))
    fault_screened = (
        us_category(pd.DataFrame(true.round(1)), EDGES_OF_2024).mask(touched).max(axis=1)
    )
    owed = fault_screened.rolling(2).min().fillna(0)

    standing = None
    for hour in range(BEFORE - 2, BEFORE + SMOKE):
        known = history.earlier(history.hours[hour].to_pydatetime() + HOUR, 8)
        change = next_change(conditions_of(known, area="Town"), "Town", standing)
        if change:
            standing = change if change.level else None
        if owed[hour] >= 3:
            assert standing and standing.level >= owed[hour], hour
