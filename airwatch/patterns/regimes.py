"""Pollution regimes: regions of a self-organising map of station-days."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from airwatch.patterns.arrays import Array, State, checked_array, means, totals
from airwatch.patterns.days import DayModel, station_days
from airwatch.patterns.names import name_day, name_still_applies
from airwatch.patterns.som import SelfOrganisingMap, Solver
from airwatch.timeseries.history import History

MAX_SIDE = 8
MAX_REGIMES = 6
MAX_VARIANCE_RATIO = (
    1.25  # old regimes give way to new ones when they leave this much more variance
)


class Regimes(DayModel):
    """A self-organising map of station-days, cut into named regimes by Ward's clustering.

    After Vesanto and Alhoniemi (2000), doi:10.1109/72.846731. `label` gives each station-day its
    `regime`, its `node` and whether it is `unusual`: an outlier, far from that node.

    Examples
    --------
    >>> from datetime import UTC, datetime, timedelta
    >>> from airwatch.simulation import SimulatedNetwork
    >>> city, now = SimulatedNetwork(), datetime(2025, 3, 1, tzinfo=UTC)
    >>> hourly = city.hourly(now - timedelta(days=40), now)
    >>> history = History.from_hourly(hourly, city.stations(), "UTC", now)
    >>> Regimes.train(history).label(history).columns.tolist()
    ['station', 'day', 'regime', 'node', 'unusual']
    """

    subject = "pollution regimes"
    solver: ClassVar[Solver] = "minisom"
    som: SelfOrganisingMap
    node_names: NDArray[np.str_]

    @property
    def centres(self) -> Array:
        return self.som.codebook_

    def u_matrix(self) -> Array:
        """Return side by side: each node's distance from its neighbours, in standard deviations."""
        return self.som.u_matrix()

    def node_regimes(self) -> NDArray[np.str_]:
        """Return side by side: each node's regime. Nodes are numbered row by row."""
        return self.node_names.reshape(self.som.side, self.som.side)

    def similar_days(
        self, history: History, day: pd.Timestamp, count: int = 5, station: str | None = None
    ) -> pd.DataFrame:
        """Return the earlier days most like a day, at a station or in the network's medians.

        The columns are `day`, `distance` (standard deviations), `regime` and each pollutant's mean
        (µg/m³). Only days with all of that day's pollutants are compared. No data gives no rows.
        """
        table = station_days(history, self.pollutants)
        if station is not None:
            table = table[table.index.get_level_values("station") == station]
        days = table.groupby("day").median()
        wanted = self.scaler.transform(days.reindex([day]))[0]
        days = days[(days.index < day) & np.isfinite(wanted).any()]
        rows = self.scaler.transform(days)
        distance = np.linalg.norm((rows - wanted)[:, np.isfinite(wanted)], axis=1)
        days.insert(0, "regime", self._label(rows)["regime"])
        days.insert(0, "distance", distance)
        return days.dropna(subset="distance").nsmallest(count, "distance").reset_index()

    def _fit(self, rows: Array) -> None:
        side = min(MAX_SIDE, round(np.sqrt(5 * np.sqrt(len(rows)))))
        self.som = SelfOrganisingMap(side, solver=self.solver).fit(rows)
        self.node_names = self._name_nodes(rows)
        self.scores = {
            "quantisation_error": self.som.quantisation_error(rows),
            "topographic_error": self.som.topographic_error(rows),
            "regimes": float(len(set(self.node_names))),
        }

    def _name_nodes(self, rows: Array) -> NDArray[np.str_]:
        """Name each branch of Ward's tree by its days. Branches with one name are one regime."""
        branch = fcluster(ward(self.centres), MAX_REGIMES, "maxclust")
        return np.array([name_day(each, self.pollutants) for each in self._means(branch, rows)])

    def _inherit_names(self, previous: Self, rows: Array) -> None:
        """Keep the old regimes' bounds: Ward's cut can jump when a few days are added."""
        before = previous.node_names[previous.som.predict(self._centres_scaled_for(previous))]
        kept, fresh = self._means(before, rows), self._means(self.node_names, rows)
        nodes = self.som.predict(rows)
        if np.nansum((rows - kept[nodes]) ** 2) > MAX_VARIANCE_RATIO * np.nansum(
            (rows - fresh[nodes]) ** 2
        ):
            return
        names = {
            old: old
            if name_still_applies(old, mean, self.pollutants)
            else name_day(mean, self.pollutants)
            for old, mean in dict(zip(before, kept, strict=True)).items()
        }
        self.node_names = np.array([names[old] for old in before])
        self.scores["regimes"] = float(len(set(self.node_names)))

    def _means(self, groups: NDArray[Any], rows: Array) -> Array:
        """Return, for each node, the mean of the days in its group of nodes."""
        names, group = np.unique(groups, return_inverse=True)
        of_nodes = np.divide(*totals(self.centres, group, len(names)))
        return means(*totals(rows, group[self.som.predict(rows)], len(names)), of_nodes)[group]

    def _partial_fit(self, rows: Array, share: float) -> None:
        self.som.partial_fit(rows, share=share)

    def _label(self, rows: Array) -> dict[str, NDArray[Any]]:
        nodes = self.som.predict(rows)
        names, unusual = self._name_days(rows, self.node_names[nodes])
        return {"regime": names, "node": nodes, "unusual": unusual}

    def _state(self) -> dict[str, NDArray[Any]]:
        return {"weights": self.som.map_.get_weights().copy(), "node_names": self.node_names}

    def _restore(self, state: State) -> None:
        self.node_names = checked_array(state, "node_names", "U", None)
        side = round(np.sqrt(len(self.node_names)))
        if side**2 != len(self.node_names):
            raise ValueError("The stored map is not square.")
        weights = checked_array(state, "weights", "f", side, side, len(self.pollutants))
        self.som = SelfOrganisingMap.from_weights(weights)


class HourlyRegimes(Regimes):
    """Regimes of a history whose rows are hours. These are many, so the map trains in batches."""

    solver = "batch"
