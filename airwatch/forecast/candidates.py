"""The ways to forecast. Each turns cases into concentrations, as cases by leads."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from airwatch.forecast.features import LEADS, Array, Cases, root
from airwatch.forecast.svr import Expansion, PooledSVR

State = dict[str, NDArray[Any]]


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
    """One SVR for each lead, shared by all stations, on the square root of the concentration."""

    inputs: list[str]
    leads: list[Expansion]
    variances: Array
    label = "svr"

    @classmethod
    def fit(cls, cases: Cases, inputs: list[str]) -> "SupportVectors":
        table = cases.inputs[inputs].to_numpy()
        leads, variances = [], []
        for observed in cases.observed.T:
            known = np.isfinite(observed)
            rows, target = table[known], root(observed[known])
            leads.append(PooledSVR().fit(rows, target).expansion_)
            some = slice(None, None, 1 + len(target) // 2000)
            variances.append(np.mean((target[some] - leads[-1].predict(rows[some])) ** 2))
        return cls(inputs, leads, np.array(variances))

    def forecast(self, cases: Cases) -> Array:
        table = cases.inputs.reindex(columns=self.inputs).to_numpy(float)
        roots = np.column_stack([lead.predict(table) for lead in self.leads])
        # The mean of a square is the square of the mean plus the variance.
        return np.asarray(np.maximum(roots, 0) ** 2 + self.variances)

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
        if any(lead.centres.shape != (len(lead.weights), len(inputs)) for lead in leads):
            raise ValueError("The stored SVR does not match its inputs.")
        return cls(inputs, leads, state["variances"])


def load(label: str, state: Mapping[str, NDArray[Any]]) -> Candidate:
    if label == SupportVectors.label:
        return SupportVectors.from_state(state)
    return {baseline.label: baseline for baseline in BASELINES}[label]
