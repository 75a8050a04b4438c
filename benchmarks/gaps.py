"""Gap filling in Beijing, beside scikit-learn's MICE. The year is the argument, by default 2016."""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from airwatch.quality.gaps import fill_gaps
from benchmarks.common import BEIJING, best_of

HIDDEN = 720  # hours at each station in turn


def beijing(year: int) -> dict[str, pd.DataFrame]:
    rows = pd.concat(map(pd.read_csv, BEIJING)).query(f"year == {year}")
    rows["start"] = pd.to_datetime(rows[["year", "month", "day", "hour"]])
    return {n: rows.pivot(index="start", columns="station", values=n) for n in ("PM2.5", "NO2")}


def trials(table: pd.DataFrame, hours: int):
    """Yield the table with gaps at one station, and where they are. Gaps never touch."""
    random = np.random.default_rng(hours)
    for column in range(table.shape[1]):
        hidden = np.zeros(table.shape, bool)
        slots = np.arange(24, len(table) - 72, hours + 25)
        for first in random.choice(slots, HIDDEN // hours, replace=False):
            hidden[first : first + hours, column] = True
        yield table.mask(hidden), hidden & table.notna().to_numpy()


def mice(table: pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return IterativeImputer(random_state=0).fit_transform(table)


def score(table: pd.DataFrame, hours: int) -> pd.Series:
    """Return each method's RMSE on the same hours, and the share within 1.96 standard errors."""
    parts = []
    for gappy, hidden in trials(table, hours):
        ours = fill_gaps(gappy, longest=len(table))
        estimates = {"linear": gappy.interpolate(), "mice": mice(gappy), "airwatch": ours.values}
        errors = {name: np.asarray(e - table)[hidden] for name, e in estimates.items()}
        parts.append(pd.DataFrame(errors).assign(stated=ours.uncertainty.to_numpy()[hidden]))
    errors = pd.concat(parts)
    assert errors.notna().all(axis=None)
    covered = (errors["airwatch"].abs() <= 1.96 * errors.pop("stated")).mean()
    rmse = (errors**2).mean() ** 0.5
    return pd.Series({**rmse, "below": 1 - rmse["airwatch"] / rmse["mice"], "covered": covered})


def main() -> None:
    tables = beijing(int(sys.argv[1]) if sys.argv[1:] else 2016)
    scores = pd.DataFrame(
        {(hours, name): score(table, hours) for hours in (6, 24) for name, table in tables.items()}
    ).T
    print(scores.round(3))
    for hours, below in scores["below"].groupby(level=0).mean().items():
        print(f"Gaps of {hours} h: RMSE {below:.1%} below MICE")
    table = tables["PM2.5"]
    peer, ours = best_of(3, lambda: mice(table), lambda: fill_gaps(table))
    print(f"A year: MICE {peer:.2f} s, airwatch {ours:.2f} s, {peer / ours:.1f}× as fast")


if __name__ == "__main__":
    main()
