"""Who is most affected: a causal forest, judged only on rows that it has not seen.

The outcome and the exposure are first freed of the confounders (Robinson 1988). The trees then
minimise the R-loss of Nie and Wager (2021), so that each leaf holds its own slope.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import RandomForestRegressor

from airwatch.errors import AirwatchError
from airwatch.health.cohort import Cohort, NullModel, holm, is_number, residualise
from airwatch.patterns.arrays import Array, Labels

FOLDS = 5
TREES = 40
MAX_ROWS_PER_TREE = 5000
MIN_ROWS = 30  # in a group
THIRDS = ["least affected third", "middle third", "most affected third"]
FOREST = "forest's ranking"


@dataclass(frozen=True)
class Effects:
    """`groups` has the change in risk, or in the mean count, per unit of exposure.

    Its first row is everyone, and there `p` tests for any association. Elsewhere `p` tests whether
    the groups `by` one trait differ. All allow for the number of tests. `profile` has the mean of
    each trait in the forest's thirds.
    """

    groups: pd.DataFrame
    profile: pd.DataFrame


def estimate(cohort: Cohort, seed: int = 0) -> Effects:
    """Estimate the effect of the first exposure. The other exposures are confounders.

    Returns
    -------
    Effects
        Changes in absolute risk per unit of exposure.

    Examples
    --------
    >>> from airwatch.health.simulation import patients
    >>> visits = patients(seed=0)
    >>> cohort = Cohort(visits["asthma"], visits[["so2_lag2"]], visits[["age"]])
    >>> everyone = estimate(cohort).groups.iloc[0]
    >>> everyone["group"], bool(everyone["effect"] > 0)
    ('all', True)
    """
    cohort.check()
    exposure = cohort.exposures.iloc[:, [0]].to_numpy(float)
    null_model = NullModel(cohort, cohort.confounders(cohort.variables.iloc[:, 1:]))
    adjusted_exposure = residualise(exposure, null_model.confounders, np.ones(len(cohort)))[:, 0]
    if adjusted_exposure.var() < 1e-4 * exposure.var():
        raise AirwatchError(
            f"{cohort.exposures.columns[0]!r} cannot be told from the season and the other "
            "columns. Leave out the one that repeats it."
        )
    features = pd.get_dummies(cohort.traits, prefix_sep=" = ", dtype=float)
    thirds = _rank(
        features.fillna(features.median()).to_numpy(float), adjusted_exposure, null_model, seed
    )
    ways = [("all", pd.Categorical(["all"] * len(cohort)))]
    ways += [(FOREST, pd.Categorical.from_codes(thirds, THIRDS))]
    ways += [(str(name), _bands(column)) for name, column in cohort.traits.items()]
    tables = [_slopes(null_model, adjusted_exposure, groups).assign(by=by) for by, groups in ways]
    tables = tables[:1] + [table for table in tables[1:] if len(table) > 1]
    adjusted = holm(np.array([table["p"].iloc[0] for table in tables]))
    groups = pd.concat([t.assign(p=p) for t, p in zip(tables, adjusted, strict=True)])
    groups.insert(0, "by", groups.pop("by"))
    profile = features.groupby(ways[1][1], observed=True).mean()
    return Effects(groups.reset_index(drop=True), profile)


def _rank(features: Array, exposure: Array, null_model: NullModel, seed: int) -> Labels:
    """Return each row's third, from a forest grown on earlier folds alone. The first fold has -1.

    Ordinary cross-fitting would tie the folds together and spoil the test (Wager 2024).
    """
    random, units = np.random.default_rng(seed), null_model.cohort.units()
    folds = random.permutation(units.max() + 1)[units] % FOLDS
    slopes = np.divide(
        null_model.residuals, exposure, out=np.zeros(len(folds)), where=exposure != 0
    )
    thirds = np.full(len(folds), -1)
    for fold in range(1, FOLDS):
        seen, new = folds < fold, folds == fold
        forest = RandomForestRegressor(
            TREES,
            min_samples_leaf=max(10, min(seen.sum(), MAX_ROWS_PER_TREE) // 25),
            max_features=0.6,
            random_state=seed,
        )
        some = random.permutation(np.flatnonzero(seen))[:MAX_ROWS_PER_TREE]
        forest.fit(features[some], slopes[some], sample_weight=exposure[some] ** 2)
        order = np.lexsort([random.random(new.sum()), forest.predict(features[new])])
        thirds[new] = np.argsort(order) * 3 // new.sum()
    return thirds


def _bands(column: pd.Series) -> pd.Categorical:
    if not is_number(column):
        return pd.Categorical(column)
    if column.nunique() <= 5:
        return pd.Categorical(column).rename_categories(lambda value: f"{value:.10g}")
    cuts = sorted({float(f"{cut:.4g}") for cut in column.quantile([1 / 3, 2 / 3])})
    names = [f"up to {cuts[0]:g}", f"{cuts[0]:g} to {cuts[-1]:g}"][: len(cuts)]
    return pd.cut(
        column.to_numpy(), [-np.inf, *cuts, np.inf], labels=[*names, f"over {cuts[-1]:g}"]
    )


def _slopes(null_model: NullModel, exposure: Array, groups: pd.Categorical) -> pd.DataFrame:
    """Return each group's slope. `p` compares the pair that differs most, or one slope with 0."""
    inside = groups.codes[:, None] == np.arange(len(groups.categories))
    enough = inside.sum(axis=0) >= MIN_ROWS
    if null_model.cohort.people is not None:
        people = null_model.groupings[1]
        enough &= np.array([len(np.unique(people[rows])) >= 10 for rows in inside.T])
    enough &= exposure**2 @ inside > 1e-9 * exposure @ exposure
    inside = inside[:, enough]
    weights = inside * exposure[:, None] / (exposure**2 @ inside)
    slopes = null_model.residuals @ weights
    parts = weights * (null_model.residuals[:, None] - np.outer(exposure, slopes))
    modelled, df = null_model.fit.weights @ weights**2, null_model.residual_df

    def errors(contrasts: Array) -> Array:
        return np.sqrt(null_model.robust_variance(modelled @ contrasts**2, parts @ contrasts))

    each = np.eye(len(slopes))
    first, second = np.triu_indices(len(slopes), 1)
    pairs = each[:, first] - each[:, second] if len(first) else each
    p = 2 * stats.t.sf(np.abs(slopes @ pairs) / errors(pairs), df)
    half_width = stats.t.ppf(0.975, df) * errors(each)
    return pd.DataFrame(
        {
            "group": groups.categories[enough].astype(str),
            "rows": inside.sum(axis=0),
            "cases": (null_model.outcome @ inside).astype(int),
            "effect": slopes,
            "lower": slopes - half_width,
            "upper": slopes + half_width,
            "p": min(p.min(initial=1) * len(p), 1),
        }
    )
