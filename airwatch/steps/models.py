"""Retraining or updating the models, and using them."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache, partial
from typing import Any, Protocol, Self, TypeVar

import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from airwatch import forecast
from airwatch.alerts.outlook import describe, outlook
from airwatch.clock import DAY
from airwatch.errors import TooLittleHistory
from airwatch.history import History
from airwatch.patterns import Clusters, Regimes
from airwatch.steps.run import TRAINING_DAYS, Run, log
from airwatch.store import decisions, events, forecasts, history, models
from airwatch.store.models import Version

GROWTH = 1.1  # a tenth more days of history is worth training on again
RELABELLED_DAYS = 14
METHODS = {"regimes": "som", "clusters": "k-means, gaussian mixture"}


class Model(Protocol):
    @property
    def scores(self) -> Mapping[str, float]: ...
    @property
    def data_from(self) -> date | None: ...
    @property
    def data_to(self) -> date | None: ...
    def suits(self, history: History) -> bool: ...
    def update(self, history: History) -> Self: ...
    def state(self) -> dict[str, NDArray[Any]]: ...


M = TypeVar("M", bound=Model)


class Trainer:
    """Keeps each model current: trains it when there is a reason to, and otherwise updates it."""

    def __init__(self, run: Run, force: bool) -> None:
        self.run = run
        self.force = force
        self.actions: Counter[str] = Counter()
        self.long_history = cache(lambda: run.sound(run.history(TRAINING_DAYS)))
        self.recent = run.sound(run.recent)
        as_of = run.moment.as_of
        with run.database.read() as con:
            self.stored = models.current(con, run.moment)
            self.days = history.days_with_data(con, as_of, TRAINING_DAYS)
            # A rehearsal's clock is not the one on which people make decisions.
            self.decided = None if run.moment.rehearsal else decisions.last_change(con)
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
        train: Callable[[History], M],
        load: Callable[[dict[str, NDArray[Any]]], M],
    ) -> M:
        run, stored = self.run, self.stored.get(name)
        days = max(self.days.get(parameter, 0) for parameter in parameters)
        model, reason = None, "there was no model"
        if stored:
            try:
                model = load(stored.arrays())
                reason = self._reason_to_train(stored, model, parameters, days)
            except (KeyError, ValueError):
                reason = "the stored model could not be loaded"

        if stored and model and not reason:
            action, reason, trained, days = "updated", "new days", stored.trained, stored.days
            model = model.update(self.recent)
        else:
            log.info("Training %s, because %s", name, reason)
            action, trained = "trained", run.moment.as_of
            past = self.long_history()
            with threadpool_limits(1):  # on matrices this small, threads only wait for each other
                model = train(past)

        state = models.pack(model.state())
        if stored and (state, trained) == (stored.state, stored.trained):
            self.actions["unchanged"] += 1
            return model
        method = model.model if isinstance(model, forecast.Forecaster) else METHODS[name]
        window = model.data_from, model.data_to
        version = Version(name, method, action, reason, trained, *window, days, model.scores, state)
        with run.database.write() as con:
            models.save(con, version, run.moment)
        self.actions[f"trained because {reason}" if action == "trained" else action] += 1
        return model

    def _reason_to_train(self, stored: Version, model: M, parameters: list[str], days: int) -> str:
        age = self.run.moment.as_of - stored.trained
        drifted = any(
            self.drifted.get(each, stored.trained) > stored.trained for each in parameters
        )
        reasons = {
            "a retrain was asked for": self.force,
            "the model was old": age >= self.run.config.models.max_age_days * DAY,
            "its inputs or its errors drifted": drifted,
            "readings were voided or cleared": (self.decided or stored.trained) > stored.trained,
            "the history has grown": days > GROWTH * stored.days,
            "the issue hour, the feed's delay or the pollutants changed": not model.suits(
                self.run.recent
            ),
        }
        return next((reason for reason, holds in reasons.items() if holds), "")


def refresh_models(run: Run, force: bool = False) -> list[forecast.Forecaster]:
    """Bring every model up to date, label the last days, and return the forecasters."""
    if not run.recent.pollutants:
        run.say("Models", "There are no recent readings to learn from")
        return []
    trainer = Trainer(run, force)
    forecasters = []
    for parameter, statistic in forecast.targets(run.recent):
        name = f"forecast {parameter} {statistic}"
        train = partial(forecast.train, parameter=parameter, statistic=statistic)
        with run.guard(f"Model {name}"):
            load = forecast.Forecaster.from_state
            forecasters.append(trainer.refresh(name, [parameter], train, load))
    if not run.preloaded:
        _label_days(run, trainer)
    run.say("Models", *(f"{count} {action}" for action, count in trainer.actions.items()))
    run.notes += [forecaster.note for forecaster in forecasters if forecaster.note]
    run.say("Models", *run.notes)
    return forecasters


def issue_forecasts(run: Run, forecasters: list[forecast.Forecaster]) -> None:
    log.info("Forecasting")
    parts = []
    # A station keeps its forecast through a fault, from its earlier days and its neighbours.
    recent = run.sound(run.recent)
    for forecaster in forecasters:
        with run.guard(f"Forecast of {forecaster.parameter} {forecaster.statistic}"):
            parts.append(forecaster.predict(recent))
    if not any(map(len, parts)):
        run.say("Forecast", "None: no station has recent readings")
        return
    issue = pd.concat(parts, ignore_index=True)
    with run.database.write() as con:
        forecasts.save(con, issue, run.moment)
    stations, pollutants = issue["station"].nunique(), issue["parameter"].nunique()
    run.say("Forecast", f"3 days for {stations} stations and {pollutants} pollutants")
    run.say("Forecast", *describe(outlook(issue, run.index), run.index))


def _label_days(run: Run, trainer: Trainer) -> None:
    columns = ["station", "day", "regime", "node", "unusual", "cluster"]
    labels = []
    kinds: dict[str, Any] = {"regimes": Regimes, "clusters": Clusters}
    for name, kind in kinds.items():
        with run.guard(f"Model {name}"):
            try:
                model = trainer.refresh(name, run.recent.pollutants, kind.train, kind.from_state)
                labels.append(model.label(run.recent).set_index(["station", "day"]))
            except TooLittleHistory as error:
                run.notes.append(str(error))
    if labels:
        table = pd.concat(labels, axis=1).reset_index().reindex(columns=columns)
        table = table[table["day"] >= run.recent.today - RELABELLED_DAYS * DAY]
        with run.database.write() as con:
            forecasts.save_regimes(con, table, run.moment)
