"""Pollution regimes: regions of a self-organising map of station-days."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from airwatch.patterns.arrays import Array, State, distances, means, stored, totals
from airwatch.patterns.days import DayModel
from airwatch.patterns.names import distinct_names
from airwatch.patterns.som import SelfOrganisingMap

MAX_SIDE = 8
MAX_REGIMES = 6
LEAST_UNUSUAL = 1.0  # standard deviations: a map that fits closely must not call every day unusual


class Regimes(DayModel):
    """A map of station-days, cut into named regimes by Ward's clustering of its codebook.

    After Vesanto and Alhoniemi (2000), doi:10.1109/72.846731. `label` gives each station-day its
    `regime`, its `node` and whether it is `unusual`: further from that node than `reach`.
    """

    subject = "pollution regimes"
    som: SelfOrganisingMap
    node_names: NDArray[np.str_]
    reach: float

    @property
    def centres(self) -> Array:
        return self.som.codebook_

    def _fit(self, rows: Array) -> None:
        side = min(MAX_SIDE, round(np.sqrt(5 * np.sqrt(len(rows)))))
        self.som = SelfOrganisingMap(side).fit(rows)
        self.node_names = self._name_nodes(rows)
        # Tukey's far fence, which the wild days among the training rows cannot move.
        lower, upper = np.quantile(distances(rows, self.centres), [0.25, 0.75])
        self.reach = max(float(upper + 3 * (upper - lower)), LEAST_UNUSUAL)
        self.scores = {
            "quantisation_error": self.som.quantisation_error(rows),
            "topographic_error": self.som.topographic_error(rows),
            "regimes": float(len(set(self.node_names))),
        }

    def _name_nodes(self, rows: Array) -> NDArray[np.str_]:
        """Cut Ward's tree into the most regimes that all earn different names."""
        tree, nodes = ward(self.centres), self.som.predict(rows)
        for most in range(MAX_REGIMES, 0, -1):
            regime = fcluster(tree, most, "maxclust") - 1
            count = regime.max() + 1
            of_nodes = np.divide(*totals(self.centres, regime, count))
            of_days = means(*totals(rows, regime[nodes], count), of_nodes)
            if names := distinct_names(of_days, self.pollutants):
                break
        return np.asarray(np.array(names)[regime])

    def _learn(self, rows: Array, share: float) -> None:
        self.som.partial_fit(rows, share=share)

    def _label(self, rows: Array) -> dict[str, NDArray[Any]]:
        nodes = self.som.predict(rows)
        unusual = distances(rows, self.centres) > self.reach
        return {"regime": self.node_names[nodes], "node": nodes, "unusual": unusual}

    def _state(self) -> dict[str, NDArray[Any]]:
        return {
            "weights": self.som.map_.get_weights().copy(),
            "node_names": self.node_names,
            "reach": np.array(self.reach),
        }

    def _restore(self, state: State) -> None:
        self.node_names = stored(state, "node_names", "U", None)
        side = round(np.sqrt(len(self.node_names)))
        if side**2 != len(self.node_names):
            raise ValueError("The stored map is not square.")
        weights = stored(state, "weights", "f", side, side, len(self.pollutants))
        self.som = SelfOrganisingMap.from_weights(weights)
        self.reach = float(stored(state, "reach", "f"))
