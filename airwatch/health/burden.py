"""Cases attributable to pollution, by the log-linear method of WHO's AirQ+."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from airwatch.errors import AirwatchError


@dataclass(frozen=True)
class RelativeRisk:
    """For a rise of 10 units, with its 95 % interval if that is known."""

    rr: float
    lower: float = np.nan
    upper: float = np.nan
    source: str = "as given"
    parameter: str | None = None

    def __post_init__(self) -> None:
        if (
            not 0 < self.rr < np.inf
            or self.lower <= 0
            or self.lower > self.rr
            or self.upper < self.rr
        ):
            raise AirwatchError(
                "A relative risk is above 0, and lies between its bounds. "
                "Write a rise of 1.23 % as `rr=1.0123`."
            )


# Short-term risks of death from all causes, per 10 µg/m³ of the daily mean.
PUBLISHED = {
    "hrapie-pm25": RelativeRisk(1.0123, 1.0045, 1.0201, "HRAPIE 2013, deaths, PM2.5", "pm25"),
    "who-pm25": RelativeRisk(1.0065, 1.0044, 1.0086, "Orellano et al. 2020, deaths, PM2.5", "pm25"),
    "who-pm10": RelativeRisk(1.0041, 1.0034, 1.0049, "Orellano et al. 2020, deaths, PM10", "pm10"),
}


def attributable(
    concentrations: ArrayLike,
    risk: RelativeRisk,
    cases: float,
    cutoff: float = 0,
    limit: float | None = None,
) -> pd.DataFrame:
    """Return the share of the `cases` that goes with exposure above the cutoff, and their number.

    The share is Σ(RR - 1) / ΣRR over the days. A second row gives what would be avoided had no day
    been above the `limit`. `rr` is the mean relative risk against that other exposure.

    Parameters
    ----------
    concentrations
        Daily means, or one mean, in µg/m³.
    risk
        The relative risk per 10 µg/m³.
    cases
        All cases in the period.
    cutoff
        The concentration below which no harm is counted, in µg/m³.
    limit
        A limit to assess, in µg/m³.

    Returns
    -------
    pandas.DataFrame
        A row for each `measure`, with `cases`, `percent` and their 95 % bounds.

    Examples
    --------
    >>> attributable([25], RelativeRisk(1.25), cases=1000, cutoff=15)["cases"].round().tolist()
    [200.0]
    """
    values = np.atleast_1d(np.asarray(concentrations, float))
    values = values[np.isfinite(values)]
    if not len(values) or not np.isfinite([cases, cutoff, limit or 0]).all():
        raise AirwatchError("The concentration, cases, cutoff and limit must be numbers.")
    slopes = np.log([risk.rr, risk.lower, risk.upper]) / 10

    def total(ceiling: float) -> np.ndarray:
        logs = np.outer(slopes, np.maximum(np.minimum(values, ceiling) - cutoff, 0))
        if (np.abs(logs) > 50).any():
            raise AirwatchError("That risk is impossible at these concentrations. Check the units.")
        return np.asarray(np.exp(logs).sum(axis=1))

    ceilings = {"attributable": cutoff} | ({} if limit is None else {"avoidable": limit})
    rows = []
    for name, ceiling in ceilings.items():
        ratio = total(np.inf) / total(ceiling)
        share = 1 - 1 / ratio
        rows.append([name, *(share * cases), *(100 * share), ratio[0]])
    names = ["cases", "lower", "upper", "percent", "percent_lower", "percent_upper", "rr"]
    return pd.DataFrame(rows, columns=["measure", *names])
