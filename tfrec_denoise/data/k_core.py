"""The k-core: dropping rare users and rare items, over and over, until none is left."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from tfrec_denoise.errors import InputError


def k_core(users: NDArray, items: NDArray, per_user: int, per_item: int) -> NDArray:
    """Which events remain. If none does, the error names the strictest limits that leave some."""
    if max(per_user, per_item) <= 1:
        return np.ones(len(users), bool)
    keep = _core(users, items, per_user, per_item)
    if keep.any():
        return keep

    def leaves_nothing(cap: int) -> bool:
        return not _core(users, items, min(per_user, cap), min(per_item, cap)).any()

    caps = range(1, min(max(per_user, per_item), len(users)) + 1)
    cap = bisect_left(caps, True, key=leaves_nothing)  # the index of the first to fail is the last to work
    raise InputError(
        f"--min-user-events {per_user} and --min-item-events {per_item} leave none of the {len(users):,} "
        f"events. Use --min-user-events {min(per_user, cap)} --min-item-events {min(per_item, cap)}."
    )


def _core(users: NDArray, items: NDArray, per_user: int, per_item: int) -> NDArray:
    keep = np.ones(len(users), bool)
    user_counts, item_counts = np.bincount(users), np.bincount(items)
    while True:
        is_rare = (user_counts < per_user)[users] | (item_counts < per_item)[items]
        rare = np.flatnonzero(keep & is_rare)
        if not len(rare):
            return keep
        keep[rare] = False
        np.subtract.at(user_counts, users[rare], 1)
        np.subtract.at(item_counts, items[rare], 1)
