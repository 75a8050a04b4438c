"""Studies of exposure and health. They read health records, and never store, log or quote one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from airwatch.api.analyze import with_credits
from airwatch.api.arguments import (
    File,
    Names,
    Statistic,
    When,
    as_day,
    as_list,
    as_path,
    as_text,
    check_choice,
    check_range,
)
from airwatch.api.base import Base
from airwatch.api.readings import load_period
from airwatch.errors import AirwatchError
from airwatch.parameters import PARAMETERS

if TYPE_CHECKING:
    import pandas as pd

    from airwatch.report.study import Study
    from airwatch.studies.health.cohort import CohortData
    from airwatch.studies.health.table import DateSource

DateOrder = Literal["dmy", "mdy"]
Design = Literal["timeseries", "case-crossover"]
Errors = Literal["serial", "quasi", "poisson"]
Published = Literal["hrapie-pm25", "who-pm25", "who-pm10"]
Split = Literal["person", "time"]
Balance = Literal["weights", "smote", "none"]

LONGEST_LAG = 1096  # days
HIDE_BELOW = 5


class DateOptions(TypedDict, total=False):
    date: str | None
    date_order: DateOrder | None
    first_day: When | None


class CohortOptions(DateOptions, total=False):
    trait: Names
    person: str | None
    case: str | int | None
    lag: int | None
    hide_below: int


class Health(Base):
    """Health studies, as `workspace.health`, or as `airwatch.Health()` without a workspace.

    Each takes a `table`, which is a DataFrame or a CSV, Excel or Parquet file, and returns a
    `Study`. `outcome`, `exposure` and the like name its columns. Counts under `hide_below`, by
    default 5, are hidden. A DataFrame's rows are numbered from 0 where a file's lines would be.

    Other Parameters
    ----------------
    date : str
        In `**dates` and `**cohort`: the column of dates.
    date_order : {"dmy", "mdy"}
        If the dates are ambiguous.
    first_day : day
        With no dates, the rows are the days from this one.
    trait : str or list of str
        In `**cohort`: age, weather or the like.
    person : str
        Who it is, if people have several rows.
    case : str
        The outcome that is a case: a value, or "4+" for 4 or more.
    lag : int
        Days from exposure to outcome: by default 2 for `som`, and otherwise 0.
    """

    def exposure(
        self,
        table: File | pd.DataFrame,
        parameter: Names = None,
        *,
        lag: int | str | Iterable[int | str] | None = None,
        statistic: Statistic = "mean",
        latitude: str | None = None,
        longitude: str | None = None,
        area: str | None = None,
        areas: File | pd.DataFrame | None = None,
        reach: float | None = None,
        save: File | bool = False,
        hide_below: int = HIDE_BELOW,
        **dates: Unpack[DateOptions],
    ) -> Study:
        """Attach the workspace's exposures to a table of dates, or of people with places and dates.

        Parameters
        ----------
        parameter : str or list of str, optional
            By default the pollutants and temperature.
        lag : int, str or a list of them, optional
            Days before, as 2, or a window, as "0-6". By default 0, 1, 2 and "0-2".
        statistic : {"mean", "max_1h", "max_8h"}
            What stands for a pollutant's day.
        latitude, longitude : str, optional
            Columns, in degrees.
        area, areas : str, and path or DataFrame, optional
            For rows with no coordinates: a column, and a table of its latitudes and longitudes.
        reach : float, optional
            How far a station may be, in km.
        save : path or bool
            Write the linked table here, or with True to FILE-linked.csv if that is new.

        Returns
        -------
        Study
            Its `records` are the table with the new columns, in stored units.

        Examples
        --------
        >>> visits = pd.DataFrame({"day": ["2024-12-20", "2024-12-21"], "visits": [31, 40]})
        >>> list(city.health.exposure(visits, "no2", lag=[0, "0-2"], date="day").records)
        ['day', 'visits', 'no2_lag0', 'no2_lag0_2', 'link']
        """
        from airwatch.health.terms import span
        from airwatch.studies.health import exposure as linking
        from airwatch.studies.health.table import read_table

        check_choice(Statistic, statistic=statistic)
        check_range(0.1, reach=reach)
        target = _linked_file(save, table, areas)
        lags = as_list(lag) or ["0", "1", "2", "0-2"]
        windows = list(dict.fromkeys(span(str(text), LONGEST_LAG) for text in lags))
        dating, places = _dating(**dates), linking.Places(latitude, longitude, area, areas)
        rows = read_table(table, [dating.column, latitude, longitude, area])
        people, folder = linking.people_of(rows, dating, places), self._open()
        if target and target.resolve().is_relative_to(folder.reports.resolve()):
            raise AirwatchError("Health records must stay out of reports/. Give another `save=`.")
        # All the network's days are used, so that a row's exposure does not depend on other rows.
        history = load_period(folder, None, None, default_days=60 * 366, hourly=False)
        daily = linking.daily_tables(history, as_list(parameter), statistic)
        linked, study = linking.link(people, daily, history.stations, windows, reach, hide_below)
        records = linking.with_exposures(table, rows, linked)
        findings = list(study.findings)
        if target:
            linking.write_linked(target, rows, people["date"], dating, linked)
            findings.append(f"The linked records are in {target.name}.")
        settings = {"statistic": statistic, **study.settings}
        study = replace(study, findings=findings, settings=settings, records=records)
        return with_credits(study, folder)

    def timeseries(
        self,
        table: File | pd.DataFrame,
        outcome: str,
        exposure: str,
        *,
        temperature: str | None = None,
        lag: int | str | None = None,
        form: str = "linear",
        temperature_form: str | None = None,
        adjust: Names | Mapping[str, str] = None,
        season: float | str = 7,
        weekday: bool = True,
        design: Design = "timeseries",
        errors: Errors = "serial",
        autocorrelation: bool = False,
        months: str | None = None,
        city: str | None = None,
        per: float = 10,
        at: float | Iterable[float] | None = None,
        reference: float | None = None,
        **dates: Unpack[DateOptions],
    ) -> Study:
        """Estimate the relative risk of daily cases, with distributed lags or a case-crossover.

        Parameters
        ----------
        lag : int or str, optional
            Days, as 2, or several, as "0-5".
        form, temperature_form : str
            Each one's shape, as "spline:4 lags:0-15 poly:4".
        adjust : list of str, or dict, optional
            Confounders: columns, or each column's form.
        season : float or str
            Degrees of freedom a year, 0 for none, or a form of time.
        weekday, autocorrelation : bool
            Adjust for the day of the week, and for the day before's residual.
        design : {"timeseries", "case-crossover"}
        errors : {"serial", "quasi", "poisson"}
            Allow for serial correlation, for overdispersion alone, or for neither.
        months : str, optional
            Keep these only, as "6-9" or "11-2".
        city : str, optional
            A column of places. Each is fitted, and they are pooled.
        per, at, reference : float
            In the exposure's unit: the rise that a risk is given for, or values to give it at,
            against a reference that is by default the median.

        Examples
        --------
        >>> from airwatch.health import simulation
        >>> days = simulation.city(seed=0, rr=1.02)
        >>> health = airwatch.Health()
        >>> study = health.timeseries(days, "cases", "pm10", date="date", temperature="temperature")
        >>> bool(study.result["lower"][0] < 1.02 < study.result["upper"][0])
        True
        """
        from airwatch.health.terms import Form
        from airwatch.health.timeseries import TEMPERATURE, Model
        from airwatch.studies.health import timeseries as series
        from airwatch.studies.health.table import read_table

        check_choice(Design, design=design)
        check_choice(Errors, errors=errors)
        check_range(1e-6, per=per)
        if (lags := as_text(lag)) and "lags:" in form:
            raise AirwatchError("Give the lags in `lag=` or in `form=`, not both.")
        if not isinstance(adjust, Mapping):
            adjust = dict(text.partition("=")[::2] for text in as_list(adjust))
        model = Model(
            outcome,
            exposure,
            temperature,
            Form.parse(f"{form} lags:{lags}" if lags else form),
            Form.parse(temperature_form) if temperature_form else TEMPERATURE,
            {name.strip(): Form.parse(shape) for name, shape in adjust.items()},
            series.read_season(str(season)),
            weekday,
            design == "case-crossover",
            errors,
            autocorrelation,
        )
        dating = _dating(**dates)
        rows = read_table(
            table, [dating.column, outcome, exposure, temperature, city, *model.adjust]
        )
        days = series.daily_table(rows, dating, model)
        kept = days.index.month.isin(series.read_months(months or "1-12"))
        cities = rows.labels(city)[kept] if city else None
        contrast = series.Contrast(per, as_list(at), reference)
        return series.timeseries_study(days[kept], model, contrast, cities)

    def burden(
        self,
        table: File | pd.DataFrame | None = None,
        *,
        exposure: str | None = None,
        concentration: float | None = None,
        rr: float | None = None,
        lower: float | None = None,
        upper: float | None = None,
        published: Published | None = None,
        outcome: str | None = None,
        rate: float | None = None,
        population: float | None = None,
        cutoff: float = 0,
        limit: float | None = None,
        temperature: str | None = None,
        statistic: Statistic = "mean",
        start: When | None = None,
        end: When | None = None,
        hide_below: int = HIDE_BELOW,
        **dates: Unpack[DateOptions],
    ) -> Study:
        """Count the cases attributable to pollution, as WHO's AirQ+ does.

        Parameters
        ----------
        exposure : str, optional
            The table's column or, with no table, a pollutant of the workspace, in µg/m³.
        concentration : float, optional
            One mean, in place of days.
        rr, lower, upper : float, optional
            The relative risk per 10 units, and its bounds.
        published : {"hrapie-pm25", "who-pm25", "who-pm10"}, optional
            A short-term risk of death. With no risk given, one is fitted to the table.
        outcome : str, optional
            The column of daily cases.
        rate, population : float, optional
            Or else cases per 100,000 people a year, and the people at risk.
        cutoff, limit : float
            In the exposure's unit. No harm is counted below the cutoff, and the study says what
            never exceeding the limit would avoid.

        Examples
        --------
        >>> study = airwatch.Health().burden(concentration=10, rr=1.25, rate=1000, population=1e5)
        >>> round(study.result["cases"][0])
        200
        """
        import pandas as pd

        from airwatch.health.burden import PUBLISHED, RelativeRisk
        from airwatch.health.exposure import city_series
        from airwatch.health.timeseries import Model
        from airwatch.studies.health.burden import burden_study, fitted_risk
        from airwatch.studies.health.exposure import daily_tables
        from airwatch.studies.health.table import read_table
        from airwatch.studies.health.timeseries import daily_table

        check_choice(Published, published=published)
        check_choice(Statistic, statistic=statistic)
        check_range(0, concentration=concentration, rate=rate)
        check_range(1, population=population)
        check_range(rr=rr, lower=lower, upper=upper, cutoff=cutoff, limit=limit)
        has_table = table is not None
        if (exposure is None) == (concentration is None) or (has_table and not exposure):
            raise AirwatchError("Give either `exposure=` or, with no table, `concentration=`.")
        if [rate, population].count(None) != (2 if outcome else 0) or (outcome and not has_table):
            raise AirwatchError(
                "Give either `rate=` and `population=`, or a table and its `outcome=`."
            )
        bounds_lacking = [lower, upper].count(None)
        if (rr is not None and published) or bounds_lacking not in (2, 2 * (rr is None)):
            raise AirwatchError(
                "Give either `published=`, or `rr=` with both its bounds or neither."
            )
        if (start or end) and (has_table or not exposure):
            raise AirwatchError("`start=` and `end=` choose days of the workspace, not of a table.")
        risk = PUBLISHED[published] if published else None
        if rr is not None:
            risk = RelativeRisk(rr)
            if lower is not None and upper is not None:
                risk = RelativeRisk(rr, lower, upper)

        folder, values = None, pd.Series([concentration], dtype=float)
        unit = "µg/m³" if published else None
        baseline = (rate or 0) * (population or 0) / 1e5
        if table is not None and exposure:
            dating = _dating(**dates)
            rows = read_table(table, [dating.column, exposure, outcome, temperature])
            values, baseline = (
                rows.numbers(exposure),
                rows.numbers(outcome) if outcome else baseline,
            )
            if outcome and not risk:
                model = Model(outcome, exposure, temperature)
                risk = fitted_risk(daily_table(rows, dating, model), model)
        elif exposure:
            name = exposure.lower()
            if risk and risk.parameter and (risk.parameter, "mean") != (name, statistic):
                raise AirwatchError(
                    f"{published} is a risk for the daily mean of {risk.parameter}."
                )
            folder = self._open()
            history = load_period(folder, start, end, hourly=False)
            values = city_series(*daily_tables(history, [name], statistic).values())
            values, unit = values.rename(f"{name} ({statistic} of each day)"), PARAMETERS[name].unit
        if not risk:
            raise AirwatchError(
                "Give `rr=` or `published=`, or a table with `outcome=` to fit a risk to."
            )
        study = burden_study(values, risk, baseline, cutoff, limit, hide_below, unit)
        return with_credits(study, folder) if folder else study

    def som(
        self,
        table: File | pd.DataFrame,
        outcome: str,
        exposure: Names,
        *,
        side: int = 8,
        clusters: int = 5,
        seed: int = 0,
        **cohort: Unpack[CohortOptions],
    ) -> Study:
        """Map patients by exposure and traits, on unsupervised and supervised Kohonen maps.

        Parameters
        ----------
        side, clusters : int
            Nodes along each side, and Ward clusters of nodes.
        """
        from airwatch.studies.health.som import som_study

        check_range(2, 20, side=side, clusters=clusters)
        data = _read_cohort(table, outcome, exposure, usual_lag=2, complete=False, **cohort)
        return som_study(data, side, clusters, seed)

    def predict(
        self,
        table: File | pd.DataFrame,
        outcome: str,
        exposure: Names,
        *,
        split: Split | None = None,
        balance: Balance = "weights",
        explain: int | None = None,
        seed: int = 0,
        **cohort: Unpack[CohortOptions],
    ) -> Study:
        """Compare six classifiers on unseen rows, beside a model without exposure.

        Parameters
        ----------
        split : {"person", "time"}, optional
            By default by person, or by time given dates and no `person`.
        balance : {"weights", "smote", "none"}
            How to even out the classes.
        explain : int, optional
            Explain the risk of the row on this line.
        """
        from airwatch.studies.health.predict import predict_study

        check_choice(Split, split=split)
        check_choice(Balance, balance=balance)
        data = _read_cohort(table, outcome, exposure, complete=False, **cohort)
        by_time = data.cohort.dates is not None and not cohort.get("person")
        split = split or ("time" if by_time else "person")
        return predict_study(data, split, balance, seed, explain)

    def rules(
        self,
        table: File | pd.DataFrame,
        outcome: str,
        exposure: Names,
        *,
        support: float = 0.05,
        longest: int = 3,
        **cohort: Unpack[CohortOptions],
    ) -> Study:
        """Find mixtures of pollutants that go with the outcome, beyond the season and weekday.

        Parameters
        ----------
        support : float
            The least share of rows that a rule covers, from 0 to 1.
        longest : int
            The most exposures in a rule.
        """
        from airwatch.studies.health.hypotheses import rules_study

        check_range(0, support=support)
        check_range(1, 5, longest=longest)
        return rules_study(_read_cohort(table, outcome, exposure, **cohort), support, longest)

    def effects(
        self,
        table: File | pd.DataFrame,
        outcome: str,
        exposure: Names,
        *,
        per: float | None = None,
        seed: int = 0,
        **cohort: Unpack[CohortOptions],
    ) -> Study:
        """Find how an exposure's effect varies with each `trait`, with a causal forest.

        Parameters
        ----------
        exposure : str or list of str
            The exposure. Any more are confounders.
        per : float, optional
            The rise, in the exposure's unit. By default 10, or from no to yes.
        """
        from airwatch.studies.health.hypotheses import effects_study

        check_range(1e-6, per=per)
        if not as_list(cohort.get("trait")):
            raise AirwatchError("Say what the effect may vary with, in `trait=`.")
        return effects_study(_read_cohort(table, outcome, exposure, **cohort), per, seed)


def _dating(
    date: str | None = None, date_order: DateOrder | None = None, first_day: When | None = None
) -> DateSource:
    from airwatch.studies.health.table import DateSource

    check_choice(DateOrder, date_order=date_order)
    if date and first_day:
        raise AirwatchError("Give `date=` or `first_day=`, not both.")
    return DateSource(date, date_order, as_day(first_day, "UTC") if first_day else None)


def _read_cohort(
    table: File | pd.DataFrame,
    outcome: str,
    exposure: Names,
    *,
    usual_lag: int = 0,
    complete: bool = True,
    trait: Names = None,
    person: str | None = None,
    case: str | int | None = None,
    lag: int | None = None,
    hide_below: int = HIDE_BELOW,
    **dates: Unpack[DateOptions],
) -> CohortData:
    from airwatch.studies.health.cohort import Columns, read_cohort

    check_range(0, LONGEST_LAG, lag=lag)
    if not (exposures := as_list(exposure)):
        raise AirwatchError("Name at least one column in `exposure=`.")
    dating = _dating(**dates)
    columns = Columns(outcome, exposures, as_list(trait), dating, person, as_text(case), lag)
    return read_cohort(table, columns, usual_lag, hide_below, complete)


def _linked_file(save: File | bool, table: object, areas: object) -> Path | None:
    """Return where the linked records go, which is never an input."""
    if not save:
        return None
    if save is not True:
        target = as_path(save)
    elif isinstance(table, File):
        target = as_path(table).with_name(f"{as_path(table).stem}-linked.csv")
    else:
        raise AirwatchError("A DataFrame has no name. Name the file to write with `save=`.")
    inputs = [as_path(each) for each in (table, areas) if isinstance(each, File)]
    if target.exists() and (save is True or any(map(target.samefile, inputs))):
        raise AirwatchError(f"{target} exists. Name the file to write with `save=`, not an input.")
    return target
