"""Station-days as rows of daily means, and the base class of the models that group them."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from airwatch.errors import TooLittleHistory
from airwatch.parameters import POLLUTANTS
from airwatch.patterns.arrays import Array, State, checked_array, distances, sample
from airwatch.patterns.names import name_day
from airwatch.patterns.scaling import LogScaler
from airwatch.timeseries.history import History

DAYS_NEEDED = 30
TRAINING_ROWS = 20_000
UPDATE_ROWS = 2_000
MIN_ROWS_PER_POLLUTANT = 50
MIN_OUTLIER_DISTANCE = (
    1.0  # standard deviations: a model that fits closely must not call every day unusual
)
# A pollutant is current with 5 days in the last 45, which one-in-six sampling still gives.
CURRENT_DAYS, CURRENT_WINDOW = 5, 45


def station_days(history: History, pollutants: list[str]) -> pd.DataFrame:
    """Return daily means (µg/m³) by station and day, for those that have any, NaN where missing."""
    tables = {name: history.daily[name]["mean"] for name in pollutants if name in history.daily}
    stations = sorted({station for table in tables.values() for station in table.columns})
    days = next((table.index for table in tables.values()), pd.DatetimeIndex([]))
    columns = {
        name: table.reindex(columns=stations).to_numpy(float).T.ravel()
        for name, table in tables.items()
    }
    index = pd.MultiIndex.from_product([stations, days], names=["station", "day"])
    return pd.DataFrame(columns, index).reindex(columns=pollutants).dropna(how="all")


def current_pollutants(history: History, window: int = CURRENT_WINDOW) -> list[str]:
    """Return the pollutants measured lately, so that a long and a short history agree on them."""
    return [
        name
        for name in history.pollutants
        if history.daily[name]["mean"].iloc[-window:].notna().any(axis=1).sum() >= CURRENT_DAYS
    ]


@dataclass(eq=False)
class DayModel(ABC):
    """A model of station-days that is trained now and then, and updated in between.

    `seen` counts the station-days that it stands for. Its scaler is fixed when it is trained, and
    so is its `outlier_distance` from the nearest centre, past which a day is unusual.
    """

    pollutants: list[str]
    scaler: LogScaler
    data_from: date
    data_to: date
    seen: int
    outlier_distance: float = MIN_OUTLIER_DISTANCE

    subject: ClassVar[str]

    def __post_init__(self) -> None:
        self.scores: dict[str, float] = {}

    @classmethod
    def train(cls, history: History, previous: Self | None = None) -> Self:
        """Learn from all of a history, or from a sample of it if it is large.

        Parameters
        ----------
        history
            At least 30 days with a daily mean of some pollutant, in µg/m³.
        previous
            An earlier model. Its groups keep their names while those still describe them.
        """
        pollutants = current_pollutants(history) or current_pollutants(history, window=10**6)
        table = station_days(history, pollutants or history.pollutants)
        days = table.index.unique("day")
        if len(days) < DAYS_NEEDED or not pollutants:
            raise TooLittleHistory(
                f"No {cls.subject} yet: they need {DAYS_NEEDED} days with a daily mean of some "
                f"pollutant, and the network has {len(days)}."
            )
        values = _training_sample(table.to_numpy())
        scaler = LogScaler().fit(values)
        model = cls(pollutants, scaler, days.min().date(), days.max().date(), len(table))
        rows = scaler.transform(values)
        model._fit(rows)
        if previous is not None and previous.pollutants == pollutants:
            model._inherit_names(previous, rows)
        # Tukey's far fence, which the wild days among the training rows cannot move.
        lower, upper = np.quantile(distances(rows, model.centres), [0.25, 0.75])
        model.outlier_distance = max(float(upper + 3 * (upper - lower)), MIN_OUTLIER_DISTANCE)
        return model

    def update(self, history: History) -> Self:
        """Return a copy that has learnt the days after `data_to`, or this model if there are none.

        A new station-day weighs as much as an old one, however large the network.
        """
        table = station_days(history, self.pollutants)
        table = table[table.index.get_level_values("day") > pd.Timestamp(self.data_to)]
        if table.empty:
            return self
        rows = self.scaler.transform(table.to_numpy()[sample(len(table), UPDATE_ROWS)])
        model = deepcopy(self)
        model.scores["new_days_error"] = float(distances(rows, self.centres).mean())
        model.data_to = table.index.unique("day").max().date()
        model.seen += len(table)
        model._partial_fit(rows, share=len(table) / model.seen)
        return model

    def suits(self, history: History) -> bool:
        """Return False once the network has begun or ceased to measure a pollutant."""
        return current_pollutants(history) in ([], self.pollutants)

    def label(self, history: History) -> pd.DataFrame:
        """Label each station and day that has a mean of one of the model's pollutants."""
        table = station_days(history, self.pollutants)
        labels = self._label(self.scaler.transform(table.to_numpy(float)))
        return pd.DataFrame(labels, table.index).reset_index()

    def state(self) -> dict[str, NDArray[Any]]:
        return {
            "pollutants": np.array(self.pollutants),
            "scaler": np.array([self.scaler.offset_, self.scaler.mean_, self.scaler.scale_]),
            "window": np.array([self.data_from, self.data_to], "datetime64[D]"),
            "seen": np.array(self.seen),
            "reach": np.array(self.outlier_distance),
            "score_names": np.array(list(self.scores)),
            "scores": np.array(list(self.scores.values()), float),
        } | self._state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a model, or raise KeyError or ValueError if `state` is not that of one."""
        pollutants = checked_array(state, "pollutants", "U", None).tolist()
        scaler = LogScaler()
        scaler.offset_, scaler.mean_, scaler.scale_ = checked_array(
            state, "scaler", "f", 3, len(pollutants)
        )
        if not set(pollutants) <= set(POLLUTANTS) or min(*scaler.offset_, *scaler.scale_) <= 0:
            raise ValueError("The stored pollutants or their scales are not usable.")
        first, last = checked_array(state, "window", "M", 2).astype("datetime64[D]").tolist()
        model = cls(pollutants, scaler, first, last, int(checked_array(state, "seen", "i")))
        model.outlier_distance = float(checked_array(state, "reach", "f"))
        names, scores = (
            checked_array(state, "score_names", "U", None),
            checked_array(state, "scores", "f", None),
        )
        model.scores = dict(zip(names.tolist(), scores.tolist(), strict=True))
        model._restore(state)
        return model

    def _name_days(
        self, rows: Array, groups: NDArray[np.str_]
    ) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
        """Return each day's name, and whether it is unusual.

        An unusual day is named by its own values: the group nearest to smoke can be "typical".
        """
        unusual = distances(rows, self.centres) > self.outlier_distance
        names = groups.astype(object)
        names[unusual] = [name_day(row, self.pollutants) for row in rows[unusual]]
        return names, unusual

    @property
    @abstractmethod
    def centres(self) -> Array:
        """The scaled days that the model matches a new day with."""

    @abstractmethod
    def _fit(self, rows: Array) -> None: ...

    @abstractmethod
    def _inherit_names(self, previous: Self, rows: Array) -> None:
        """Take over an earlier model's names, as far as they suit the scaled training rows."""

    def _centres_scaled_for(self, other: Self) -> Array:
        """Return the centres on another model's scale."""
        return other.scaler.transform(self.scaler.inverse_transform(self.centres))

    @abstractmethod
    def _partial_fit(self, rows: Array, share: float) -> None:
        """Take in scaled rows that stand for `share` of all the station-days seen."""

    @abstractmethod
    def _label(self, rows: Array) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def _state(self) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...


def _training_sample(values: Array) -> Array:
    """Return shuffled rows, without losing a pollutant that few stations measure."""
    chosen = sample(len(values), TRAINING_ROWS)
    for present in ~np.isnan(values.T):
        if present[chosen].sum() < MIN_ROWS_PER_POLLUTANT:
            others = np.setdiff1d(np.flatnonzero(present), chosen)
            chosen = np.r_[others[sample(len(others), MIN_ROWS_PER_POLLUTANT)], chosen]
    return values[chosen]
