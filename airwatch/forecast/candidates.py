"""The ways to forecast. Each turns cases into concentrations, as cases by leads."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from airwatch.forecast.features import LEADS, Array, Cases, root
from airwatch.forecast.svr import Expansion, PooledSVR

State = dict[str, NDArray[Any]]

REST = np.array([0, 0, 0, 0, 0, 0.5, 1])  # Monday to Sunday


class Candidate(Protocol):
    @property
    def label(self) -> str: ...
    def forecast(self, cases: Cases) -> Array: ...
    def state(self) -> State: ...


@dataclass(frozen=True)
class Baseline:
    """Says that every coming day will equal one field of the cases."""

    name: str
    field: str

    @property
    def label(self) -> str:
        return f"baseline-{self.name}"

    def forecast(self, cases: Cases) -> Array:
        return np.column_stack([np.maximum(getattr(cases, self.field), 0)] * len(LEADS))

    def state(self) -> State:
        return {}


PERSISTENCE = Baseline("persistence", "persistence")
CLIMATOLOGY = Baseline("climatology", "level")
BASELINES = (PERSISTENCE, CLIMATOLOGY)


@dataclass(frozen=True)
class SupportVectors:
    """One SVR for each lead, shared by all stations.

    It forecasts how far the root of the concentration departs from the root of the station's
    level. So it serves stations that it never saw, and with no signal it gives the level.
    """

    inputs: list[str]
    leads: list[Expansion]
    variances: Array
    label = "svr"

    @classmethod
    def fit(cls, cases: Cases, inputs: list[str]) -> "SupportVectors":
        departures = (root(cases.observed) - root(cases.level)[:, None]) / cases.scale[:, None]
        leads, variances = [], []
        for lead, departure in zip(LEADS, departures.T, strict=True):
            known = np.isfinite(departure)
            rows, target = _rows(cases, inputs, lead)[known], departure[known]
            svr = PooledSVR()
            # A day's stations say much the same, so the evidence is counted in days, not in rows.
            # Later leads have less signal, and are held closer to the level.
            caution = min(len(rows), svr.max_rows) / cases.day[known].nunique() * 2 ** (lead - 1)
            svr.set_params(C=svr.C / caution, alpha=svr.alpha * caution).fit(rows, target)
            some = slice(None, None, 1 + len(rows) // 2000)
            leads.append(svr.expansion_)
            variances.append(np.mean((target[some] - svr.predict(rows[some])) ** 2))
        return cls(inputs, leads, np.array(variances))

    def forecast(self, cases: Cases) -> Array:
        departures = [
            expansion.predict(_rows(cases, self.inputs, lead))
            for lead, expansion in zip(LEADS, self.leads, strict=True)
        ]
        scale = cases.scale[:, None]
        roots = root(cases.level)[:, None] + scale * np.column_stack(departures)
        # The mean of a square is the square of the mean plus the variance.
        return np.asarray(np.maximum(roots, 0) ** 2 + scale**2 * self.variances)

    def state(self) -> State:
        state: State = {"inputs": np.array(self.inputs), "variances": self.variances}
        for lead, expansion in zip(LEADS, self.leads, strict=True):
            state |= {f"{name}_{lead}": values for name, values in vars(expansion).items()}
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> "SupportVectors":
        inputs = state["inputs"].tolist()
        leads = [
            Expansion(*(state[f"{field.name}_{lead}"] for field in fields(Expansion)))
            for lead in LEADS
        ]
        if any(lead.centres.shape != (len(lead.weights), len(inputs) + 2) for lead in leads):
            raise ValueError("The stored SVR does not match its inputs.")
        return cls(inputs, leads, state["variances"])


def _rows(cases: Cases, inputs: list[str], lead: int) -> Array:
    """Return the named inputs, and whether yesterday and the forecast day are days of rest."""
    weekdays = (cases.day.dayofweek.to_numpy()[:, None] + [-1, lead - 1]) % 7
    return np.hstack([cases.inputs.reindex(columns=inputs).to_numpy(float), REST[weekdays]])


def load(label: str, state: Mapping[str, NDArray[Any]]) -> Candidate:
    if label == SupportVectors.label:
        return SupportVectors.from_state(state)
    return {baseline.label: baseline for baseline in BASELINES}[label]
