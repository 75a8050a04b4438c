"""Health studies: from a user's table to a report. No record is stored, logged or quoted."""

CAUTION = "These are associations. They do not show that one thing causes another."

_HEADINGS = {
    "auc": "AUC",
    "auc_in_folds": "AUC in the folds",
    "auc_lower": "AUC, lower bound",
    "auc_upper": "AUC, upper bound",
    "brier": "Brier score",
    "by": "Grouped by",
    "i2": "I², %",
    "importance": "AUC lost when shuffled",
    "log_rr": "Log relative risk",
    "lower": "Lower bound",
    "p": "p-value",
    "percent": "Share of cases, %",
    "percent_lower": "Share, lower bound",
    "percent_upper": "Share, upper bound",
    "percent_linked": "Rows linked, %",
    "points": "Risk added, percentage points",
    "q": "False-discovery rate",
    "rmse_of_a_station_left_out": "RMSE of a station left out",
    "rr": "Relative risk",
    "se": "Standard error of the log",
    "upper": "Upper bound",
}


def heading(column: str) -> str:
    """Return a column's name as a page shows it. CSV and JSON keep the short one."""
    return _HEADINGS.get(column) or column[:1].upper() + column[1:].replace("_", " ")
