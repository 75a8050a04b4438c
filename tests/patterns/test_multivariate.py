import numpy as np
import pandas as pd
import pytest

from airwatch.patterns.multivariate import correspondence, principal_components, station_tree


def test_greenacres_smokers_as_in_the_r_package_ca():
    smoke = [[4, 2, 3, 2], [4, 3, 7, 4], [25, 10, 12, 4], [18, 24, 33, 13], [10, 6, 7, 2]]
    rows = [
        [-0.065768, 0.258958, -0.380595, 0.232952, -0.201089],
        [-0.193737, -0.243305, -0.010660, 0.057744, 0.078911],
    ]
    columns = [
        [-0.393308, 0.099456, 0.196321, 0.293776],
        [-0.030492, 0.141064, 0.007359, -0.197766],
    ]
    found = correspondence(pd.DataFrame(smoke))
    assert found.inertias == pytest.approx([0.07475911, 0.01001718, 0.00041357], abs=1e-8)
    for axis in (0, 1):
        flip = np.sign(found.rows[axis] @ rows[axis])
        assert list(flip * found.rows[axis]) == pytest.approx(rows[axis], abs=1e-6)
        assert list(flip * found.columns[axis]) == pytest.approx(columns[axis], abs=1e-6)


def test_loadings_rebuild_the_correlations():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 4)) @ random.normal(size=(4, 4)))
    found = principal_components(table.assign(flat=1.0))
    np.testing.assert_allclose(found.loadings @ found.loadings.T, table.corr())
    np.testing.assert_allclose(found.variance, np.linalg.eigvalsh(table.corr())[::-1] / 4)


def test_stations_are_grouped_by_their_weather_and_not_their_level():
    random = np.random.default_rng(0)
    daily = random.normal(size=(200, 3)).repeat(3, axis=1) + random.normal(0, 0.4, (200, 9))
    daily = pd.DataFrame(daily + [10, 50, 90] * 3).assign(new=pd.Series([1.0, 2, 3]))
    groups = station_tree(daily).groups
    assert sorted(map(list, groups.groupby(groups).groups.values())) == [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 8],
    ]
