"""The kinds of day that a network has."""

from airwatch.patterns.clusters import Clusters
from airwatch.patterns.regimes import HourlyRegimes, Regimes

__all__ = ["Clusters", "HourlyRegimes", "Regimes"]
