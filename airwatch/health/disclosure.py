"""Statistical disclosure control: suppressing counts so small that they could identify a person."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

SMALLEST = 5


def hide(
    table: pd.DataFrame,
    smallest: int,
    binary: bool,
    derived: Sequence[str] = (),
    whole: bool = False,
) -> pd.DataFrame:
    """Blank small `rows` and `cases`, and the `derived` columns that would give the cases away.

    With a `binary` outcome, few rows without it are as telling as few with it. If the table's rows
    make up a `whole`, more are blanked until subtraction from the total leaves no small count.
    """

    def blanked(counts: pd.Series, small: pd.Series) -> pd.Series:
        small = small.copy()
        for row in counts[~small].sort_values(kind="stable").index:
            if whole and small.any() and (small.sum() == 1 or counts[small].sum() < smallest):
                small[row] = True
        return small

    rows, cases = table["rows"], table["cases"]
    few_rows = blanked(rows, rows < smallest)
    few_cases = blanked(cases, few_rows | (cases < smallest) | (binary & (rows - cases < smallest)))
    return table.assign(
        rows=rows.astype(object).mask(few_rows, None),
        cases=cases.astype(object).mask(few_cases, None),
        **{name: table[name].mask(few_cases, np.nan) for name in derived},
    )


def count(number: float, smallest: int) -> str:
    return f"fewer than {smallest}" if 0 < number < smallest else f"{number:,.0f}"
