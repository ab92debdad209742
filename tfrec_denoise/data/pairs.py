"""Pairs of events that lie close together in one history."""

import numpy as np
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import Interactions

_WINDOW = 10
_MOST_OCCURRENCES = 1 << 24  # about 1.5 GB of counts


def close_pairs(events: Interactions) -> tuple[NDArray, NDArray, NDArray]:
    """Each two events of one user within a window: the first, the second, and their distance.

    A very large log gets a narrower window.
    """
    window = int(np.clip(_MOST_OCCURRENCES // max(len(events), 1), 1, _WINDOW))
    later = [np.flatnonzero(events.positions >= distance).astype(np.int32) for distance in range(1, window + 1)]
    distance = np.repeat(np.arange(1, window + 1, dtype=np.int8), [len(group) for group in later])
    second = np.concatenate(later)
    return second - distance, second, distance


def pair_weights(events: Interactions, first: NDArray, second: NDArray) -> NDArray:
    """How much each pair of events counts: the product of their weights."""
    if events.weights is None:
        return np.ones(len(first), np.float32)
    return events.weights[first] * events.weights[second]
