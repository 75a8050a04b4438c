import numpy as np
import pytest

from airwatch.forecast.candidates import fit, predict
from airwatch.forecast.feature_matrix import Feature, FeatureMatrix, Group


def test_the_forecast_is_the_mean_concentration_both_where_it_swings_and_where_it_does_not():
    rng, size = np.random.default_rng(0), 4000
    swings = np.arange(size) % 2 == 1
    matrix = FeatureMatrix(
        features=[Feature(Group.SEASON, "cosine")],
        issue_day=np.datetime64("2010-01-01") + np.arange(size),
        station=np.full(size, "a", object),
        values=swings[:, None].astype(float),
        persistence=np.full(size, 50.0),
        mean_28d=np.full(size, 50.0),
        scale=np.ones(size),
        observed=np.where(swings[:, None], rng.choice([10.0, 90.0], (size, 3)), 50),
    )
    ensemble = predict(fit(matrix, matrix.features), matrix)[0, :2, 0]
    assert ensemble == pytest.approx([50, 50], rel=0.05)  # the mean of the roots gives 40
