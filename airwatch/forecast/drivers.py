"""The published forecast of one lead, with a line on the features that drove it."""

import numpy as np

from airwatch.forecast.candidates import CLIMATOLOGY, FITTED, PERSISTENCE, LeadModel
from airwatch.forecast.feature_matrix import FeatureMatrix, Group
from airwatch.forecast.windows import Array

MAX_DRIVERS = 2
MIN_EFFECT = 0.03  # of the 28-day mean; a smaller effect is not named
NEAR = 0.1  # of the 28-day mean


def predict_with_drivers(
    candidate: str, lead: int, models: list[LeadModel], matrix: FeatureMatrix
) -> tuple[Array, list[str]]:
    """Return a candidate's forecast in µg/m³ and its explanation, for each row.

    A group's effect is how far the forecast moves when its features are set to their means.
    """
    if candidate == PERSISTENCE:
        line = "A baseline: the same as the last complete day."
        return np.maximum(matrix.persistence, 0), [line] * len(matrix)
    if candidate == CLIMATOLOGY:
        line = "A baseline: the station's mean over the last 28 days."
        return np.maximum(matrix.mean_28d, 0), [line] * len(matrix)

    model = models[lead - 1]
    groups = sorted({feature.group for feature in model.features})
    # One call predicts the rows as they are, and then without each group.
    masks = np.array([[f.group is group for f in model.features] for group in (None, *groups)])
    values = np.where(masks[:, None], np.nan, matrix.columns(model.features))
    mean_28d, scale = np.tile([matrix.mean_28d, matrix.scale], len(masks))
    predicted = model.predict(np.concatenate(values), mean_28d, scale)[FITTED.index(candidate)]
    forecast, *without = predicted.reshape(len(masks), len(matrix))
    effects = (forecast - without).T.tolist()
    return forecast, [
        _line(value, max(mean, 0), dict(zip(groups, effect, strict=True)))
        for value, mean, effect in zip(forecast, matrix.mean_28d, effects, strict=True)
    ]


def _line(forecast: float, mean_28d: float, effects: dict[Group, float]) -> str:
    side = 0 if abs(forecast - mean_28d) <= NEAR * mean_28d else 1 if forecast > mean_28d else -1
    digits = int(mean_28d < 10)
    start = f"{('Near', 'Above', 'Below')[side]} its 28-day mean of {mean_28d:.{digits}f} µg/m³"
    least = max(MIN_EFFECT * mean_28d, 10**-digits)
    groups = [group for group, effect in effects.items() if abs(effect) >= least]
    # What explains the anomaly comes before what works against it.
    groups.sort(key=lambda group: (side * effects[group] < 0, -abs(effects[group])))
    parts = [
        f"{'up' if effects[group] > 0 else 'down'} {abs(effects[group]):.{digits}f} for {group}"
        for group in groups[:MAX_DRIVERS]
    ]
    return f"{start}: {', '.join(parts) or 'nothing stands out'}."
