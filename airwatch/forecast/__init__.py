"""Three-day forecasts of each pollutant, with a 90 % interval."""

from airwatch.forecast.features import Inputs
from airwatch.forecast.forecaster import Forecaster, fit, targets, train
from airwatch.forecast.svr import PooledSVR

__all__ = ["Forecaster", "Inputs", "PooledSVR", "fit", "targets", "train"]
