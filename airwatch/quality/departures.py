"""How far each series departs, day by day, from what the rest of the network says it should read.

Weather moves a station's neighbours and its other pollutants too. An instrument moves alone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.averages import quantile
from airwatch.history import History
from airwatch.spatial.neighbours import among, nearest, on_log_scale

Array = NDArray[np.float64]

HISTORY_DAYS = 2 * 365 + 60
FITTED_DAYS = 380  # of the reference; a year of seasons, and no older than need be
DAYS_NEEDED = 28
RIDGE = 0.4
STATIONS_NEEDED = 3  # of two stations, either may be the one that moved


@dataclass(frozen=True)
class Departures:
    """One pollutant's daily means as days by stations, on the scale log(value + `offset`).

    `unexplained` is what a regression on neighbours, the station's other pollutants and the season
    leaves over. `plain` is the difference from the neighbours' median alone. A fault next door
    shows in the first but not in the second, and weather in the second but not in the first.
    The last `set_aside` days had no part in the fit.
    """

    logs: pd.DataFrame
    offset: float
    plain: pd.DataFrame
    unexplained: pd.DataFrame
    set_aside: int

    @property
    def has_neighbours(self) -> bool:
        return bool(self.logs.shape[1] >= STATIONS_NEEDED)

    def in_units(self, station: str, days: int, shift: float) -> tuple[float, float]:
        """Return the level of the last `days`, and what it would be without a shift, in µg/m³."""
        level = self.logs[station].iloc[-days:].mean()
        return np.exp(level) - self.offset, max(np.exp(level - shift) - self.offset, 0)


def departures(history: History, sound: History) -> dict[str, Departures]:
    """Compare each series of `history` with `sound`, the same less its known faults."""
    if not history.pollutants:
        return {}
    days = history.daily[history.pollutants[0]]["mean"].index
    known = max(int(sound.daily[p]["mean"].notna().any(axis=1).sum()) for p in history.pollutants)
    set_aside = int(np.clip(known // 3, 14, 60))
    fitted = slice(-set_aside - FITTED_DAYS, -set_aside)

    parts = {}
    for parameter in history.pollutants:
        logs, offset = on_log_scale(history.daily[parameter]["mean"], 0.2)
        trusted = logs.where(sound.daily[parameter]["mean"].notna())
        usual = quantile(trusted.iloc[fitted])
        neighbours = nearest(trusted, history.stations)
        regional = among(trusted - usual, neighbours)
        if logs.shape[1] < STATIONS_NEEDED:
            regional = regional.fillna(0)
        local = logs - usual - regional
        parts[parameter] = logs, offset, neighbours, regional, local, local.where(trusted.notna())

    angle = 2 * np.pi * days.dayofyear.to_numpy() / 365.25
    season = [np.sin(angle), np.cos(angle)] if known - set_aside >= 300 else []
    found = {}
    for parameter, (logs, offset, neighbours, regional, local, trusted) in parts.items():
        inputs = [trusted.to_numpy()[:, column] for column in neighbours.T]
        inputs += [np.broadcast_to(0.3 * wave[:, None], logs.shape) for wave in season]
        for other, (*_, its_regional, _, its_local) in parts.items():
            for table in (its_regional,) if other == parameter else (its_regional, its_local):
                inputs.append(table.reindex(columns=logs.columns).to_numpy())
        explained = _regress(np.stack(inputs), trusted.to_numpy(), fitted)
        plain = local if logs.shape[1] >= STATIONS_NEEDED else local + regional
        found[parameter] = Departures(logs, offset, plain, local - explained, set_aside)
    return found


def _regress(inputs: Array, target: Array, fitted: slice) -> Array:
    """Fit a ridge regression for each station on some days, and return its values on all.

    `inputs` is inputs by days by stations, and `target` days by stations.
    """
    x = np.nan_to_num(np.clip(inputs, -1.5, 1.5)).transpose(2, 1, 0)
    x = np.concatenate([x, np.ones_like(x[..., :1])], axis=2)
    seen, y = x[:, fitted], np.nan_to_num(target.T[:, fitted, None])
    known = np.isfinite(target.T[:, fitted, None])
    weight = known.astype(float)
    for _ in range(2):  # the second fit gives little weight to faults that nobody recorded
        weighted = (seen * weight).transpose(0, 2, 1)
        slopes = np.linalg.solve(weighted @ seen + RIDGE * np.eye(x.shape[2]), weighted @ y)
        error = np.abs(y - seen @ slopes) * known
        typical = error.sum(axis=1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)
        weight = known / (1 + (error / (2.5 * typical + 1e-9)) ** 2)
    enough = known.sum(axis=1) >= DAYS_NEEDED
    return np.where(enough, (x @ slopes)[..., 0], np.nan).T
