"""Putting rows in the order of events, and finding those that are the same event."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tfrec_denoise.data.reading.fields import Fields

_NEWEST_FIRST_SHARE = 0.9  # below 1, so that joined exports and a few late rows do not hide the direction


@dataclass(frozen=True)
class Ordered:
    """The rows that are events, in the order of events, and the rows that only repeat one of them."""

    rows: NDArray
    copies: NDArray
    originals: NDArray  # for each copy
    newest_first: bool


def order_events(rows: NDArray, fields: Fields, parts: NDArray, duplicate_rule: str) -> Ordered:
    """Order rows by user, part and time, and set the duplicates apart.

    Args:
        rows: those that the filters kept, in file order.
        fields: of all rows.
        parts: each row's part of a researcher's own split.
        duplicate_rule: `DataConfig.duplicates`.

    Returns:
        The events' rows and their copies.
    """
    users, times = fields.users.codes, fields.times
    copies = originals = rows[:0]
    newest_first = False
    if fields.tie_ranks is not None:
        rows = sorted_by(rows, fields.tie_ranks)
        rows = rows if times is None else sorted_by(rows, times.ticks)
    if times is None:
        rows = by_user(rows, users)
    else:
        rows, newest_first = in_time_order(rows, users, times.ticks, parts, fields.list_positions)
    if times is not None and duplicate_rule != "keep":
        copy_places, original_places = _copy_places(rows, fields, parts, duplicate_rule == "exact")
        copies, originals = rows[copy_places], rows[original_places]
        rows = np.delete(rows, copy_places)
    if parts.any():
        rows = by_user(sorted_by(rows, parts), users)
    return Ordered(rows, copies, originals, newest_first)


def _copy_places(order: NDArray, fields: Fields, parts: NDArray, only_exact: bool) -> tuple[NDArray, NDArray]:
    assert fields.times is not None
    types = None if fields.types is None else fields.types.codes
    telling_apart = [types, fields.tie_ranks, fields.list_positions] if only_exact else []
    compared = [fields.items.codes, *(codes for codes in telling_apart if codes is not None)]
    copies, originals = duplicates(order, fields.users.codes, fields.times.ticks, compared)
    if only_exact and len(copies) and fields.times.are_days:
        # A day has room for a return to an item. Only a held-out file must not repeat an earlier one.
        is_leak = parts[order[copies]] != parts[order[originals]]
        return copies[is_leak], originals[is_leak]
    return copies, originals


def sorted_by(rows: NDArray, keys: NDArray) -> NDArray:
    """`rows`, stably sorted by `keys`, which has one for every row of the log."""
    return rows[np.argsort(keys[rows], kind="stable")]


def by_user(rows: NDArray, users: NDArray) -> NDArray:
    """`rows`, stably sorted by user. Sorting packed pairs is several times faster than a stable argsort."""
    pairs = users[rows].astype(np.int64)
    pairs <<= 32
    pairs |= np.arange(len(rows), dtype=np.int32)
    pairs.sort()
    pairs &= 2**32 - 1
    return rows[pairs]


def in_time_order(
    rows: NDArray, users: NDArray, ticks: NDArray, parts: NDArray, list_positions: NDArray | None = None
) -> tuple[NDArray, bool]:
    """`rows` by user and then time, and whether they ran newest first. Ties keep their true order."""
    grouped = by_user(rows, users)
    owners, times = users[grouped], ticks[grouped]
    neighbours = (owners[1:] == owners[:-1]) & (np.diff(parts[grouped]) == 0)
    falls = np.count_nonzero(neighbours & (times[1:] < times[:-1]))
    rises = np.count_nonzero(neighbours & (times[1:] > times[:-1]))
    newest_first = bool(falls > _NEWEST_FIRST_SHARE * (falls + rises))
    if newest_first:
        # The items of one line's list stay as they are written.
        backwards = rows[::-1] if list_positions is None else sorted_by(rows, list_positions - np.arange(len(users)))
        grouped = by_user(sorted_by(backwards, parts), users)
        times = ticks[grouped]

    span = int(times.max()) - int(times.min()) + 1
    if span * (int(owners[-1]) + 1) >= 2**63:
        return grouped[np.lexsort((times, owners))], newest_first
    times -= times.min()
    times += owners * np.int64(span)  # one nearly sorted key, which a merge sort finishes quickly
    return grouped[np.argsort(times, kind="stable")], newest_first


def duplicates(order: NDArray, users: NDArray, ticks: NDArray, fields: list[NDArray]) -> tuple[NDArray, NDArray]:
    """The places in `order` that repeat an earlier user, time and other `fields`, and those of their originals."""
    owners, times = users[order], ticks[order]
    ties_previous = np.concatenate([[False], (owners[1:] == owners[:-1]) & (times[1:] == times[:-1])])
    tied = np.flatnonzero(ties_previous | np.roll(ties_previous, -1))
    group = np.cumsum(~ties_previous[tied])
    for codes in fields:
        pairs = (group << 32) + codes[order[tied]]
        _, first, group = np.unique(pairs, return_index=True, return_inverse=True)
    originals = tied[first[group]]
    return tied[originals != tied], originals[originals != tied]
