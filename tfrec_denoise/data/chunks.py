"""Histories of any length in matrices of a bounded size."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_SCORES_PER_CHUNK = 1 << 24  # 64 MB
_EVENTS_PER_CHUNK = 1 << 16  # with their padding
_LEAST_ROWS, _MOST_ROWS = 32, 1024  # fewer rows would waste a pass over the item matrix


def chunks(lengths: NDArray, num_items: int) -> Iterator[NDArray]:
    """Groups of rows of like length, small enough to be scored against every item at once."""
    order = np.argsort(-lengths, kind="stable")
    most = np.clip(_SCORES_PER_CHUNK // num_items, _LEAST_ROWS, _MOST_ROWS)
    start = 0
    while start < len(order):
        size = np.clip(_EVENTS_PER_CHUNK // max(1, lengths[order[start]]), 1, most)
        yield order[start : start + size]
        start += size
