"""Combinations of pollutants that go with an outcome: association rules, and a regression tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from airwatch.errors import AirwatchError
from airwatch.health.cohort import ALPHA, Cohort, NullModel
from airwatch.health.regression import Mask

MIN_ROWS = 30  # that a rule or a leaf covers, and leaves out
MAX_RULES = 5000
MAX_LEAVES = 8
TESTED_AT_ONCE = 200
RATIO = ["ratio", "lower", "upper"]


@dataclass(frozen=True)
class Item:
    """A condition on one exposure, and its opposite."""

    exposure: str
    text: str
    opposite: str
    holds: Mask


@dataclass(frozen=True)
class RuleResults:
    """`rules` are all that were tested, most significant first. Only the `top` have a ratio."""

    rules: pd.DataFrame
    leaves: pd.DataFrame


def items(exposures: pd.DataFrame, quantiles: Sequence[float]) -> list[Item]:
    found = []
    for name, column in exposures.items():
        cuts = [column.min()] if column.nunique() == 2 else column.quantile(quantiles)
        # Cuts are rounded to read well, but not so far that they cross the data.
        digits = 2 - int(np.floor(np.log10(column.std())))
        for cut in sorted({round(cut, digits) if len(cuts) > 1 else cut for cut in cuts}):
            holds = (column > cut).to_numpy()
            found.append(Item(str(name), f"{name} > {cut:g}", f"{name} ≤ {cut:g}", holds))
    return found


def apriori(
    conditions: Sequence[Item], min_rows: int, longest: int
) -> Iterator[tuple[tuple[int, ...], Mask]]:
    """Yield each set of conditions on different exposures that holds in `min_rows` rows or more.

    A set is tried only if all its subsets are frequent (Agrawal and Srikant 1994).
    """
    frequent: dict[tuple[int, ...], Mask] = {(): np.ones(len(conditions[0].holds), bool)}
    for size in range(longest):
        known, frequent = frequent, {}
        for some, holds in known.items():
            for n in range(some[-1] + 1 if some else 0, len(conditions)):
                more = (*some, n)
                if any(conditions[m].exposure == conditions[n].exposure for m in some):
                    continue
                if all(part in known for part in combinations(more, size)):
                    both = holds & conditions[n].holds
                    if both.sum() >= min_rows:
                        frequent[more] = both
                        yield more, both


def mine(cohort: Cohort, support: float = 0.05, longest: int = 3, top: int = 20) -> RuleResults:
    """Test each frequent combination of high exposures, given the season, weekday and traits.

    `q` is the false-discovery rate of Benjamini and Hochberg (1995). The tree is grown only if a
    rule is significant, so that it is no second chance of a false finding.

    Parameters
    ----------
    cohort
        The outcome, exposures and confounders.
    support
        The least fraction of the rows that a rule must cover.
    longest
        The most conditions in a rule.
    top
        How many rules get an odds or rate ratio.

    Examples
    --------
    >>> from airwatch.health.simulation import patients
    >>> visits = patients(seed=0)
    >>> cohort = Cohort(visits["asthma"], visits[["so2_lag2"]], visits[["age"]])
    >>> bool(mine(cohort).rules["ratio"][0] > 1)
    True
    """
    cohort.check()
    null_model = NullModel(cohort, cohort.confounders())
    conditions = items(cohort.exposures, [0.5, 0.75])
    min_rows = max(MIN_ROWS, round(support * len(cohort)))
    rules: dict[bytes, tuple[str, Mask]] = {}
    for some, holds in apriori(conditions, min_rows, longest):
        if (~holds).sum() >= MIN_ROWS:
            # A longer rule for the very same rows says nothing new.
            text = " and ".join(conditions[n].text for n in some)
            rules.setdefault(np.packbits(holds).tobytes(), (text, holds))
        if len(rules) > MAX_RULES:
            raise AirwatchError(
                f"There are over {MAX_RULES:,} rules. Raise `support=`, or name fewer exposures."
            )
    if not rules:
        raise AirwatchError(
            f"No condition holds in {min_rows} rows and fails in {MIN_ROWS}. "
            "Lower `support=`, or give more rows."
        )
    texts, masks = zip(*rules.values(), strict=True)
    p = _test(null_model, masks)
    table = _describe(null_model, texts, masks).assign(p=p, q=stats.false_discovery_control(p))
    table = table.sort_values("p", kind="stable")
    for n in table.index[:top]:
        table.loc[n, RATIO] = null_model.ratios(masks[n][:, None].astype(float))[0]
    grown = tree(null_model, min_rows) if (table["q"] <= ALPHA).any() else table.iloc[:0, :-2]
    return RuleResults(table.reset_index(drop=True), grown)


def tree(null_model: NullModel, min_rows: int) -> pd.DataFrame:
    """Return the leaves of a tree whose splits are tested with the confounders in the model.

    After Gass et al. (2014), Environ Health 13:17. The best split at a quartile is taken while it
    passes Bonferroni's correction. Ratios are against the first leaf, where exposures are lowest.
    """
    cohort = null_model.cohort
    conditions = items(cohort.exposures, [0.25, 0.5, 0.75])
    leaves: list[tuple[dict[tuple[str, bool], str], Mask]] = [({}, np.ones(len(cohort), bool))]
    current = null_model
    while len(leaves) < MAX_LEAVES:
        splits = [
            (n, item)
            for n, (_, rows) in enumerate(leaves)
            for item in conditions
            if min_rows <= (rows & item.holds).sum() <= rows.sum() - min_rows
        ]
        p = _test(current, [leaves[n][1] & item.holds for n, item in splits]) if splits else [1]
        if min(p) * len(p) > ALPHA:
            break
        n, item = splits[int(np.argmin(p))]
        path, rows = leaves[n]
        leaves[n : n + 1] = [
            (path | {(item.exposure, False): item.opposite}, rows & ~item.holds),
            (path | {(item.exposure, True): item.text}, rows & item.holds),
        ]
        others = np.column_stack([rows for _, rows in leaves[1:]]).astype(float)
        current = NullModel(cohort, np.c_[null_model.confounders, others])
    texts = [" and ".join(path.values()) for path, _ in leaves]
    table = _describe(null_model, texts, [rows for _, rows in leaves])
    if len(leaves) == 1:
        return table.iloc[:0]
    table[RATIO] = np.vstack([[1, np.nan, np.nan], null_model.ratios(others)])
    return table


def _test(null_model: NullModel, masks: Sequence[Mask]) -> NDArray[np.float64]:
    blocks = (masks[n : n + TESTED_AT_ONCE] for n in range(0, len(masks), TESTED_AT_ONCE))
    return np.concatenate([null_model.test(np.array(block, float).T) for block in blocks])


def _describe(null_model: NullModel, texts: Sequence[str], masks: Sequence[Mask]) -> pd.DataFrame:
    cases = np.array([null_model.outcome[rows].sum() for rows in masks])
    expected = np.array([null_model.fit.fitted[rows].sum() for rows in masks])
    counts = {"rows": [int(rows.sum()) for rows in masks], "cases": cases.astype(int)}
    return pd.DataFrame(
        {"rule": texts, **counts, "lift": cases / expected} | dict.fromkeys(RATIO, np.nan)
    )
