"""Pollution regimes: regions of a self-organising map of station-days."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from airwatch.patterns.arrays import Array, State, means, stored, totals
from airwatch.patterns.days import DayModel
from airwatch.patterns.names import name_day
from airwatch.patterns.som import SelfOrganisingMap

MAX_SIDE = 8
MAX_REGIMES = 6


class Regimes(DayModel):
    """A map of station-days, cut into named regimes by Ward's clustering of its codebook.

    After Vesanto and Alhoniemi (2000), doi:10.1109/72.846731. `label` gives each station-day its
    `regime`, its `node` and whether it is `unusual`: further from that node than `reach`.
    """

    subject = "pollution regimes"
    som: SelfOrganisingMap
    node_names: NDArray[np.str_]

    @property
    def centres(self) -> Array:
        return self.som.codebook_

    def _fit(self, rows: Array) -> None:
        side = min(MAX_SIDE, round(np.sqrt(5 * np.sqrt(len(rows)))))
        self.som = SelfOrganisingMap(side).fit(rows)
        self.node_names = self._name_nodes(rows)
        self.scores = {
            "quantisation_error": self.som.quantisation_error(rows),
            "topographic_error": self.som.topographic_error(rows),
            "regimes": float(len(set(self.node_names))),
        }

    def _name_nodes(self, rows: Array) -> NDArray[np.str_]:
        """Name each branch of Ward's tree by its days. Branches with one name are one regime."""
        branch = fcluster(ward(self.centres), MAX_REGIMES, "maxclust") - 1
        count = branch.max() + 1
        of_nodes = np.divide(*totals(self.centres, branch, count))
        of_days = means(*totals(rows, branch[self.som.predict(rows)], count), of_nodes)
        return np.array([name_day(of_days[each], self.pollutants) for each in branch])

    def _learn(self, rows: Array, share: float) -> None:
        self.som.partial_fit(rows, share=share)

    def _label(self, rows: Array) -> dict[str, NDArray[Any]]:
        nodes = self.som.predict(rows)
        names, unusual = self._name_days(rows, self.node_names[nodes])
        return {"regime": names, "node": nodes, "unusual": unusual}

    def _state(self) -> dict[str, NDArray[Any]]:
        return {"weights": self.som.map_.get_weights().copy(), "node_names": self.node_names}

    def _restore(self, state: State) -> None:
        self.node_names = stored(state, "node_names", "U", None)
        side = round(np.sqrt(len(self.node_names)))
        if side**2 != len(self.node_names):
            raise ValueError("The stored map is not square.")
        weights = stored(state, "weights", "f", side, side, len(self.pollutants))
        self.som = SelfOrganisingMap.from_weights(weights)
