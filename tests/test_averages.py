import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from airwatch.timeseries.averages import quantile


@given(st.integers(1, 12), st.sampled_from([3, 2000]), st.sampled_from([0.2, 0.5, 0.85]))
def test_a_quantile_of_few_or_many_rows_is_that_of_numpy(rows, columns, share):
    random = np.random.default_rng(rows)
    values = np.where(random.random((rows, columns)) < 0.3, np.nan, random.random((rows, columns)))
    for lower, method in ((False, "midpoint"), (True, "lower")):
        with warnings.catch_warnings(action="ignore"):  # of columns that have no value
            expected = np.nanquantile(values[:, :50], share, axis=0, method=method)
        np.testing.assert_allclose(quantile(values, share, lower=lower)[:50], expected)
