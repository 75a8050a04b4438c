"""The report of the unsupervised and supervised maps."""

import numpy as np
import pandas as pd

from airwatch.health.cohort import is_number
from airwatch.health.disclosure import hide
from airwatch.health.scores import resampled, with_intervals
from airwatch.health.som import TrainedMap, train
from airwatch.patterns.arrays import Labels
from airwatch.report.figures import bars, heatmap
from airwatch.report.study import Section, Study
from airwatch.studies.health import CAUTION, heading
from airwatch.studies.health.charts import fans
from airwatch.studies.health.cohort import CohortData

CONDITIONS = 3  # in a rule
DISTINCT = 0.5  # standard deviations from the mean, for an input to describe a group
MAJORITY_SHARE = 0.75


def som_study(sample: CohortData, side: int, clusters: int, seed: int) -> Study:
    cohort = sample.cohort
    maps, outcome = train(cohort, side, clusters, seed), cohort.outcome
    scores = resampled(outcome.to_numpy(float), maps.held_out, 0, cohort.units(), seed)
    scores = with_intervals(scores).iloc[:4]
    accuracy = scores.loc["balanced_accuracy"]
    inputs = maps.inputs
    found = list(inputs.loc[inputs["found"], "input"])
    findings = [
        f"Associated with {outcome.name}, the most important first: {', '.join(found)}."
        if found
        else f"No input is clearly associated with {outcome.name}.",
        f"On rows that it had not seen, the supervised map has a balanced accuracy of "
        f"{accuracy['value']:.0%} ({accuracy['lower']:.0%} to {accuracy['upper']:.0%}), which is "
        f"{'better' if accuracy['lower'] > 0.5 else 'no better'} than chance.",
    ]
    supervised, order = maps.supervised, list(inputs["input"])
    nodes = _groups(sample, supervised.nodes, side**2, order)
    rows, columns = np.divmod(nodes.index, side)
    nodes = nodes.assign(
        risk=pd.Series(maps.risk.round(2)).where(nodes["rows"].notna()),
        cluster=supervised.clusters,
        map_row=rows,
        map_column=columns,
    )
    risk = pd.DataFrame(100 * nodes["risk"].to_numpy().reshape(side, side))
    heat = heatmap(risk, "Map column", "Map row", "Risk, %", square=True)

    def section(heading: str, chart: TrainedMap, **more: dict[str, object]) -> Section:
        groups = _groups(sample, chart.clusters[chart.nodes] - 1, clusters, order)
        groups.insert(0, "cluster", groups.index + 1)
        # A node of one or two rows is close to a portrait of them.
        enough = np.bincount(chart.nodes, minlength=side**2) >= sample.hide_below
        return Section(
            heading,
            f"A blade grows with its input. "
            f"Nodes of fewer than {sample.hide_below} rows are blank. "
            f"Quantisation error {chart.quantisation_error:.2f} SD; topographic error "
            f"{chart.topographic_error:.0%}.",
            {"Codebook": fans(chart.codebook[enough], chart.clusters, side)} | more,
            groups,
        )

    weights = bars(inputs.set_index("input")[["importance"]], "Input", "AUC lost when shuffled")
    return Study(
        "health-som",
        f"Self-organising maps of {outcome.name}",
        [*findings, *sample.notes, CAUTION],
        inputs,
        [
            Section("Inputs", "", {"Importance on unseen rows": weights}, inputs),
            Section(
                "Accuracy on unseen rows",
                table=scores.rename(index=heading).reset_index(names="measure"),
            ),
            section("Supervised map", supervised, Risk=heat),
            section("Unsupervised map", maps.unsupervised),
            Section(
                "Each node of the supervised map",
                "A range holds the middle half of the node's rows. Risk is smoothed over "
                "neighbouring nodes. These describe the rows that the map was trained on.",
                table=nodes.dropna(subset="risk").sort_values("risk", ascending=False),
            ),
        ],
        f"Two {side} × {side} Kohonen maps of the scaled inputs, with medians for missing values, "
        "and boundaries from Ward clustering of the codebooks. The supervised map has the outcome "
        "as a second layer, and weights each input by a lasso. Rows are matched without their "
        "outcome. Accuracy and importance come from five-fold cross-validation that keeps a "
        "person, or else a fortnight, in one fold. An input is found if shuffling it costs "
        "accuracy, and it is significant (Holm, 5 %) in a logistic regression on the other inputs "
        "and, given dates, the season and weekday.",
        sample.settings | {"side": side, "clusters": clusters, "seed": seed},
        sample.fingerprint,
        heading,
    )


def _groups(sample: CohortData, labels: Labels, count: int, order: list[str]) -> pd.DataFrame:
    table = sample.cohort.variables[order]
    groups = pd.DataFrame(
        {
            "rule": [_rule(table[labels == n], table) for n in range(count)],
            "rows": np.bincount(labels, minlength=count),
            "cases": np.bincount(labels, sample.cohort.outcome, count).astype(int),
        }
    )
    groups = hide(groups, sample.hide_below, binary=True, whole=True)
    return groups.assign(rule=groups["rule"].where(groups["rows"].notna()))


def _rule(own: pd.DataFrame, everyone: pd.DataFrame) -> str:
    """Describe rows by the first few inputs in which they stand out."""
    conditions = []
    for name, column in own.items():
        values, usual = column.dropna(), everyone[name]
        if values.empty:
            continue
        if is_number(column) and usual.nunique() > 2:
            if abs(values.mean() - usual.mean()) > DISTINCT * usual.std():
                digits = -int(np.floor(np.log10(usual.std() / 3)))
                low, high = values.quantile([0.25, 0.75]).round(digits)
                conditions.append(f"{name} {low:g}" + (f" to {high:g}" if high > low else ""))
        elif (values == (common := values.mode().iloc[0])).mean() >= max(
            MAJORITY_SHARE, (1 + (usual == common).mean()) / 2
        ):
            conditions.append(f"{name} mostly {f'{common:g}' if is_number(column) else common}")
    return " and ".join(conditions[:CONDITIONS]) or "near the average"
