"""The report of attributable cases."""

import numpy as np
import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.health.burden import RelativeRisk, attributable
from airwatch.health.timeseries import Model, fit
from airwatch.report.figures import profile
from airwatch.report.study import Section, Study, fingerprint
from airwatch.studies.health import heading
from airwatch.studies.health.timeseries import methods


def fitted_risk(days: pd.DataFrame, model: Model) -> RelativeRisk:
    rr, lower, upper = fit(days, model).per(10).iloc[0, :3]
    return RelativeRisk(rr, lower, upper, f"fitted to this table. {methods(model).rstrip('.')}")


def _describe(values: pd.Series, units: str) -> str:
    if values.name is None:
        return f"The exposure is a mean of {values.mean():.4g}{units}."
    days = f"{len(values):,} days"
    if isinstance(values.index, pd.DatetimeIndex):
        days += f" from {values.index[0]:%Y-%m-%d} to {values.index[-1]:%Y-%m-%d}"
    return f"The exposure is {values.name}, with a mean of {values.mean():.4g}{units} on {days}."


def burden_study(
    values: pd.Series,
    risk: RelativeRisk,
    baseline: pd.Series | float,
    cutoff: float,
    limit: float | None,
    hide_below: int,
    unit: str | None,
) -> Study:
    """`values` are daily concentrations, or one mean. `baseline` is cases by day, or in a year.

    `unit` is None when only the user knows it.
    """
    units = f" {unit}" if unit else ""
    if isinstance(baseline, pd.Series):
        if (baseline < 0).any():
            raise AirwatchError(f"{baseline.name!r} must hold counts, and none below 0.")
        values = values[baseline.notna() & values.notna()]
        cases, period = baseline[values.index].sum(), f"on the {len(values):,} days with a value"
        if cases < max(hide_below, 1):
            raise AirwatchError("There are too few cases on days with a concentration.")
    else:
        values, cases, period = values.dropna(), baseline, "in a year"
    result = attributable(values, risk, cases, cutoff, limit)

    def amount(row: pd.Series) -> str:
        known = np.isfinite(row["lower"] + row["upper"])
        form = ",.0f" if abs(row["cases"]) >= 10 else ".2f"
        bounds = f" ({row['lower']:{form}} to {row['upper']:{form}})" if known else ""
        return f"{row['cases']:{form}}{bounds}, or {row['percent']:.2f} %"

    findings = [
        f"Of {cases:,.0f} cases {period}, those attributable to concentrations above "
        f"{cutoff:g}{units} number {amount(result.iloc[0])}."
    ]
    if limit is not None:
        findings.append(f"Never exceeding {limit:g}{units} would avoid {amount(result.iloc[1])}.")
    findings.append(_describe(values, units))
    if risk.lower <= 1 <= risk.upper:
        findings.append("The risk's interval includes 1, so there may be no burden at all.")
    if risk.rr < 1:
        findings.append("The relative risk is below 1, so these figures are not a burden.")
    findings.append("This takes an association to be a cause, which the data cannot show.")
    limits = np.linspace(cutoff, max(values.max(), cutoff + 1), 30)
    avoided = pd.DataFrame(
        [attributable(values, risk, cases, cutoff, each).iloc[1, 1:4] for each in limits], limits
    ).rename(columns={"cases": "mean"})
    axis = (
        f"Limit, {unit}" if unit else f"Limit, in the unit of {values.name or 'the concentration'}"
    )
    figure = profile(avoided, axis, f"Cases avoided {period}")
    return Study(
        "health-burden",
        "Cases attributable to air pollution",
        findings,
        result,
        [Section("Burden", "", {"What each limit would avoid": figure}, result)],
        "The log-linear method of WHO's AirQ+: RR(c) = exp(β max(0, c - cutoff)), and the share "
        "is Σ(RR - 1) / ΣRR over the days. Bounds repeat this with the risk's bounds, and hold no "
        f"other uncertainty. The risk per 10 units is {risk.rr:.5g}, {risk.source}.",
        {"rr": risk.rr, "lower": risk.lower, "upper": risk.upper, "cutoff": cutoff, "limit": limit},
        fingerprint(values.to_frame().assign(cases=cases)),
        heading,
    )
