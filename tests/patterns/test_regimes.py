import pandas as pd
import pytest

from airwatch.patterns import Regimes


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
