import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from airwatch.errors import AirwatchError
from airwatch.spatial.estimators import InverseDistance, Kriging
from airwatch.spatial.interpolation import PLACE, compare, interpolate, surface
from airwatch.spatial.siting import suggest_sites
from benchmarks.spatial import germany

KM = 111.195  # in a degree


def network(size=20, days=4):
    """Stations on the equator, where degrees are square, with a slope, noise and gaps."""
    random = np.random.default_rng(1)
    stations = pd.DataFrame(random.random((size, 2)) / 5, columns=PLACE)
    values = 20 + 100 * stations["latitude"].to_numpy() + random.normal(size=(days, size))
    return pd.DataFrame(values).mask(random.random((days, size)) < 0.15), stations


def test_inverse_distance_by_hand():
    model = InverseDistance().fit([[0, 0], [0, 0.03]], [10, 20])
    assert model.predict([[0, 0.01], [0, 0]]) == pytest.approx([(4 * 10 + 20) / 5, 10])
    assert model.rmse_ == pytest.approx(10)


def test_inverse_distance_leaves_one_out_as_scikit_learn_would():
    values, stations = network()
    day = values.iloc[0].dropna()
    places, model = stations.loc[day.index], InverseDistance(reach_km=99)
    expected = cross_val_predict(model, places, day, cv=LeaveOneOut())
    assert clone(model).fit(places, day).left_out_[:, 0] == pytest.approx(expected)


def test_kriging_with_gaps_equals_a_gaussian_process_on_the_stations_present():
    values, stations = network()
    model, points = Kriging().fit(stations, values.T), np.array([[0.1, 0.1], [0.02, 0.17]])
    estimates, errors = model.predict(points, return_std=True)
    kernel = ConstantKernel(1e5) + Matern(model.range_km_ / KM, nu=0.5) + WhiteKernel(model.nugget_)

    def process(day):
        fitted = GaussianProcessRegressor(kernel, optimizer=None)
        return fitted.fit(stations.loc[day.index].to_numpy(), np.sqrt(day))

    for number, row in values.iterrows():
        day = row.dropna()
        root, spread = process(day).predict(points, return_std=True)
        assert estimates[:, number] == pytest.approx(root**2, rel=1e-4)
        spread *= np.sqrt(model.variance_[number])
        assert errors[:, number] == pytest.approx(2 * root * spread, rel=0.01)
        [without] = process(day[1:]).predict(stations.loc[day.index[:1]].to_numpy())
        assert model.left_out_[day.index[0], number] == pytest.approx(without**2, rel=1e-4)


@given(st.lists(st.just(np.nan) | st.floats(-5, 2000), min_size=16, max_size=16), st.booleans())
def test_any_day_with_a_value_has_an_estimate(cells, kriged):
    values = np.reshape(cells, (8, 2))
    model = (Kriging if kriged else InverseDistance)(reach_km=99).fit(network(8)[1], values)
    [estimates] = model.predict([[0.1, 0.1]])
    assert np.isfinite(estimates).tolist() == np.isfinite(values).any(axis=0).tolist()


def test_a_point_needs_a_station_that_reported_that_day_within_reach():
    stations = pd.DataFrame({"latitude": 0, "longitude": [0, 0.02, 3, 3.02]})
    values = pd.DataFrame([[10, 10, 30, 30], [10, 10, np.nan, np.nan]])
    points = pd.DataFrame({"latitude": 0, "longitude": [3.01, 1.5]})
    found = interpolate(values, stations, points).to_numpy()
    np.testing.assert_allclose(found, [[30, np.nan], [np.nan, np.nan]], rtol=1e-3)


def test_stations_without_coordinates_are_left_out_or_refused():
    values, stations = network()
    assert len(compare(values, stations.iloc[:5])[0].places_) == 5
    with pytest.raises(AirwatchError, match="stations import"):
        compare(values, stations * np.nan)


def test_a_surface_spans_the_date_line():
    stations = pd.DataFrame({"latitude": -17, "longitude": [179.95, -179.95]})
    found = surface(pd.Series([10, 20]), stations, 21)
    assert np.ptp(found.longitudes) < 1
    assert found.values[:, 10] == pytest.approx(15)


def test_a_new_monitor_goes_in_the_hole():
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    stations = pd.DataFrame({"latitude": np.sin(angles), "longitude": np.cos(angles)}) / 5
    sites = suggest_sites(pd.Series(20 + np.sin(angles) / 10), stations, 2)
    assert np.hypot(*sites.loc[0, PLACE]) < 0.05
    assert sites.loc[0, "variance_removed"] > sites.loc[1, "variance_removed"] > 0


def test_german_pm10_leaving_one_station_out(shared):
    best, _, worst = compare(*germany(shared / "data"), altitude=True)
    assert (best.name, worst.name) == ("kriging with altitude", "inverse distance")
    assert best.rmse_ <= 5.4
    assert worst.rmse_ == pytest.approx(6.28, abs=0.005)
