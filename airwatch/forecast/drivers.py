"""What drove each forecast, in one line."""

from collections.abc import Sequence

import numpy as np

from airwatch.forecast.candidates import CLIMATOLOGY, LEARNT, PERSISTENCE, Lead
from airwatch.forecast.features import Cases
from airwatch.forecast.view import Array

PHRASES = {
    "hours": "the last hours' readings",
    "days": "the last days' readings",
    "others": "the other pollutants",
    "calendar": "the day of the week or holiday",
    "season": "the season",
    "level": "the pull towards the long-run mean",
}
BASELINE_LINES = {
    PERSISTENCE: "A baseline: the same as the last complete day.",
    CLIMATOLOGY: "A baseline: the station's mean over the last 28 days.",
}
NAMED = 2
SLIGHT = 0.03  # of the level; a smaller effect is not named
NEAR = 0.1


def drivers(models: Sequence[str], leads: list[Lead], cases: Cases, forecast: Array) -> list[str]:
    """Return a line for each case and lead, case by case."""
    lines = [
        [BASELINE_LINES[model]] * len(cases)
        if model in BASELINE_LINES
        else _lines(model, leads[column], forecast[:, column], cases)
        for column, model in enumerate(models)
    ]
    return [line for case in zip(*lines, strict=True) for line in case]


def _lines(model: str, lead: Lead, forecast: Array, cases: Cases) -> list[str]:
    """A topic's effect is how far the forecast moves when its inputs are made ordinary."""
    topics, topic = np.unique([name.split("/")[0] for name in lead.names], return_inverse=True)
    hidden = topic == np.arange(len(topics))[:, None, None]
    inputs = np.where(hidden, np.nan, cases.columns(lead.names)).reshape(-1, len(topic))
    level, scale = np.tile(cases.level, len(topics)), np.tile(cases.scale, len(topics))
    without = lead.forecast(inputs, level, scale)[LEARNT.index(model)]
    effects = (forecast - without.reshape(len(topics), len(cases))).T
    phrases = [PHRASES.get(name, f"the {name}") for name in topics]
    return [
        _line(value, usual, dict(zip(phrases, effect, strict=True)))
        for value, usual, effect in zip(forecast, cases.level, effects.tolist(), strict=True)
    ]


def _line(forecast: float, level: float, effects: dict[str, float]) -> str:
    level = max(level, 0)
    side = 0 if abs(forecast - level) <= NEAR * level else 1 if forecast > level else -1
    digits = int(level < 10)
    start = f"{('Near', 'Above', 'Below')[side]} its 28-day mean of {level:.{digits}f} µg/m³"
    least = max(SLIGHT * level, 10**-digits)
    named = [name for name, effect in effects.items() if abs(effect) >= least]
    # What explains the departure comes before what works against it.
    named.sort(key=lambda name: (side * effects[name] < 0, -abs(effects[name])))
    parts = [
        f"{'up' if effects[name] > 0 else 'down'} {abs(effects[name]):.{digits}f} for {name}"
        for name in named[:NAMED]
    ]
    return f"{start}: {', '.join(parts) or 'nothing stands out'}."
