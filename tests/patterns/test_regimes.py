from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from minisom import MiniSom

from airwatch.patterns import HourlyRegimes, Regimes


@pytest.mark.parametrize("trained_days", [299, 300])
def test_a_day_unlike_any_other_is_unusual_even_once_learnt(planted, daily_history, trained_days):
    _, means = planted
    means["pm25"][-1], means["co"][-1], means["o3"][-1] = 400, 200, 130
    history = daily_history(**means)
    model = Regimes.train(
        daily_history(**{name: each[:trained_days] for name, each in means.items()})
    )
    labels = model.update(history).label(history)
    assert list(labels) == ["station", "day", "regime", "node", "unusual"]
    assert labels.loc[labels["unusual"], "day"].tolist() == [pd.Timestamp("2023-10-27")] * 4


@pytest.mark.parametrize(("kind", "by_minisom"), [(Regimes, True), (HourlyRegimes, False)])
def test_minisom_trains_the_daily_map(planted, daily_history, kind, by_minisom):
    with patch.object(MiniSom, "train", autospec=True, side_effect=MiniSom.train) as train:
        model = kind.train(daily_history(**planted[1]))
    assert train.called == by_minisom
    assert model.scores["regimes"] > 1


def test_similar_days_are_earlier_days_of_the_same_kind(planted, daily_history):
    kinds, means = planted
    history = daily_history(**means)
    model, day = Regimes.train(history), kinds.index[200]
    for station in (None, "s1"):
        found = model.similar_days(history, day, station=station)
        assert kinds[found["day"]].tolist() == [kinds[day]] * 5
        assert found["day"].max() < day
    assert model.similar_days(history, pd.Timestamp("2030-01-01")).empty


def test_the_u_matrix_has_ridges_between_regimes(planted, daily_history):
    model = Regimes.train(daily_history(**planted[1]))
    names, heights = model.node_regimes(), model.u_matrix()
    border = names[1:] != names[:-1]
    assert heights[1:][border].mean() > 2 * heights[1:][~border].mean()


def test_names_survive_retraining(beijing):
    model = Regimes.train(beijing.earlier(beijing.as_of - pd.Timedelta(days=60), 730))
    known = beijing.earlier(beijing.as_of, 730)
    again = Regimes.train(known, model)
    assert set(again.node_names) == set(model.node_names)
    assert (again.label(known)["regime"] == model.label(known)["regime"]).mean() > 0.8


def test_a_name_that_has_become_untrue_is_not_kept(planted, daily_history):
    history = daily_history(**planted[1])
    model = Regimes.train(history)
    fresh = model.node_names.copy()
    model.node_names = np.where(fresh == fresh[0], "high NO2", fresh)
    assert Regimes.train(history, model).node_names.tolist() == fresh.tolist()
