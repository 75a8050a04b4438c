"""The ways to forecast: three learners, their ensemble, and two baselines."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airwatch.averages import quantile
from airwatch.forecast.features import Cases
from airwatch.forecast.learners import Network, Trees
from airwatch.forecast.surroundings import LEADS
from airwatch.forecast.svr import Bumps, Plane, PooledSVR
from airwatch.forecast.view import Array, root

State = dict[str, NDArray[Any]]

LEARNT = ("ensemble", "svr", "trees", "network")
PERSISTENCE, CLIMATOLOGY = BASELINES = ("baseline-persistence", "baseline-climatology")
CANDIDATES = (*LEARNT, *BASELINES)
SHARES = np.array([0.5, 0.3, 0.2])  # of the SVR, the trees and the network in the ensemble
PARTS = {"plane": Plane, "bumps": Bumps, "trees": Trees, "network": Network}
ROWS = 6000
PENALTY = 200.0
FADING = 3  # the evidence for each lead over that for the next
OWN = ("hours", "days")
RARE = 0.005
COST = 0.3


@dataclass(frozen=True)
class Lead:
    """The learners of one lead, shared by all stations.

    They forecast how far the root of the concentration departs from the root of the station's
    level. So they serve stations that they never saw, and with no signal they give the level.
    Each learns what one plane leaves over, and the plane carries them beyond the training range.
    """

    names: list[str]
    bounds: Array
    plane: Plane
    bumps: Bumps
    trees: Trees
    network: Network
    variance: float

    @classmethod
    def fit(cls, cases: Cases, usable: list[str], lead: int) -> "Lead":
        known = np.flatnonzero(np.isfinite(cases.observed[:, lead - 1]))
        cases = cases[np.random.default_rng(0).permutation(known)[:ROWS]]
        names = [name for name in usable if name.split("/")[2:] in ([], [str(lead)])]
        inputs = cases.columns(names)
        # Only the pollutant's own course may go beyond what was seen: a freak shower may not.
        bounds = np.array([quantile(inputs, RARE), quantile(inputs, 1 - RARE)])
        free = np.isnan(bounds[0]) | [name.startswith(OWN) for name in names]
        bounds[:, free] = [[-np.inf], [np.inf]]
        inputs = np.clip(inputs, *bounds)
        target = (root(cases.observed[:, lead - 1]) - root(cases.level)) / cases.scale
        # A day's stations say much the same, so the evidence is counted in days, not in rows.
        # Later leads have less signal, and are held closer to the level.
        days = len(np.unique(cases.day)) / FADING ** (lead - 1)
        caution = len(cases) / days
        svr = PooledSVR(C=COST / caution, alpha=PENALTY * caution, max_rows=ROWS)
        plane = svr.fit(inputs, target).plane_
        scaled = plane.scaled(inputs)
        rest = target - plane.predict(scaled)
        trees, network = Trees.fit(scaled, rest, days), Network.fit(scaled, rest, days)
        variance = np.mean((rest[:2000] - svr.bumps_.predict(scaled[:2000])) ** 2)
        return cls(names, bounds, plane, svr.bumps_, trees, network, float(variance))

    def forecast(self, inputs: Array, level: Array, scale: Array) -> Array:
        """Return concentrations, as `LEARNT` by cases."""
        scaled = self.plane.scaled(np.clip(inputs, *self.bounds))
        rests = np.array([part.predict(scaled) for part in (self.bumps, self.trees, self.network)])
        departures = self.plane.predict(scaled) + np.vstack([SHARES @ rests, rests])
        # The mean of a square is the square of the mean plus the variance.
        roots = np.maximum(root(level) + scale * departures, 0)
        return np.asarray(roots**2 + scale**2 * self.variance)


def fit(cases: Cases, usable: list[str]) -> list[Lead]:
    return [Lead.fit(cases, usable, lead) for lead in LEADS]


def forecast(leads: list[Lead], cases: Cases) -> Array:
    """Return concentrations as `CANDIDATES` by cases by leads, with NaN for learners not fitted."""
    table = np.full((len(CANDIDATES), len(cases), len(LEADS)), np.nan)
    for column, lead in enumerate(leads):
        inputs = cases.columns(lead.names)
        table[: len(LEARNT), :, column] = lead.forecast(inputs, cases.level, cases.scale)
    table[len(LEARNT) :] = np.maximum([cases.persistence, cases.level], 0)[:, :, None]
    return table


def state(leads: list[Lead]) -> State:
    """Return one record for each lead. An array for each field would be slow to store and load."""
    stored = {}
    for number, lead in zip(LEADS, leads, strict=False):
        arrays = {"names": np.array(lead.names, "S"), "variance": np.array(lead.variance)}
        arrays["bounds"] = lead.bounds
        for part in PARTS:
            arrays |= {f"{part} {name}": v for name, v in vars(getattr(lead, part)).items()}
        layout = [(name, values.dtype, values.shape) for name, values in arrays.items()]
        stored[f"lead {number}"] = np.array(tuple(arrays.values()), layout)
    return stored


def load(stored: Mapping[str, NDArray[Any]]) -> list[Lead]:
    leads = []
    for record in (stored[f"lead {number}"] for number in LEADS):
        parts = {
            part: kind(*(record[f"{part} {field.name}"].copy() for field in fields(kind)))
            for part, kind in PARTS.items()
        }
        names = record["names"].astype(str).tolist()
        leads.append(Lead(names, record["bounds"], **parts, variance=float(record["variance"])))
    return leads
