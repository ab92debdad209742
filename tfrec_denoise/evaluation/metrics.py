"""HR, NDCG and MRR. A rank counts from 1, and is infinite for a target that cannot be recommended."""

import numpy as np
from numpy.typing import NDArray

CUTOFFS = (5, 10, 20)


def per_target(ranks: NDArray) -> dict[str, NDArray]:
    """Each metric's value for each target."""
    gains = {"HR": np.ones(len(ranks)), "NDCG": 1 / np.log2(1 + ranks), "MRR": 1 / ranks}
    return {f"{name}@{k}": np.where(ranks <= k, gain, 0.0) for name, gain in gains.items() for k in CUTOFFS}


def summarize(ranks: NDArray) -> dict[str, float]:
    """Each metric's mean."""
    return {name: float(values.mean()) for name, values in per_target(ranks).items()}
