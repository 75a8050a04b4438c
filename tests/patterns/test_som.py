import numpy as np
import pytest
from minisom import MiniSom
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from airwatch.patterns.scaling import LogScaler
from airwatch.patterns.som import SelfOrganisingMap

random = np.random.default_rng(0)
ROWS = random.normal(size=(3000, 2)) @ random.normal(size=(2, 5)) + random.normal(0, 0.3, (3000, 5))


def test_matches_and_errors_equal_minisoms():
    som = SelfOrganisingMap().fit(ROWS)
    winners = [np.ravel_multi_index(som.map_.winner(row), (8, 8)) for row in ROWS[:200]]
    assert som.predict(ROWS[:200]).tolist() == winners
    assert som.quantisation_error(ROWS) == pytest.approx(som.map_.quantization_error(ROWS))
    assert som.topographic_error(ROWS) == pytest.approx(som.map_.topographic_error(ROWS))


@pytest.mark.parametrize("solver", ["minisom", "batch"])
def test_training_is_as_good_as_one_plain_pass_of_minisom(solver):
    peer = MiniSom(8, 8, 5, sigma=2, random_seed=0)
    peer.pca_weights_init(ROWS)
    peer.train(ROWS, len(ROWS))
    som = SelfOrganisingMap(solver=solver).fit(ROWS)
    assert som.quantisation_error(ROWS) < 1.05 * peer.quantization_error(ROWS)
    assert som.topographic_error(ROWS) < peer.topographic_error(ROWS) + 0.02


def test_an_update_moves_only_what_was_measured():
    som = SelfOrganisingMap().fit(ROWS)
    before = som.codebook_.copy()
    row = np.array([[9, np.nan, np.nan, np.nan, np.nan]])
    error = som.quantisation_error(row)
    som.partial_fit(row)
    assert som.quantisation_error(row) < error
    assert np.array_equal(som.codebook_[:, 1:], before[:, 1:])


def test_it_works_in_a_pipeline():
    pipeline = clone(make_pipeline(LogScaler(), SelfOrganisingMap(side=3))).fit(np.exp(ROWS))
    assert set(pipeline.predict(np.exp(ROWS))) == set(range(9))
