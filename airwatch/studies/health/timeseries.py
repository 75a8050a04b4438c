"""The report of a time-series or case-crossover study, in one city or several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.health.terms import Form
from airwatch.health.timeseries import MAX_CORRELATION_DAYS, Model, Risk, fit, pool, sensitivity
from airwatch.report.figures import bars, lines
from airwatch.report.study import Section, Study, fingerprint
from airwatch.studies.health import CAUTION, heading
from airwatch.studies.health.charts import intervals, risk_curve
from airwatch.studies.health.table import DateSource, HealthTable

PERCENTILES = [0.01, 0.1, 0.75, 0.9, 0.99]
MOST_CITIES = 500


@dataclass(frozen=True)
class Contrast:
    """A rise of `per` units or, for a curve, each value `at` against the `reference`."""

    per: float = 10
    at: Sequence[float] = ()
    reference: float | None = None


def read_season(text: str) -> float | Form:
    if not re.fullmatch(r"[\d.]+", text):
        return Form.parse(text)
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) > 26:
        raise AirwatchError("`season=` takes up to 26 df a year. For a total, write spline:98.")
    return float(text)


def read_months(text: str) -> list[int]:
    found = re.fullmatch(r"0?([1-9]|1[0-2])-0?([1-9]|1[0-2])", text)
    if not found:
        raise AirwatchError("Write `months=` as the first and the last, such as 6-9 or 11-2.")
    first, last = int(found[1]), int(found[2])
    return [(first + n - 1) % 12 + 1 for n in range((last - first) % 12 + 1)]


def daily_table(table: HealthTable, dating: DateSource, model: Model) -> pd.DataFrame:
    """Return the model's columns by date."""
    names = filter(None, [model.outcome, model.exposure, model.temperature])
    days = pd.DataFrame(
        {name: table.numbers(name) for name in names}
        | {name: table.variable(name) for name in model.adjust}
    )
    dates = table.dates(dating)
    if dates.isna().any():
        raise AirwatchError(
            f"{table.file}, line {dates.isna().idxmax()}: the date is empty. "
            "Fill it in, or remove the row."
        )
    return days.set_axis(pd.DatetimeIndex(dates))


def timeseries_study(
    days: pd.DataFrame, model: Model, contrast: Contrast, cities: pd.Series | None = None
) -> Study:
    """`cities` names the place of each row. Each is fitted alone, and the results are pooled."""
    places = {"all": days}
    if cities is not None:
        if cities.isna().any() or cities.nunique() > MOST_CITIES:
            raise AirwatchError(f"Every row needs its city, and {MOST_CITIES} is the most.")
        places = dict(list(days.groupby(cities.to_numpy(), sort=False)))
    risks = {}
    for number, (name, own) in enumerate(places.items(), 1):
        try:
            risks[name] = fit(own, model)
        except AirwatchError as error:
            where = f"City {number}, in the file's order: " if len(places) > 1 else ""
            raise AirwatchError(f"{where}{error}") from None

    values, exposure = days[model.exposure].dropna(), model.exposure
    if model.form.is_linear and not contrast.at and contrast.reference is None:
        reference = model.form.numbers[0] if model.form.numbers else 0.0
        at = [reference + contrast.per]
        above = f" above {reference:g}" if model.form.numbers else ""
        labels = [f"per {contrast.per:g} units{above}"]
        grid = np.linspace(values.min(), values.max(), 40)
    else:
        reference = values.median() if contrast.reference is None else contrast.reference
        at = list(contrast.at or values.quantile(PERCENTILES))
        ranges = [own[exposure].agg(["min", "max"]) for own in places.values()]
        low, high = max(r["min"] for r in ranges), min(r["max"] for r in ranges)
        at = at if contrast.at else list(dict.fromkeys(np.clip(at, low, high)))
        if not all(low <= value <= high for value in (*at, reference)):
            raise AirwatchError(
                f"`at=` and `reference=` must lie within the range of {exposure!r}, in every city."
            )
        labels = [f"at {value:.4g} against {reference:.4g}" for value in at]
        grid = np.linspace(low, high, 40)

    result = _combined([risk.between(at, reference) for risk in risks.values()])
    result.insert(0, "contrast", labels)
    result["days"] = sum(len(risk.residuals) for risk in risks.values())
    result["cases"] = sum(risk.cases for risk in risks.values())
    lags = model.form.lags
    when = f"at lag {lags[0]}" if len(lags) == 1 else f"summed over lags {lags[0]}–{lags[-1]}"
    findings = [_finding(row, model, when) for row in result.itertuples()]
    centre = values.median() if model.form.shape == "linear" else reference
    curve = _combined([risk.between(grid, centre) for risk in risks.values()]).set_axis(grid)
    y = f"Relative risk against {centre:.4g}"
    figures = {f"Risk {when}": risk_curve(curve, f"{exposure}, in the table's unit", y)}
    sections, last = [], f"Relative risk {labels[-1]}"
    if len(lags) > 1:
        by_lag = _combined([risk.by_lag(at[-1], reference) for risk in risks.values()])
        by_lag = by_lag.set_axis(pd.Index(lags, name="lag"))
        figure = risk_curve(by_lag, "Lag, days", last)
        sections.append(Section("By lag", "", {last: figure}, by_lag.reset_index()))

    runs = [sensitivity(own, model) for own in places.values()]
    fits = {"As reported": list(risks.values())}
    fits |= {name: [r[name] for r in runs] for name in runs[0] if all(name in r for r in runs)}
    tried = pd.concat(
        _combined([risk.between(at[-1:], reference) for risk in some]) for some in fits.values()
    ).set_axis(pd.Index(fits, name="model"))
    agree = (_direction(tried) == _direction(tried).iloc[0]).sum() - 1
    findings.append(
        f"{agree} of {len(tried) - 1} other models come to the same conclusion {labels[-1]}. "
        f"The estimates run from {tried['rr'].min():.4f} to {tried['rr'].max():.4f}."
    )
    chart = {"One choice changed at a time": intervals(tried, "rr", last, 1)}
    sections.append(Section("Sensitivity", "", chart, tried.reset_index()))
    findings.append(f"{result['days'].iloc[0]:,} of {len(days):,} rows had every value and lag.")

    if len(risks) > 1:
        each = [
            risk.between(at, reference).assign(
                city=name, contrast=labels, days=len(risk.residuals), cases=risk.cases
            )
            for name, risk in risks.items()
        ]
        result = pd.concat([result.assign(city="pooled"), *each], ignore_index=True)
        result.insert(0, "city", result.pop("city"))
        shown = result[result["contrast"] == labels[-1]].set_index("city")
        figures["Each city"] = intervals(shown, "rr", last, 1)
        findings.append(f"I² over the {len(risks)} cities is {shown['i2'].iloc[0]:.0f} %.")
    else:
        (risk,) = risks.values()
        result["dispersion"] = risk.dispersion
        sections.append(_residuals(risk))
    if not model.temperature:
        findings.append("No `temperature=` was given, so the weather may explain the result.")
    settings = {"outcome": model.outcome, exposure: model.form, **model.adjust}
    return Study(
        "health-timeseries",
        f"{model.outcome} and {exposure}, day by day",
        [*findings, CAUTION],
        result,
        [Section("Relative risk", "With 95 % intervals.", figures, result), *sections],
        methods(model) + (" Cities are pooled by DerSimonian and Laird." * (len(risks) > 1)),
        settings,
        fingerprint(days),
        heading,
    )


