"""The ways to forecast: three learners, their ensemble, and two baselines."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airwatch.forecast.features import TRACE, Cases
from airwatch.forecast.learners import Network, Trees
from airwatch.forecast.surroundings import LEADS
from airwatch.forecast.svr import Bumps, Plane, PooledSVR
from airwatch.forecast.view import Array, root
from airwatch.timeseries.averages import quantile

State = dict[str, NDArray[Any]]

LEARNT = ("ensemble", "svr", "trees", "network")
PERSISTENCE, CLIMATOLOGY = BASELINES = ("baseline-persistence", "baseline-climatology")
CANDIDATES = (*LEARNT, *BASELINES)
SHARES = np.array([0.4, 0.3, 0.3])  # of the SVR, the trees and the network in the ensemble
PARTS = {"plane": Plane, "bumps": Bumps, "trees": Trees, "network": Network}
ROWS = (6000, 4000, 4000)  # the most that each lead learns from
PENALTY = 200.0
LATER = (1, 12, 36)  # the plane's penalty at each lead, over that at the first
FADING = 3  # the learners' evidence for each lead over that for the next
OWN = ("hours", "days")
RARE = 0.005
COST = 0.3
GAMMA = 1.0
RELEARNT = 0.5  # the share of the plane that the trees learn again, so that they err differently


@dataclass(frozen=True)
class Lead:
    """The learners of one lead, shared by all stations.

    They forecast how far the root of the concentration departs from the root of the station's
    level. So they serve stations that they never saw, and with no signal they give the level.
    Each builds on one plane, which carries them beyond the training range.
    """

    names: list[str]
    bounds: Array
    span: Array  # the least and the most that the plane forecast in training
    plane: Plane
    bumps: Bumps
    trees: Trees
    network: Network

    @classmethod
    def fit(cls, cases: Cases, usable: list[str], lead: int, before: "Lead | None") -> "Lead":
        known = np.flatnonzero(np.isfinite(cases.observed[:, lead - 1]))
        cases = cases[np.random.default_rng(0).permutation(known)[: ROWS[lead - 1]]]
        names = [name for name in usable if name.split("/")[2:] in ([], [str(lead)])]
        inputs = cases.columns(names)
        # Only the pollutant's own course may go beyond what was seen: a freak shower may not.
        bounds = np.array([quantile(inputs, RARE), quantile(inputs, 1 - RARE)])
        free = np.isnan(bounds[0]) | [name.startswith(OWN) for name in names]
        bounds[:, free] = [[-np.inf], [np.inf]]
        inputs = np.clip(inputs, *bounds)

        # A day's stations say much the same, so the evidence is counted in days, not in rows.
        days = len(np.unique(cases.day))
        # A later lead has less signal of its own, so it is held close to a fainter copy of the one
        # before. What is known of its own day, the calendar and the forecast weather, stays free.
        prior = before.slopes(names) if before else None
        dated = [name.count("/") == 2 for name in names]
        alpha = PENALTY * len(cases) / days * np.where(dated, 1, LATER[lead - 1])
        evidence = days / FADING ** (lead - 1)

        observed = cases.observed[:, lead - 1]
        roots = (root(observed) - root(cases.level)) / cases.scale
        rough = Plane.fit(inputs, roots, alpha, prior=prior)
        target = _unbiased(observed, rough.predict(rough.scaled(inputs)), cases)

        svr = PooledSVR(
            C=COST * evidence / len(cases), gamma=GAMMA, alpha=alpha, max_rows=len(cases)
        )
        plane = svr.fit(inputs, target, prior).plane_
        scaled = plane.scaled(inputs)
        linear = plane.predict(scaled)
        trees = Trees.fit(scaled, target - linear + RELEARNT * linear, evidence)
        network = Network.fit(scaled, target - linear, evidence)
        span = np.array([linear.min(), linear.max()])
        return cls(names, bounds, span, plane, svr.bumps_, trees, network)

    def slopes(self, names: list[str]) -> Array:
        """Return the plane's slope for each of the inputs, or 0 for one that it lacks."""
        own = dict(zip(self.names, self.plane.slopes / self.plane.scale, strict=True))
        return np.array([own.get(name, 0) for name in names])

    def forecast(self, inputs: Array, level: Array, scale: Array) -> Array:
        """Return concentrations, as `LEARNT` by cases."""
        scaled = self.plane.scaled(np.clip(inputs, *self.bounds))
        linear = self.plane.predict(scaled)
        each = [
            linear + self.bumps.predict(scaled),
            linear - RELEARNT * np.clip(linear, *self.span) + self.trees.predict(scaled),
            linear + self.network.predict(scaled),
        ]
        departures = np.vstack([SHARES @ each, *each])
        return np.asarray(np.maximum(root(level) + scale * departures, 0) ** 2)


def _unbiased(observed: Array, rough: Array, cases: Cases) -> Array:
    """Return departures that read each concentration off the root's tangent at a `rough` forecast.

    The mean of roots squares to less than the mean concentration, and most so in the seasons that
    swing most. The mean along the tangent does not. This is the working response of a GLM.
    """
    level = root(cases.level)
    expected = np.maximum(level + cases.scale * rough, level / 2 + TRACE)
    return np.asarray(((expected + np.maximum(observed, 0) / expected) / 2 - level) / cases.scale)


def fit(cases: Cases, usable: list[str]) -> list[Lead]:
    leads: list[Lead] = []
    for lead in LEADS:
        leads.append(Lead.fit(cases, usable, lead, leads[-1] if leads else None))
    return leads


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
        arrays = {"names": np.array(lead.names, "S"), "bounds": lead.bounds, "span": lead.span}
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
        leads.append(Lead(names, record["bounds"], record["span"], **parts))
    return leads
