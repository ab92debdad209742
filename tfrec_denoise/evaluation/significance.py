"""How far a figure can be trusted."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats


def margin(values: NDArray) -> float:
    """Half the width of the 95% interval of the mean of independent values; NaN for a single one."""
    if len(values) < 2:
        return float("nan")
    return float(stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values)))


def paired_p_value(one: NDArray, other: NDArray) -> float:
    """The two-sided paired t-test, over the same targets, that two models are equally good."""
    return 1.0 if np.array_equal(one, other) else float(stats.ttest_rel(one, other).pvalue)
