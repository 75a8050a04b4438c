"""The report that compares classifiers, and explains the best."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import precision_recall_curve, roc_curve

from airwatch.errors import AirwatchError
from airwatch.health import predict
from airwatch.health.cohort import is_number
from airwatch.health.disclosure import hide
from airwatch.health.predict import WITHOUT_EXPOSURE, Balance, Comparison, Split
from airwatch.health.scores import resampled, with_intervals
from airwatch.report.figures import bars, lines, numbers, plot
from airwatch.report.study import Section, Study
from airwatch.studies.health import CAUTION, heading
from airwatch.studies.health.charts import intervals
from airwatch.studies.health.cohort import CohortData

GRID = np.linspace(0, 1, 21)


def predict_study(
    sample: CohortData, by: Split, balance: Balance, seed: int, line: int | None = None
) -> Study:
    """`line` is that of a row in the file, whose risk is then explained."""
    cohort = sample.cohort
    if line is not None and line not in cohort.outcome.index:
        raise AirwatchError(
            f"Line {line} of the file is not a usable row. Give `explain=` another."
        )
    found = predict.compare(cohort, by, balance, seed)
    best = found.best
    draws = {
        name: resampled(found.outcome, risk.to_numpy(), found.threshold, found.units, seed)
        for name, risk in found.risks.items()
    }
    scores = pd.concat(
        {name: with_intervals(d) for name, d in draws.items()}, names=["model", "measure"]
    )
    result = (
        scores["value"].unstack().loc[list(draws), draws[best].columns].rename_axis(columns=None)
    )
    auc = scores.xs("auc", level="measure")
    result.insert(4, "auc_lower", auc["lower"])
    result.insert(5, "auc_upper", auc["upper"])
    result.insert(0, "chosen", result.index == best)
    gain = with_intervals(draws[best] - draws[WITHOUT_EXPOSURE]).loc["auc"]

    def estimate(row: pd.Series) -> str:
        return f"{row['value']:.2f} ({row['lower']:.2f} to {row['upper']:.2f})"

    skilled = auc.loc[best, "lower"] > 0.5
    findings = [
        f"The training folds chose {best}. On {len(found.test):,} unseen rows its AUC is "
        f"{estimate(auc.loc[best])}, which is {'better' if skilled else 'no better'} than "
        f"chance. Its balanced accuracy is {estimate(scores.loc[best, 'balanced_accuracy'])}.",
        f"Exposure {'improves' if skilled and gain['lower'] > 0 else 'does not clearly improve'} "
        f"the prediction: against a model without it, the AUC changes by {estimate(gain)}.",
    ]
    weights = predict.importance(found, seed)
    figures = {"Importance": bars(weights.to_frame("AUC"), "Variable", "AUC lost when shuffled")}
    for name in [name for name in weights.index if is_number(found.table[name])][:3]:
        curve = 100 * predict.dependence(found, name).to_frame("risk")
        figures[f"Risk by {name}"] = lines(curve, f"{name}, in the table's unit", "Mean risk, %")
    table = weights.rename_axis("variable").reset_index(name="importance")
    charts = {"AUC": intervals(auc, "value", "Area under the ROC curve", 0.5), **_curves(found)}
    sections = [
        Section("On unseen rows", "", charts, result.reset_index()),
        _calibration(found, sample.hide_below),
        Section(f"What {best} relies on", "", figures, table),
        Section(
            "Every score, with its 95 % interval",
            table=scores.rename(index=heading, level="measure").reset_index(),
        ),
        Section("Tuning", table=_tuning(found)),
    ]
    if line is not None:
        usual, parts = predict.explain(found, cohort.outcome.index.get_loc(line), seed)
        parts = 100 * parts.sort_values(key=abs, ascending=False).rename_axis("variable")
        text = (
            f"The row on line {line} has a risk of {usual + parts.sum() / 100:.0%}, against a "
            f"usual {usual:.0%}. The largest part is from {parts.index[0]}."
        )
        findings.append(text)
        figure = bars(parts.to_frame("points"), "Variable", "Risk added, percentage points")
        table = parts.reset_index(name="points")
        sections.append(Section("One row", text, {"Shapley values": figure}, table))
    held = "The last quarter of the rows in time" if by == "time" else "A quarter of the people"
    return Study(
        "health-predict",
        f"Predicting {cohort.outcome.name}",
        [*findings, *sample.notes, CAUTION],
        result.reset_index(),
        sections,
        f"{held} was set aside first. Within folds of the rest, medians were imputed, inputs "
        f"scaled and selected, classes rebalanced ({balance}) and each model tuned by AUC. Risks "
        "are calibrated on the folds (Platt), and one above the folds' share of cases, "
        f"{found.threshold:.0%}, is taken for a case. Intervals are from 500 resamples of the test "
        "rows, by person or else by fortnight, and take the training rows as given.",
        sample.settings | {"split": by, "balance": balance, "seed": seed},
        sample.fingerprint,
        heading,
    )


def _curves(found: Comparison) -> dict[str, dict[str, object]]:
    """Curves are read off a grid, since each step of a raw one is a person."""
    roc, precise = {}, {}
    for name, risk in found.risks.items():
        roc[name] = np.r_[0, np.interp(GRID[1:], *roc_curve(found.outcome, risk)[:2])]
        precision, recall, _ = precision_recall_curve(found.outcome, risk)
        precise[name] = [precision[recall >= least - 1e-9][-1] for least in GRID[1:]]
    return {
        "ROC": lines(pd.DataFrame(roc, 100 * GRID) * 100, "100 - specificity, %", "Sensitivity, %"),
        "Precision and recall": lines(
            pd.DataFrame(precise, 100 * GRID[1:]) * 100, "Recall, %", "Precision, %"
        ),
    }


def _calibration(found: Comparison, hide_below: int) -> Section:
    risk = found.risks[found.best]
    rarer = min(found.outcome.sum(), (1 - found.outcome).sum())
    # Bands expect equal numbers of the rarer outcome, so that few of them need be hidden.
    expected = (risk if found.threshold < 0.5 else 1 - risk).groupby(risk).sum().cumsum()
    bands = risk.map(np.ceil(expected / expected.max() * np.clip(rarer // 15, 2, 10)))
    rows = pd.DataFrame({"risk": risk, "case": found.outcome}).groupby(bands)
    table = rows.agg(predicted=("risk", "mean"), rows=("case", "size"), cases=("case", "sum"))
    table["observed"] = table["cases"] / table["rows"]
    for name, share in (("lower", 0.025), ("upper", 0.975)):  # Jeffreys' interval
        table[name] = stats.beta.ppf(
            share, table["cases"] + 0.5, table["rows"] - table["cases"] + 0.5
        )
    table = hide(table, hide_below, True, ["observed", "lower", "upper"], whole=True)
    shown = 100 * table[["predicted", "observed", "lower", "upper"]].dropna()
    errors = {"array": numbers(shown["upper"] - shown["observed"])}
    errors["arrayminus"] = numbers(shown["observed"] - shown["lower"])
    ends = [0, round(100 * risk.max())]
    traces = [
        {"x": numbers(shown["predicted"]), "y": numbers(shown["observed"]), "error_y": errors}
        | {"mode": "markers"},
        {"x": ends, "y": ends, "mode": "lines", "line": {"dash": "dot", "color": "#6b7280"}},
    ]
    figure = plot(traces, "Predicted risk, %", "Observed, %")
    return Section(f"Calibration of {found.best}", "", {"By band of risk": figure}, table)


def _tuning(found: Comparison) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": name, "setting": float(model.hyperparameters.setting)}
        | {"share_of_columns": float(model.hyperparameters.share), "auc_in_folds": model.auc}
        for name, model in found.models.items()
    )
