"""Putting rows in the order of events, and finding those that are the same event."""

import numpy as np
from numpy.typing import NDArray

_NEWEST_FIRST_SHARE = 0.9  # below 1, so that joined exports and a few late rows do not hide the direction


def by_user(rows: NDArray, users: NDArray) -> NDArray:
    """`rows`, stably sorted by user. Sorting packed pairs is several times faster than a stable argsort."""
    pairs = users[rows].astype(np.int64)
    pairs <<= 32
    pairs |= np.arange(len(rows), dtype=np.int32)
    pairs.sort()
    pairs &= 2**32 - 1
    return rows[pairs]


def in_time_order(rows: NDArray, users: NDArray, ticks: NDArray, parts: NDArray) -> tuple[NDArray, bool]:
    """`rows` by user and then time, and whether they ran newest first. Ties keep their true order."""
    grouped = by_user(rows, users)
    owners, times = users[grouped], ticks[grouped]
    neighbours = (owners[1:] == owners[:-1]) & (np.diff(parts[grouped]) == 0)
    falls = np.count_nonzero(neighbours & (times[1:] < times[:-1]))
    rises = np.count_nonzero(neighbours & (times[1:] > times[:-1]))
    newest_first = bool(falls > _NEWEST_FIRST_SHARE * (falls + rises))
    if newest_first:
        grouped = by_user(rows[::-1][np.argsort(parts[rows[::-1]], kind="stable")], users)
        times = ticks[grouped]

    span = int(times.max()) - int(times.min()) + 1
    if span * (int(owners[-1]) + 1) >= 2**63:
        return grouped[np.lexsort((times, owners))], newest_first
    times -= times.min()
    times += owners * np.int64(span)  # one nearly sorted key, which a merge sort finishes quickly
    return grouped[np.argsort(times, kind="stable")], newest_first


def duplicates(order: NDArray, users: NDArray, items: NDArray, ticks: NDArray) -> tuple[NDArray, NDArray]:
    """The places in `order` that repeat an earlier user, item and time, and those of their originals."""
    owners, times = users[order], ticks[order]
    ties_previous = np.concatenate([[False], (owners[1:] == owners[:-1]) & (times[1:] == times[:-1])])
    tied = np.flatnonzero(ties_previous | np.roll(ties_previous, -1))
    moment_and_item = np.cumsum(~ties_previous[tied]) << 32 | items[order[tied]]
    _, first, group = np.unique(moment_and_item, return_index=True, return_inverse=True)
    originals = tied[first[group]]
    return tied[originals != tied], originals[originals != tied]
