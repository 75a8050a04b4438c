from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from airwatch.health import predict
from airwatch.health.cohort import Cohort
from airwatch.health.features import Encoder, smote
from airwatch.health.scores import measures
from airwatch.health.simulation import patients
from airwatch.health.som import SupervisedMap

COLUMNS = "p.csv --outcome asthma --exposure so2 --exposure no2 --trait age --trait district"
QUICK = ["som", "regression"]


def visits(seed, **options):
    table = patients(seed, **options)
    return Cohort(table["asthma"], table.filter(like="_lag"), table[["age", "sex"]], table["date"])


def test_scores_agree_with_scikit_learn_on_ties_and_weights():
    random = np.random.default_rng(0)
    risk, weights = random.random(200).round(1), random.integers(3, size=200)
    outcome = (random.random(200) < risk) * 1.0
    found = measures(outcome, risk, 0.5, weights[:, None]).iloc[0]
    for name, score, given in [
        ("auc", metrics.roc_auc_score, risk),
        ("average_precision", metrics.average_precision_score, risk),
        ("brier", metrics.brier_score_loss, risk),
        ("balanced_accuracy", metrics.balanced_accuracy_score, risk > 0.5),
        ("sensitivity", metrics.recall_score, risk > 0.5),
    ]:
        assert found[name] == pytest.approx(score(outcome, given, sample_weight=weights))


def test_the_map_learns_a_curve_among_noise():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(1200, 8))
    outcome = np.abs(inputs[:, 3]) > 1
    som = SupervisedMap().fit(inputs[:600], outcome[:600])
    assert metrics.roc_auc_score(outcome[600:], som.predict_proba(inputs[600:])[:, 1]) > 0.95


def test_new_rows_are_imputed_and_scaled_as_the_training_rows_were():
    encoder = Encoder(pd.DataFrame({"x": [0.0, 2.0] * 5, "sex": ["f", "m"] * 5}))
    new = pd.DataFrame({"x": [np.nan, 4], "sex": ["m", "other"]})
    assert encoder(new).tolist() == [[0, 1], [3, -1]]


def test_smote_evens_the_classes_with_points_between_cases():
    outcome = (np.arange(50) >= 40) * 1.0
    inputs, labels = smote(np.arange(50.0)[:, None], outcome, np.random.default_rng(0))
    assert labels.mean() == 0.5
    assert (inputs[50:] >= 40).all() and (inputs[50:] <= 49).all() and (inputs[50:] % 1).all()


def test_splits_keep_people_together_and_the_future_out():
    cohort = replace(visits(0), people=pd.Series(np.arange(483) // 3))
    test, folds = predict.split(cohort, "person", 0)
    for seen, new in folds:
        first, second, third = (set(cohort.people[rows]) for rows in (seen, new, test))
        assert not (first & second or first & third or second & third)
    test, folds = predict.split(cohort, "time", 0)
    for seen, new in folds:
        assert cohort.dates[seen].max() < cohort.dates[new].min()
        assert cohort.dates[new].max() < cohort.dates[test].min()


def test_the_test_rows_outcomes_change_no_risk():
    cohort = visits(0)
    found = predict.compare(cohort, "time", "smote", models=QUICK)
    flipped = cohort.outcome.copy()
    flipped[found.test] = 1 - flipped[found.test]
    again = predict.compare(replace(cohort, outcome=flipped), "time", "smote", models=QUICK)
    pd.testing.assert_frame_equal(found.risks, again.risks)


def test_with_no_effect_the_score_is_chance():
    runs = [predict.compare(visits(seed, so2=1, age=1), models=QUICK) for seed in range(5)]
    scores = [metrics.roc_auc_score(run.outcome, run.risks[run.best]) for run in runs]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.07)


def test_the_parts_of_a_rows_risk_add_up():
    cohort = visits(0)
    found, oldest = predict.compare(cohort, models=["regression"]), cohort.traits["age"].idxmax()
    usual, parts = predict.explain(found, oldest, 0)
    model = found.models["regression"]
    assert usual + parts.sum() == pytest.approx(model.risk(model.encoder(found.table))[oldest])
    assert parts["age"] > 0.05


def test_som_finds_so2_at_lag_2_and_age_and_hides_small_nodes(run):
    patients(0).to_csv("p.csv", index=False)
    assert {row["input"] for row in run(f"som {COLUMNS}") if row["found"]} == {"so2_lag2", "age"}
    for number in (3, 4, 5):
        groups = pd.read_csv(f"health-reports/health-som/table-{number}.csv")
        assert len(groups) and not (groups[["rows", "cases"]] < 5).any(axis=None)


def test_predict_compares_every_model_with_the_baselines(run):
    table = patients(0, so2=4)
    table.loc[::9, "age"] = np.nan
    table.to_csv("p.csv", index=False)
    rows = {row["model"]: row for row in run(f"predict {COLUMNS} --lag 2 --explain 2")}
    assert list(rows) == [*predict.MODELS, "without exposure", "majority guess"]
    assert [rows["majority guess"][name] for name in ("sensitivity", "specificity")] == [0, 1]
    assert all(rows[name]["auc"] > rows["without exposure"]["auc"] for name in predict.MODELS)
    assert "Exposure improves" in run.said
    assert "Shapley" in Path("health-reports/health-predict.html").read_text()
