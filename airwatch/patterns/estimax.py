"""EstiMax: a pollutant's modes and bands, from Gaussian mixtures fitted to repeated samples.

Inspired by "Robust Machine Learning Algorithmic Rules for Detecting Air Pollution in the Lower
Parts of the Atmosphere". docs/regimes.md has our reading.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.patterns.arrays import Array, Labels, sample
from airwatch.patterns.mixture import BAND_NAMES, boundaries, fit_mixture, log_density
from airwatch.patterns.sampling import splits
from airwatch.patterns.scaling import LogScaler
from airwatch.patterns.sma import ROWS, Assessment, assess, mixtures

MODES = (2, 3, 4, 5)
HALF = 0.5


@dataclass(frozen=True)
class Estimate:
    """Concentrations are in the unit given. Each `_sd` is a standard deviation over the samples.

    Attributes
    ----------
    modes
        The chosen mixture's `weight`, `centre` and `spread` (a geometric standard deviation).
    levels
        Low, medium and high, from `lower` to `upper`: the components of the mixture of three.
    density
        By concentration, the `observed` and `fitted` densities on the log scale.
    """

    assessment: Assessment
    modes: pd.DataFrame
    levels: pd.DataFrame
    density: pd.DataFrame

    def band_of(self, values: Array) -> pd.Categorical:
        codes = np.searchsorted(self.levels["lower"].iloc[1:], values, side="right")
        return pd.Categorical.from_codes(codes, self.levels["level"])


def estimax(values: Array, week: Labels, repeats: int = 10) -> Estimate:
    """Find the modes of a pollutant's distribution, and its low, medium and high bands.

    Parameters
    ----------
    values
        Concentrations without gaps, in µg/m³.
    week
        The number of each value's week. It needs 8 weeks.
    repeats
        Samples on which the number of modes is chosen.

    Examples
    --------
    >>> values = np.random.default_rng(0).lognormal(np.log([10, 80] * 200), 0.2)
    >>> estimax(values, np.arange(400) // 40, repeats=3).modes["centre"].round(-1).tolist()
    [10.0, 80.0]
    """
    scaler = LogScaler().fit(values[:, None])
    scaled = scaler.transform(values)
    random = np.random.default_rng(1)
    halves = [scaled[seen] for seen, _ in splits(week, HALF, 2 * repeats, ROWS, random)]
    most = min(len(np.unique(half.round(1))) for half in halves)
    if most < len(BAND_NAMES):
        raise AirwatchError("The values hardly vary, so they have no levels.")
    assessment = assess(scaled, week, mixtures, [n for n in MODES if n <= most], repeats, [HALF])
    fits = {
        count: np.array([fit_mixture(half, count)[0] for half in halves])
        for count in {assessment.chosen, len(BAND_NAMES)}
    }

    weight, mean, variance = fits[assessment.chosen].transpose(1, 0, 2)
    modes = pd.DataFrame({"mode": range(1, assessment.chosen + 1)})
    centre, above = scaler.inverse_transform([mean, mean + np.sqrt(variance)])
    spread = above / np.where(centre > 0, centre, np.nan)
    for name, runs in {"weight": weight, "centre": centre, "spread": spread}.items():
        modes[name], modes[f"{name}_sd"] = runs.mean(axis=0), runs.std(axis=0, ddof=1)

    edges = scaler.inverse_transform([boundaries(fit) for fit in fits[len(BAND_NAMES)]])
    levels = pd.DataFrame(
        {
            "level": BAND_NAMES[len(BAND_NAMES)],
            "lower": [0, *edges.mean(axis=0)],
            "upper": [*edges.mean(axis=0), np.nan],
            "lower_sd": [np.nan, *edges.std(axis=0, ddof=1)],
        }
    )

    observed, bins = np.histogram(scaled[sample(len(scaled), 10**6)], 30, density=True)
    middles = (bins[1:] + bins[:-1]) / 2
    fitted = np.exp([log_density(fit, middles) for fit in fits[assessment.chosen]]).mean(axis=0)
    density = pd.DataFrame(
        {"observed": observed, "fitted": fitted}, scaler.inverse_transform(middles)
    )
    return Estimate(assessment, modes, levels, density)
