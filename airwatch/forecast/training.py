"""Training data and hold-out evaluation for one forecast model."""

from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from airwatch.clock import DAY
from airwatch.forecast import candidates, feed
from airwatch.forecast.candidates import LeadModel
from airwatch.forecast.feature_matrix import Feature, FeatureMatrix, Group
from airwatch.forecast.features import Inputs
from airwatch.forecast.feed import last_complete_day
from airwatch.forecast.verification_history import DAYS_KEPT, VerificationHistory

MIN_TRAINING_DAYS = 60
HOLDOUT_SHARE = 1 / 3  # of the days, up to DAYS_KEPT
YEAR = 365
WEEK = 7 * DAY


class TrainingSet:
    """All complete days of one daily statistic of one pollutant, with their features."""

    def __init__(self, inputs: Inputs, parameter: str, statistic: str) -> None:
        self.inputs, self.target = inputs, (parameter, statistic)
        self.data_cutoff = inputs.data_cutoff(parameter)
        self.table = inputs.history.daily[parameter][statistic]
        self.last = last_complete_day(inputs.today, self.data_cutoff)
        self.days = self.table.loc[: self.last].dropna(how="all").index
        self.first = self.days[0] if len(self.days) else inputs.today

    @property
    def period(self) -> tuple[date | None, date | None]:
        return (self.first.date(), self.days[-1].date()) if len(self.days) else (None, None)

    @property
    def why_too_short(self) -> str:
        if len(self.days) >= MIN_TRAINING_DAYS:
            return f"its {len(self.days)} days of history are too far apart for a model"
        return f"a model needs {MIN_TRAINING_DAYS} days of history and has {len(self.days)}"

    def fit(self) -> list[LeadModel]:
        """Fit each lead's model on all the days. With too few to hold some out, fit none."""
        if len(self.days) < MIN_TRAINING_DAYS or not all(map(_has_every_lead, self._split)):
            return []
        return self._fit(self._observed)

    def holdout_scores(self) -> VerificationHistory:
        """Fit on the earlier days, and verify every candidate on the later ones."""
        training, holdout = self._split
        return self._verify(self._fit(training), holdout)

    def baseline_scores(self) -> VerificationHistory:
        return self._verify([], self._observed)

    def _verify(self, models: list[LeadModel], matrix: FeatureMatrix) -> VerificationHistory:
        forecasts = candidates.predict(models, matrix)
        return VerificationHistory().extended(matrix, forecasts, self.data_cutoff)

    def _fit(self, matrix: FeatureMatrix) -> list[LeadModel]:
        last_week = self._all[self._all.issue_day > (self.inputs.today - WEEK).to_datetime64()]
        return candidates.fit(matrix, _usable_features(matrix, last_week))

    @cached_property
    def _all(self) -> FeatureMatrix:
        stations = feed.sample(feed.stations_of(self.inputs.history, *self.target, len(self.table)))
        # From the table's first day, which the other pollutants share.
        since = min([self.inputs.today, *self.table.index[:1]])
        return self.inputs.feature_matrix(self.target, since, self.data_cutoff, stations)

    @cached_property
    def _observed(self) -> FeatureMatrix:
        return self._all.observed_between(self.first, self.last)

    @cached_property
    def _split(self) -> tuple[FeatureMatrix, FeatureMatrix]:
        start: pd.Timestamp = self.days[-min(DAYS_KEPT, int(HOLDOUT_SHARE * len(self.days)))]
        rows, known = self._observed, last_complete_day(start, self.data_cutoff)
        holdout = rows[rows.issue_day >= start.to_datetime64()]
        return rows.observed_between(self.first, known), holdout


def _has_every_lead(matrix: FeatureMatrix) -> bool:
    return bool((np.isfinite(matrix.observed).sum(axis=0) > 1).all())


def _usable_features(training: FeatureMatrix, last_week: FeatureMatrix) -> list[Feature]:
    """Return the features that were known often enough, and that still arrive in time."""
    days = len(np.unique(training.issue_day))
    usable = np.isfinite(training.values).mean(axis=0) >= min(0.5, MIN_TRAINING_DAYS / days)
    if len(last_week):
        usable &= np.isfinite(last_week.values).any(axis=0)
    if days < YEAR - WEEK.days:  # part of a year would pass a trend off as the season
        usable &= [feature.group is not Group.SEASON for feature in training.features]
    return [feature for feature, use in zip(training.features, usable, strict=True) if use]
