"""Keeping a model current: training it when there is a reason to, and otherwise updating it."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any, Protocol, Self, TypeVar

from duckdb import DuckDBPyConnection as Connection
from numpy.typing import NDArray

from airwatch.clock import DAY
from airwatch.config import Config
from airwatch.forecast import Forecaster, Inputs
from airwatch.steps.archive import TRAINING_DAYS
from airwatch.steps.run import Run, log
from airwatch.store import decisions, events, history, models
from airwatch.store.models import Version
from airwatch.timeseries.history import History

GROWTH = 1.1  # a tenth more days of history is worth training on again
METHODS = {"regimes": "som", "clusters": "k-means, gaussian mixture"}

Data = TypeVar("Data", contravariant=True)


class Model(Protocol[Data]):
    """What a stored model offers. It `suits` data that it can be applied to without training."""

    @property
    def scores(self) -> Mapping[str, float]: ...
    @property
    def data_from(self) -> date | None: ...
    @property
    def data_to(self) -> date | None: ...
    def suits(self, data: Data, /) -> bool: ...
    def update(self, data: Data, /) -> Self: ...
    def state(self) -> dict[str, NDArray[Any]]: ...


M = TypeVar("M", bound=Model[Any])


class Trainer:
    """Trains or updates the models of one run, and collects their new versions."""

    def __init__(self, run: Run, force: bool) -> None:
        self.run = run
        self.force = force
        self.actions: Counter[str] = Counter()
        self.versions: list[Version] = []
        as_of = run.moment.as_of
        with run.database.read() as con:
            self.stored = models.current(con, run.moment)
            self.days = history.days_with_data(con, as_of, TRAINING_DAYS)
            # A rehearsal's clock is not the one on which people make decisions.
            self.last_manual_flag = None if run.moment.rehearsal else decisions.last_change(con)
            # Drift at one station is the instrument's. Drift everywhere is the air's.
            self.drifted = {
                event.parameter: event.detected or as_of
                for event in events.load(con, run.moment, as_of)
                if event.kind == "drift" and event.station is None
            }

    def refresh(
        self,
        name: str,
        parameters: list[str],
        recent: History | Inputs,
        train: Callable[[M | None], Callable[[], M]],
        load: Callable[[dict[str, NDArray[Any]]], M],
    ) -> Callable[[], M]:
        """Set a model's training or update going, and return a function that waits for it.

        `train` is given the current model, unless readings were voided or cleared since its fit.
        """
        stored = self.stored.get(name)
        days = max(self.days.get(parameter, 0) for parameter in parameters)
        model, reason = None, "there was no model"
        if stored:
            try:
                model = load(stored.arrays())
                reason = self._reason_to_train(stored, model.suits(recent), parameters, days)
            except (KeyError, ValueError):
                reason = "the stored model could not be loaded"
        if model and not reason:
            work = partial(model.update, recent)
            return lambda: self._add_version(name, work(), "", days)
        training = train(None if stored and self._flags_changed_since(stored) else model)

        def trained() -> M:
            log.info("Training %s, because %s", name, reason)
            return self._add_version(name, training(), reason, days)

        return trained

    def save(self, con: Connection) -> None:
        """Store the new versions, but undo no pin or training that was made in the meantime."""
        now = models.current(con, self.run.moment) if self.versions else {}
        for version in self.versions:
            other = now.get(version.name)
            gives_way = other and (other.pinned or version.action == "updated")
            if not gives_way or other == self.stored.get(version.name):
                models.save(con, version, self.run.moment)

    def _add_version(self, name: str, model: M, reason: str, days: int) -> M:
        """Add a new version, which was trained if there is a `reason`, and otherwise updated."""
        stored, trained, pinned = self.stored.get(name), self.run.moment.as_of, False
        if stored and not reason:
            trained, days, pinned = stored.trained, stored.days, stored.pinned
        if pinned:
            self.run.add_summary("Models", f"The model {name} is pinned, so it is not retrained")
        state = models.pack(model.state())
        if stored and (state, trained) == (stored.state, stored.trained):
            self.actions["unchanged"] += 1
            return model
        method = model.method if isinstance(model, Forecaster) else METHODS[name]
        cause = ("trained", reason) if reason else ("updated", "new days")
        window = model.data_from, model.data_to
        self.versions.append(
            Version(name, method, *cause, trained, *window, days, model.scores, state, pinned)
        )
        self.actions[f"trained because {reason}" if reason else "updated"] += 1
        return model

    def _reason_to_train(
        self, stored: Version, suits: bool, parameters: list[str], days: int
    ) -> str:
        if stored.pinned:
            return ""
        if self.force:
            return "a retrain was asked for"
        if any(self.drifted.get(each, stored.trained) > stored.trained for each in parameters):
            return "its inputs or its errors drifted"
        if self._flags_changed_since(stored):
            return "readings were voided or cleared"
        age = self.run.moment.as_of - stored.trained
        return routine_reason(self.run.config, age, stored.days, days, suits)

    def _flags_changed_since(self, stored: Version) -> bool:
        return (self.last_manual_flag or stored.trained) > stored.trained


def routine_reason(config: Config, age: timedelta, had: int, has: int, suits: bool) -> str:
    """Say why a model that `had` so many days of history is due for training, if it is."""
    reasons = {
        "the model was old": age >= config.models.max_age_days * DAY,
        "the history has grown": has > GROWTH * had,
        "the issue hour, the feed's delay or the pollutants changed": not suits,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")
