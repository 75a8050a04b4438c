"""Source apportionment: what the factors are made of, and how much each one gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from airwatch.errors import AirwatchError
from airwatch.parameters import label
from airwatch.patterns import pmf
from airwatch.patterns.arrays import sample
from airwatch.patterns.days import station_days
from airwatch.patterns.multivariate import absolute_components
from airwatch.report import figures
from airwatch.report.study import Section, Study, fingerprint
from airwatch.sources.files.names import fold
from airwatch.timeseries.history import History

WEAK = 3  # times its uncertainty, as in the US EPA's PMF
RELIABLE = 0.8  # the share of bootstrap runs in which a factor should come back
MARKERS = 3
MOST_SAMPLES = 5000  # station-days; more would repeat what these say, and take minutes


def daily_samples(history: History) -> pd.DataFrame:
    """Return station-days with at least half of the pollutants, as samples by species."""
    table = station_days(history, history.pollutants).dropna(axis=1, how="all")
    table = table.dropna(thresh=max(2, table.shape[1] / 2)).dropna(axis=1, how="all")
    if table.empty:
        raise AirwatchError(
            "No station has two pollutants on one day. Import more, or name files of species."
        )
    table = table.iloc[np.sort(sample(len(table), MOST_SAMPLES))]
    names = [f"{day:%Y-%m-%d} {station}" for station, day in table.index]
    return table.set_axis(pd.Index(names, name="sample")).sort_index().rename(columns=label)


def species_of(values: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the species that were typed, however they are spelt."""
    known = {fold(name): name for name in values}
    for name in names:
        if fold(name) not in known:
            raise AirwatchError(f"There is no species {name}. Choose from: {', '.join(values)}.")
    return list(dict.fromkeys(known[fold(name)] for name in names))


def by_pmf(
    values: pd.DataFrame,
    uncertainties: pd.DataFrame | None,
    factors: int,
    weak: Sequence[str] = (),
    starts: int = 20,
    resamples: int = 50,
    robust: bool = False,
) -> Study:
    errors = pmf.assumed_uncertainties(values) if uncertainties is None else uncertainties
    errors = errors[values.columns].copy()
    errors[weak := species_of(values, weak)] *= WEAK
    found = pmf.apportion(values, errors, factors, starts, resamples, robust)
    best = found.starts.iloc[0]
    findings = [
        f"Q(true) is {best['q_true']:,.0f} and Q(robust) {best['q_robust']:,.0f}, where "
        f"{found.q_expected:,} would be expected of a right model with right uncertainties.",
        *(
            f"Factor {number} came back in only {100 * share:.0f} % of the bootstrap runs. "
            "Try fewer factors."
            for number, share in found.bootstrap_mapping_rate.items()
            if share < RELIABLE
        ),
    ]
    if not best["converged"]:
        findings.append("The best start had not converged. Try fewer factors.")
    if uncertainties is None:
        findings.append("The uncertainties are assumed, so Q compares only runs on the same data.")
    fitted = found.contributions @ found.profiles
    fit = pd.DataFrame(
        {
            "mean": values.mean(),
            "fitted_mean": fitted.where(values.notna()).mean(),
            "r_squared": 1 - ((values - fitted) ** 2).mean() / values.var(ddof=0),
            "q_per_sample": (found.residuals**2).mean(),
            "outliers": (found.residuals.abs() > pmf.OUTLIER_RESIDUAL).sum(),
        }
    )
    series = found.contributions.rename(columns="factor {}".format)
    runs = series.reset_index(drop=True).rolling(max(1, len(series) // 200)).mean()
    chart = figures.lines(runs.iloc[:: max(1, len(runs) // 600)], "Sample", "Multiple of its mean")
    study = _study(
        found.profiles, found.profiles.sum(), lower=found.lower.stack(), upper=found.upper.stack()
    )
    return replace(
        study,
        findings=[*study.findings, *findings],
        sections=[
            *study.sections,
            Section(
                "Contributions",
                "Multiply by a factor's concentration above for its part in each sample.",
                {"Running means, in the order of the samples": chart},
                series.reset_index(),
            ),
            Section("Fit of each species", table=fit.rename_axis("species").reset_index()),
            Section("Starts", "The best is first.", table=found.starts),
        ],
        methods="Positive matrix factorisation minimises Q, the sum of squared residuals in units "
        "of their uncertainties. Bounds are a 90 % interval from refitting to blocks of samples "
        "drawn with replacement. They do not cover all the rotations that fit equally well.",
        settings={"factors": factors, "starts": starts, "resamples": resamples, "robust": robust}
        | {"samples": len(values), "weak": ", ".join(weak) or "none"},
        fingerprint=fingerprint(values, errors),
    )


def by_pca(values: pd.DataFrame, factors: int) -> Study:
    return replace(
        _study(absolute_components(values, factors), values.dropna().mean()),
        methods="Absolute principal component scores, after a varimax rotation, of the samples "
        "that have every species. Uncertainties play no part, and a factor can be negative.",
        settings={"factors": factors, "samples": len(values.dropna())},
        fingerprint=fingerprint(values),
    )


def _study(profiles: pd.DataFrame, totals: pd.Series, **bounds: pd.Series) -> Study:
    percent = 100 * profiles / totals[profiles.columns]
    result = pd.DataFrame({"concentration": profiles.stack(), **bounds, "percent": percent.stack()})
    result = result.rename_axis(["factor", "species"]).reset_index()
    findings, charts = [], {}
    for number, shares in percent.iterrows():
        most = (f"{share:.0f} % of {name}" for name, share in shares.nlargest(MARKERS).items())
        findings.append(f"Factor {number} gives {', '.join(most)}.")
        chart = figures.bars(shares.to_frame("Share"), "Species", "Share of the species, %")
        if bounds:
            lower, upper = (100 * edge[number] / totals for edge in bounds.values())
            chart["data"][0]["error_y"] = {
                "array": figures.numbers(upper - shares),
                "arrayminus": figures.numbers(shares - lower),
                "thickness": 1,
            }
        charts[f"Factor {number}"] = chart
    text = (
        "The mean concentration that each factor gives, in the unit of the input (µg/m³ in a "
        "workspace). Naming a factor as a source takes knowledge of the place."
    )
    sections = [Section("Profiles", text, charts, result)]
    return Study("analyze-sources", "Source apportionment", findings, result, sections, "")
