"""Three-day forecasts of each pollutant, with a 90 % interval."""

from airwatch.forecast.estimators import PooledSVR
from airwatch.forecast.features import Inputs
from airwatch.forecast.forecaster import Forecaster, fit, targets, train

__all__ = ["Forecaster", "Inputs", "PooledSVR", "fit", "targets", "train"]
