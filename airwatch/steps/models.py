"""Retraining or updating the models, and using them."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, partial
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakKeyDictionary

import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from airwatch import forecast
from airwatch.alerts.outlook import describe, outlook
from airwatch.clock import DAY
from airwatch.config import Config
from airwatch.errors import TooLittleHistory
from airwatch.forecast import Forecaster, Inputs
from airwatch.history import History
from airwatch.parameters import label
from airwatch.patterns import Clusters, Regimes
from airwatch.quality.faults import is_gradual, without_faults
from airwatch.standards import Index
from airwatch.standards.countries import country_defaults
from airwatch.standards.edition import HOURS
from airwatch.steps.run import TRAINING_DAYS, Run, log
from airwatch.store import decisions, events, forecasts, history, models
from airwatch.store.models import Version

SIDELINED_FOR = 14 * DAY  # a series under a step or a drift, from the inputs of a forecast
GROWTH = 1.1  # a tenth more days of history is worth training on again
RELABELLED_DAYS = 14
METHODS = {"regimes": "som", "clusters": "k-means, gaussian mixture"}


# Updating and forecasting start from the same inputs, which last as long as their run.
_INPUTS: WeakKeyDictionary[Run, Inputs] = WeakKeyDictionary()

Known = TypeVar("Known", contravariant=True)


class Model(Protocol[Known]):
    @property
    def scores(self) -> Mapping[str, float]: ...
    @property
    def data_from(self) -> date | None: ...
    @property
    def data_to(self) -> date | None: ...
    def suits(self, known: Known, /) -> bool: ...
    def update(self, known: Known, /) -> Self: ...
    def state(self) -> dict[str, NDArray[Any]]: ...


M = TypeVar("M", bound=Model[Any])


class Trainer:
    """Keeps each model current: trains it when there is a reason to, and otherwise updates it."""

    def __init__(self, run: Run, force: bool) -> None:
        self.run = run
        self.force = force
        self.actions: Counter[str] = Counter()
        self.long_history = cache(lambda: run.sound(run.history(TRAINING_DAYS)))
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
        recent: History | Inputs,
        train: Callable[[M | None], M],
        load: Callable[[dict[str, NDArray[Any]]], M],
    ) -> M:
        """`train` is given the current model, unless it learnt from readings since ruled on."""
        run, stored = self.run, self.stored.get(name)
        days = max(self.days.get(parameter, 0) for parameter in parameters)
        model, reason = None, "there was no model"
        if stored:
            try:
                model = load(stored.arrays())
                reason = self._reason_to_train(stored, model.suits(recent), parameters, days)
            except (KeyError, ValueError):
                reason = "the stored model could not be loaded"

        if stored and model and not reason:
            action, reason, trained, days = "updated", "new days", stored.trained, stored.days
            model = model.update(recent)
        else:
            log.info("Training %s, because %s", name, reason)
            action, trained = "trained", run.moment.as_of
            with threadpool_limits(1):  # on matrices this small, threads only wait for each other
                model = train(None if stored and self._ruled_since(stored) else model)

        if pinned := bool(stored and stored.pinned and action == "updated"):
            run.say("Models", f"The model {name} is pinned, so it is not retrained")
        state = models.pack(model.state())
        if stored and (state, trained) == (stored.state, stored.trained):
            self.actions["unchanged"] += 1
            return model
        method = model.method if isinstance(model, Forecaster) else METHODS[name]
        window = model.data_from, model.data_to
        version = Version(name, method, action, reason, trained, *window, days, model.scores, state)
        with run.database.write() as con:
            models.save(con, replace(version, pinned=pinned), run.moment)
        self.actions[f"trained because {reason}" if action == "trained" else action] += 1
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
        if self._ruled_since(stored):
            return "readings were voided or cleared"
        age = self.run.moment.as_of - stored.trained
        return routine_reason(self.run.config, age, stored.days, days, suits)

    def _ruled_since(self, stored: Version) -> bool:
        return (self.decided or stored.trained) > stored.trained


def routine_reason(config: Config, age: timedelta, had: int, has: int, suits: bool) -> str:
    """Say why a model that `had` so many days of history is due for training, if it is."""
    reasons = {
        "the model was old": age >= config.models.max_age_days * DAY,
        "the history has grown": has > GROWTH * had,
        "the issue hour, the feed's delay or the pollutants changed": not suits,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def inputs_of(run: Run, known: History, training: bool = False) -> Inputs:
    """A station keeps its forecast through a fault, from its earlier days and its neighbours."""
    # A series that has been off its level for weeks would have nothing left to forecast from.
    lately = known.as_of - SIDELINED_FOR
    troubles = [e for e in run.troubles() if e.ended or e.started > lately or not is_gradual(e)]
    usable = run.sound(known) if training else without_faults(known, troubles)
    return Inputs(usable, run.config.country or _country_of(run.config.timezone))


def predict(run: Run, forecaster: Forecaster, inputs: Inputs) -> pd.DataFrame:
    """Return a forecaster's issue, with the probability of each level and of the alert level."""
    edges = _thresholds(run.index, forecaster.parameter, forecaster.statistic)
    issue, alert = forecaster.predict(inputs, edges), run.alert_level - 1
    if alert < len(edges) and math.isfinite(edges[alert]):
        issue["threshold"] = edges[alert]
        issue["probability"] = [chances[alert] for chances in issue["probabilities"]]
    else:
        issue["threshold"] = issue["probability"] = math.nan
    return issue


