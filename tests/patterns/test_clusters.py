import numpy as np
import pytest

from airwatch.patterns import Clusters
from airwatch.patterns.mixture import boundaries, update_mixture


def test_levels_recover_the_planted_modes(planted, daily_history):
    model = Clusters.train(daily_history(**planted[1]))
    levels = model.levels().query("parameter == 'pm25'")
    assert model.scores["k"] == 3
    assert levels["level"].tolist() == ["low", "medium", "high"]
    assert levels["centre"].tolist() == pytest.approx([6, 25, 160], rel=0.03)
    assert levels["lower"].tolist() == pytest.approx([0, 12.2, 63], rel=0.2)  # geometric midpoints
    assert levels["upper"].tolist() == [*levels["lower"].iloc[1:], np.inf]


def test_updating_agrees_with_training_on_everything(planted, daily_history):
    _, means = planted
    means["pm25"][150:] *= 1.2
    history = daily_history(**means)
    updated = Clusters.train(daily_history(**{name: each[:150] for name, each in means.items()}))
    updated, whole = updated.update(history), Clusters.train(history)
    assert updated.levels()["centre"][:3].tolist() == pytest.approx(
        whole.levels()["centre"][:3].tolist(), rel=0.01
    )
    ours, theirs = (np.sort(m.scaler.inverse_transform(m.centres), 0) for m in (updated, whole))
    assert ours == pytest.approx(theirs, rel=0.01)


def test_a_boundary_is_where_the_components_are_equally_likely():
    # With equal variances it is the midpoint plus variance × ln(weight ratio) / distance.
    mixture = np.array([[0.8, 0.2], [0, 4], [1, 1]])
    assert boundaries(mixture) == pytest.approx([2 + np.log(4) / 4], abs=0.005)


def test_an_update_pools_old_and_new():
    mixture = update_mixture(np.array([[1.0], [0], [1]]), np.array([3.0, 5]), share=0.5)
    assert mixture.ravel() == pytest.approx([1, 2, 5], abs=0.01)
