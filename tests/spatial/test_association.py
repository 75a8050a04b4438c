import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from airwatch.spatial.association import (
    getis_ord,
    global_moran,
    local_moran,
    neighbour_weights,
    q_values,
)

# The example in the documentation of esda's G_Local.
POINTS = [(10, 10), (20, 10), (40, 10), (15, 20), (30, 20), (30, 30)]
VALUES = [2, 3, 3.2, 5, 8, 7]
WEIGHTS = (cdist(POINTS, POINTS) <= 15) - np.eye(6)


def test_getis_ord_gives_the_published_scores():
    star = [-1.39727626, -0.28917762, 0.65064964, -0.28917762, 1.23452088, 2.02424331]
    plain = [-1.01367290, -0.04361589, 1.31558703, -0.31412676, 1.15373986, 1.77833941]
    assert getis_ord(VALUES, WEIGHTS) == pytest.approx(star, abs=1e-8)
    assert getis_ord(VALUES, WEIGHTS, star=False) == pytest.approx(plain, abs=1e-8)
    rescaled = WEIGHTS / WEIGHTS.sum(axis=1, keepdims=True)
    assert getis_ord(VALUES, rescaled, star=False) == pytest.approx(plain, abs=1e-8)


def test_moran_gives_the_reference_values():
    local = [0.395121951, -0.106620209, -1.034843206, -0.022996516, -0.103484321, 1.586759582]
    assert local_moran(VALUES, WEIGHTS) == pytest.approx(local, abs=1e-9)
    assert global_moran(VALUES, WEIGHTS) == pytest.approx((0.118989547, -0.2, 0.086704421))


@pytest.mark.filterwarnings("ignore")
def test_a_day_with_gaps_equals_esda_on_the_stations_present():
    from esda import G_Local, Moran_Local
    from libpysal.weights import full2W

    random = np.random.default_rng(0)
    places = pd.DataFrame(random.random((30, 2)), columns=["latitude", "longitude"])
    weights = neighbour_weights(places, 70).toarray()
    days = np.where(random.random((3, 30)) < 0.2, np.nan, random.lognormal(size=(3, 30)))
    for day, star, moran in zip(
        days, getis_ord(days, weights), local_moran(days, weights), strict=True
    ):
        there = np.isfinite(day)
        links, count = weights[np.ix_(there, there)], there.sum()
        theirs = G_Local(day[there], full2W(links), "B", permutations=0, star=True)
        assert star[there] == pytest.approx(theirs.Zs)
        theirs = Moran_Local(day[there], full2W(links), permutations=0)
        assert moran[there] == pytest.approx(theirs.Is * count / (count - 1))
        assert np.isnan(star[~there]).all()


def test_equal_or_absent_values_have_no_score():
    assert np.isnan(getis_ord([[0.1] * 6, [np.nan] * 6], WEIGHTS)).all()


@given(st.lists(st.floats(-6, 6), min_size=1, max_size=20))
def test_q_values_are_scipys_over_the_stations_with_a_score(scores):
    gap, *found = q_values([np.nan, *scores])
    assert np.isnan(gap)
    assert found == pytest.approx(stats.false_discovery_control(2 * stats.norm.sf(np.abs(scores))))


def test_neighbours_are_by_true_distance():
    # At 70° north, 2° east is 76 km and 1° north is 111 km.
    places = pd.DataFrame({"latitude": [70, 70, 71], "longitude": [0, 2, 0]})
    for within in (None, 100):
        assert neighbour_weights(places, within).toarray()[0].tolist() == [0, 1, 0]
