"""Numbering the groups of a large table."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def group_numbers(table: pd.DataFrame, keys: list[str]) -> NDArray[np.intp]:
    """Return `groupby(keys).ngroup()`, without hashing the keys that never vary."""
    numbers = np.zeros(len(table), np.intp)
    for key in keys:
        column = table[key]
        values = column.cat.codes if column.dtype == "category" else column
        if (values != values.iloc[0]).any():
            codes, distinct = pd.factorize(values)
            numbers = pd.factorize(numbers * len(distinct) + codes)[0] if numbers.any() else codes
    return numbers