def _combined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    return pd.concat(
        [pool(rows) for _, rows in pd.concat(tables).groupby(level=0)], ignore_index=True
    )


def _direction(table: pd.DataFrame) -> pd.Series:
    return (table["lower"] > 1).astype(int) - (table["upper"] < 1)


def _finding(row: pd.Series, model: Model, when: str) -> str:
    verdict = "shows no clear association with"
    if row.lower > 1 or row.upper < 1:
        verdict = f"is associated with a {'rise' if row.lower > 1 else 'fall'} in"
    return (
        f"{model.exposure} {verdict} {model.outcome}: relative risk {row.rr:.4f} "
        f"({row.lower:.4f} to {row.upper:.4f}) {row.contrast}, {when}."
    )


def _residuals(risk: Risk) -> Section:
    daily = risk.residuals.asfreq("D")
    correlations = pd.DataFrame({"r": {lag: daily.autocorr(lag) for lag in range(1, 15)}})
    weekly = daily.resample("W").mean().to_frame("residual")
    return Section(
        "What the model leaves",
        f"The dispersion is {risk.dispersion:.2f}. A seasonal pattern here, or a correlation "
        "above about 0.1, calls for a larger `season=` or for `autocorrelation=True`.",
        {
            "Weekly mean residual": lines(weekly, "Week", "Deviance residual"),
            "Correlation with earlier days": bars(correlations, "Lag, days", "Correlation"),
        },
    )


def methods(model: Model) -> str:
    terms = [f"{name} ({form})" for name, form in model.adjust.items()]
    terms += [f"{model.temperature} ({model.temperature_form})"] if model.temperature else []
    terms += ["the day before's deviance residual"] * model.autocorrelation
    design = "Poisson regression" if model.errors == "poisson" else "Quasi-Poisson regression"
    if model.case_crossover:
        design += " conditional on year, month and weekday (a time-stratified case-crossover),"
    else:
        terms += ["weekday"] * model.weekday
        if isinstance(model.season, Form):
            terms.append(f"time ({model.season})")
        elif model.season:
            terms.append(f"a natural spline of time with {model.season:g} df a year")
    return (
        f"{design} of daily {model.outcome} on {model.exposure} ({model.form}), adjusted for "
        f"{', '.join(terms) or 'nothing else'}. Days that lack a value or a lag are left out. "
        "Intervals are Wald's, at 95 %."
    ) + (model.errors == "serial") * (
        f" They are widened where residuals up to {MAX_CORRELATION_DAYS} days apart are correlated."
    )
