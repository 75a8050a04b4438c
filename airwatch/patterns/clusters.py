"""Day types by k-means, and each pollutant's concentration bands by a Gaussian mixture."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import pairwise_distances, silhouette_score
from threadpoolctl import threadpool_limits

from airwatch.patterns.arrays import Array, State, checked_array, distances, means, nearest, totals
from airwatch.patterns.days import DayModel
from airwatch.patterns.mixture import BAND_NAMES, boundaries, fit_mixture, update_mixture
from airwatch.patterns.names import distinct_names, name_still_applies

# Two clusters nearly always score best, and say only "cleaner" and "dirtier": a last resort.
CHOICES_OF_K = (range(3, 7), [2])
FITTED_ROWS = 5_000
SILHOUETTE_ROWS = 1_500


class Clusters(DayModel):
    """Named day types, which `label` gives as `cluster`, and each pollutant's `levels`.

    k is the number from 3 to 6 with the best silhouette, among those whose clusters all earn
    different names. If there is none, it is 2, or else 1.

    Examples
    --------
    >>> from airwatch.timeseries.history import History
    >>> from datetime import UTC, datetime, timedelta
    >>> from airwatch.simulation import SimulatedNetwork
    >>> city, now = SimulatedNetwork(), datetime(2025, 3, 1, tzinfo=UTC)
    >>> hourly = city.hourly(now - timedelta(days=40), now)
    >>> history = History.from_hourly(hourly, city.stations(), "UTC", now)
    >>> Clusters.train(history).levels().query("parameter == 'no2'")["level"].tolist()
    ['low', 'medium', 'high']
    """

    subject = "day types"
    names: NDArray[np.str_]
    day_types: Array  # clusters by pollutants, scaled
    shares: Array  # of the station-days seen, those behind each value of `day_types`
    mixtures: dict[str, Array]

    @property
    def centres(self) -> Array:
        return self.day_types

    def levels(self) -> pd.DataFrame:
        """Return each pollutant's bands: name (`level`), `centre`, `lower` and `upper` in µg/m³.

        They run from 0 to infinity. A pollutant with fewer than three values has fewer bands.
        """
        rows = []
        for column, (parameter, mixture) in enumerate(self.mixtures.items()):
            centres, inner = (
                self.scaler.inverse_transform(scaled[:, None])[:, column]
                for scaled in (mixture[1], boundaries(mixture))
            )
            edges = [0.0, *inner, np.inf]
            for n, band in enumerate(BAND_NAMES[len(centres)]):
                rows.append((parameter, band, centres[n], edges[n], edges[n + 1]))
        return pd.DataFrame(rows, columns=["parameter", "level", "centre", "lower", "upper"])

    def _fit(self, rows: Array) -> None:
        self.mixtures = {}
        # These fits are small: on a busy machine their threads mostly wait for each other.
        with threadpool_limits(1), warnings.catch_warnings():
            # Series with few distinct values raise these, and then simply get fewer clusters.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self._fit_day_types(rows)
            for parameter, column in zip(self.pollutants, rows.T, strict=True):
                values = column[~np.isnan(column)][:FITTED_ROWS]
                self.mixtures[parameter], self.scores[f"bic_{parameter}"] = fit_mixture(values)

    def _fit_day_types(self, rows: Array) -> None:
        # k-means needs whole rows. Gaps filled with the mean would form a cluster of their own.
        imputer = IterativeImputer(max_iter=3, skip_complete=True, keep_empty_features=True)
        whole = imputer.fit_transform(rows[:FITTED_ROWS])
        distance = pairwise_distances(whole[:SILHOUETTE_ROWS])
        best = 0.0, np.zeros((1, rows.shape[1]))
        for choices in CHOICES_OF_K:
            found = []
            for k in choices:
                centres = KMeans(k, n_init=3, random_state=0).fit(whole).cluster_centers_
                # Only measured values decide where a centre ends up, and so what it is called.
                centres = means(*totals(rows, nearest(rows, centres), k), centres.round(9))
                labels = nearest(whole[:SILHOUETTE_ROWS], centres)
                if len(set(labels)) == k and distinct_names(centres, self.pollutants):
                    found.append(
                        (silhouette_score(distance, labels, metric="precomputed"), centres)
                    )
            if found:
                best = max(found, key=lambda each: each[0])
                break
        silhouette, self.day_types = best
        self.names = np.array(distinct_names(self.day_types, self.pollutants))
        self.shares = totals(rows, nearest(rows, self.day_types), len(self.names))[1] / len(rows)
        self.scores |= {
            "k": float(len(self.names)),
            "silhouette": float(silhouette),
            "quantisation_error": float(distances(rows, self.day_types).mean()),
        }

    def _inherit_names(self, previous: Self, rows: Array) -> None:
        before = previous.names[nearest(self._centres_scaled_for(previous), previous.centres)]
        names = self.names.tolist()
        for n, old in enumerate(before):
            if old not in names and name_still_applies(old, self.day_types[n], self.pollutants):
                names[n] = old
        self.names = np.array(names)

    def _partial_fit(self, rows: Array, share: float) -> None:
        """Keep each centre the running mean of its days (MacQueen's k-means)."""
        sums, counts = totals(rows, nearest(rows, self.day_types), len(self.names))
        old, each = (1 - share) * self.shares, share / len(rows)
        self.shares = old + each * counts
        self.day_types = means(old * self.day_types + each * sums, self.shares, self.day_types)
        for n, parameter in enumerate(self.pollutants):
            if len(values := rows[~np.isnan(rows[:, n]), n]):
                its_share = each * len(values) / self.shares[:, n].sum()
                self.mixtures[parameter] = update_mixture(
                    self.mixtures[parameter], values, its_share
                )

    def _label(self, rows: Array) -> dict[str, NDArray[Any]]:
        names, _ = self._name_days(rows, self.names[nearest(rows, self.day_types)])
        return {"cluster": names}

    def _state(self) -> dict[str, NDArray[Any]]:
        mixtures = {f"mixture_{name}": mixture for name, mixture in self.mixtures.items()}
        return {"names": self.names, "day_types": self.day_types, "shares": self.shares} | mixtures

    def _restore(self, state: State) -> None:
        self.names = checked_array(state, "names", "U", None)
        shape = len(self.names), len(self.pollutants)
        self.day_types = checked_array(state, "day_types", "f", *shape)
        self.shares = checked_array(state, "shares", "f", *shape)
        self.mixtures = {
            name: checked_array(state, f"mixture_{name}", "f", 3, None) for name in self.pollutants
        }
        for weight, _, variance in self.mixtures.values():
            if len(weight) not in BAND_NAMES or min(*weight, *variance) <= 0:
                raise ValueError("A stored mixture is not usable.")
