"""The reports of association rules, and of who is most affected."""

import pandas as pd

from airwatch.health.cohort import ALPHA
from airwatch.health.disclosure import hide
from airwatch.health.effects import FOREST, estimate
from airwatch.health.rules import RATIO, mine
from airwatch.report.study import Section, Study
from airwatch.studies.health import CAUTION, heading
from airwatch.studies.health.charts import intervals
from airwatch.studies.health.cohort import CohortData

SHOWN = 20  # rules
COUNTS = ["rows", "cases"]
SIZES = ["effect", "lower", "upper"]


def _confounders(sample: CohortData, *more: str) -> str:
    calendar = ["season and trend", "weekday"] * (sample.cohort.dates is not None)
    return ", ".join([*calendar, *sample.cohort.traits, *more]) or "nothing else"


def rules_study(sample: CohortData, support: float, longest: int) -> Study:
    cohort = sample.cohort
    found, outcome = mine(cohort, support, longest, SHOWN), cohort.outcome.name
    ratio = "odds ratio" if cohort.binary else "rate ratio"
    rules = hide(found.rules, sample.hide_below, cohort.binary, ["lift", *RATIO, "p"])
    rules.insert(1, "significant", rules["q"] <= ALPHA)
    rules["q"] = rules["q"].where(rules["cases"].notna())
    leaves = hide(found.leaves, sample.hide_below, cohort.binary, ["lift", *RATIO], whole=True)
    significant = rules[rules["significant"]]
    findings = [
        f"Rules associated with {outcome}, at a false-discovery rate of 5 %: "
        f"{len(significant) or 'none'} of {len(rules)} tested."
    ]
    findings += [
        f"When {row.rule}, the {ratio} is {row.ratio:.3f} ({row.lower:.3f} to {row.upper:.3f})."
        for row in significant.dropna().head(3).itertuples()
    ]

    def chart(table: pd.DataFrame, against: str) -> dict[str, dict[str, object]]:
        shown = table.dropna(subset="ratio").set_index("rule").head(10)
        title = f"{ratio.capitalize()} against {against}"
        return {title: intervals(shown, "ratio", title, 1)} if len(shown) else {}

    note = (
        "Lift is the cases over those that the confounders predict. Intervals do not allow for the "
        "search, so the best rules look stronger than they will prove."
    )
    sections = [Section("Rules", note, chart(rules, "all other rows"), rules)]
    if len(leaves):
        findings.append(f"A regression tree parts the rows into {len(leaves)} mixtures.")
        sections.append(Section("Joint effects", "", chart(leaves, "the first mixture"), leaves))
    return Study(
        "health-rules",
        f"Mixtures that go with {outcome}",
        [*findings, *sample.notes, CAUTION],
        rules.head(SHOWN),
        sections,
        "Apriori finds the frequent combinations of exposures above their median or upper "
        f"quartile. Each has a score test in a {'logistic' if cohort.binary else 'quasi-Poisson'} "
        f"regression on {_confounders(sample)}, with errors that allow for rows of one person or "
        "fortnight being alike. q is Benjamini and Hochberg's. If a rule is significant, a tree is "
        "grown by the same test on quartiles, after Gass et al. (2014).",
        sample.settings | {"support": support, "longest": longest},
        sample.fingerprint,
        heading,
    )


def _suppress_small_groups(
    part: pd.DataFrame, everyone: pd.Series, sample: CohortData
) -> pd.DataFrame:
    """Hide small counts, also those of the rows in no listed group, which subtraction gives."""
    hide_below, binary = sample.hide_below, sample.cohort.binary
    shown = hide(part, hide_below, binary, SIZES, whole=True)
    counts = part[COUNTS].reset_index(drop=True)
    rest = everyone[COUNTS].astype(int) - counts.sum()
    if rest["rows"]:
        counts.loc[len(counts)] = rest
        shown[COUNTS] = hide(counts, hide_below, binary, whole=True).to_numpy()[:-1]
    return shown


def effects_study(sample: CohortData, per: float | None, seed: int) -> Study:
    cohort = sample.cohort
    found, exposure = estimate(cohort, seed), cohort.exposures.iloc[:, 0]
    per = per or (exposure.max() - exposure.min() if exposure.nunique() == 2 else 10)
    groups = found.groups.copy()
    groups[SIZES] *= per * (100 if cohort.binary else 1)
    groups = pd.concat(
        _suppress_small_groups(part, groups.iloc[0], sample)
        for _, part in groups.groupby("by", sort=False)
    )
    unit = "percentage points of risk" if cohort.binary else "cases a row"
    unit += f" per {per:g} of {exposure.name}"

    def size(row: pd.Series) -> str:
        return f"{row['effect']:.3g} ({row['lower']:.3g} to {row['upper']:.3g})"

    overall, parts = groups.iloc[0], groups.iloc[1:]
    verdict = "is associated" if overall["p"] <= ALPHA else "shows no clear association"
    findings = [
        f"Overall, {exposure.name} {verdict} with {cohort.outcome.name}: {size(overall)} {unit}."
    ]
    if overall["p"] > ALPHA and overall["lower"] * overall["upper"] > 0:
        findings.append("That interval excludes 0, but not once all the tests are allowed for.")
    differing = parts[parts["p"] <= ALPHA]
    for by, part in differing.groupby("by", sort=False):
        shown = part.dropna(subset=SIZES)
        listed = [f"{size(row)} for {row['group']}" for _, row in shown.iterrows()]
        findings.append(f"It differs by {by}: {'; '.join(listed) or 'the counts are hidden'}.")
    if differing.empty:
        findings.append("No group is clearly more affected than another.")
    named = groups.set_axis(groups["by"] + ": " + groups["group"]).dropna(subset=SIZES)
    chart = {"With 95 % intervals": intervals(named, "effect", unit.capitalize(), 0)}
    note = "p tests the first row against no association, and elsewhere whether the groups differ."
    sections = [Section("By group", note, chart, groups)]
    if FOREST in set(differing["by"]):
        profile = found.profile.map(lambda mean: float(f"{mean:.3g}"))
        # A share times a third's rows is a count, which may be a small one.
        rows = found.groups.loc[found.groups["by"] == FOREST, "rows"].min()
        shares = profile.columns[((profile >= 0) & (profile <= 1)).all()]
        few = (0.5 - (profile[shares] - 0.5).abs()) * rows < sample.hide_below
        profile[shares] = profile[shares].mask(few)
        table = profile.T.rename(columns=str).rename_axis("trait").reset_index()
        sections.append(Section("Who is in each third", "Means and shares.", table=table))
    return Study(
        "health-effects",
        f"Who is most affected by {exposure.name}",
        [*findings, *sample.notes, CAUTION],
        groups,
        sections,
        "The outcome and the exposure are each regressed on "
        f"{_confounders(sample, *cohort.exposures.columns[1:])}. A group's effect is the slope of "
        "one residual on the other, in absolute terms. A causal forest ranks each of four folds "
        "after training on the earlier ones alone, so its thirds are judged on unseen rows. Errors "
        "allow for rows of one person or fortnight being alike, and p-values for the number of "
        "tests (Holm).",
        sample.settings | {"per": per, "seed": seed},
        sample.fingerprint,
        heading,
    )