def refresh_models(run: Run, force: bool = False) -> list[Forecaster]:
    """Bring every model up to date, label the last days, and return the forecasters."""
    if not run.recent.pollutants:
        run.say("Models", "There are no recent readings to learn from")
        return []
    trainer = Trainer(run, force)
    recent = _INPUTS[run] = inputs_of(run, run.recent)
    past = cache(lambda: Inputs(trainer.long_history(), recent.country))

    def train(target: tuple[str, str], current: Forecaster | None) -> Forecaster:
        return forecast.train(past(), *target, current)

    forecasters = []
    for target in forecast.targets(run.recent):
        name = " ".join(["forecast", *target])
        with run.guard(f"Model {name}"):
            ways = partial(train, target), Forecaster.from_state
            forecasters.append(trainer.refresh(name, [target[0]], recent, *ways))
    if not run.preloaded:
        _label_days(run, trainer)
    run.say("Models", *(f"{count} {action}" for action, count in trainer.actions.items()))
    run.notes += [forecaster.note for forecaster in forecasters if forecaster.note]
    run.say("Models", *run.notes)
    return forecasters


def issue_forecasts(run: Run, forecasters: list[Forecaster]) -> None:
    log.info("Forecasting")
    parts = []
    recent = _INPUTS.pop(run, None) or inputs_of(run, run.recent)
    for forecaster in forecasters:
        with run.guard(f"Forecast of {forecaster.parameter} {forecaster.statistic}"):
            parts.append(predict(run, forecaster, recent))
    if not any(map(len, parts)):
        run.say("Forecast", "None: no station has recent readings")
        return
    issue = pd.concat(parts, ignore_index=True)
    with run.database.write() as con:
        forecasts.save(con, issue, run.moment)
    stations, names = issue["station"].nunique(), ", ".join(map(label, issue["parameter"].unique()))
    run.say("Forecast", f"3 days for {stations} station{'s' * (stations > 1)}: {names}")
    run.say("Forecast", *describe(outlook(issue, run.index), run.index))


def _thresholds(index: Index, parameter: str, statistic: str) -> list[float]:
    """Return where each level starts, if the index rates the statistic."""
    hours = HOURS[statistic]
    levels = range(1, len(index.categories) + 1) if index.has_table(parameter, hours) else ()
    return [index.threshold(parameter, level, hours) for level in levels]


@cache
def _country_of(timezone: str) -> str | None:
    return country_defaults(timezone).country


def _label_days(run: Run, trainer: Trainer) -> None:
    columns = ["station", "day", "regime", "node", "unusual", "cluster"]
    labels = []
    kinds: dict[str, Any] = {"regimes": Regimes, "clusters": Clusters}
    recent = run.sound(run.recent)

    def train(kind: Any, current: object) -> Any:
        return kind.train(trainer.long_history(), current)

    for name, kind in kinds.items():
        with run.guard(f"Model {name}"):
            try:
                ways = partial(train, kind), kind.from_state
                model = trainer.refresh(name, run.recent.pollutants, recent, *ways)
                labels.append(model.label(run.recent).set_index(["station", "day"]))
            except TooLittleHistory as error:
                run.notes.append(str(error))
    if labels:
        table = pd.concat(labels, axis=1).reset_index().reindex(columns=columns)
        table = table[table["day"] >= run.recent.today - RELABELLED_DAYS * DAY]
        with run.database.write() as con:
            forecasts.save_regimes(con, table, run.moment)
