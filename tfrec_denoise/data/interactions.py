"""Every user's history in flat arrays."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

PADDING = 0
UNKNOWN_USER = -1
COLUMNS = ("times", "types", "weights", "noise_labels")  # beside `items`; a log may lack any of them
_TAIL = 0.025  # the share of events, at each end of the log, whose times may be absurd
_MOST_STRETCH = 3  # beyond this, the bulk could fit in one of S²HyRec's three slices
T = TypeVar("T")


def offsets_of(lengths: NDArray) -> NDArray:
    """Where each run starts, given the runs' lengths, followed by their total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: NDArray, lengths: NDArray) -> NDArray:
    """The concatenation of `arange(start, start + length)` over all pairs."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def spaced_sample(starts: NDArray, lengths: NDArray, taken: NDArray, rng: Generator) -> NDArray:
    """`taken` numbers out of each of the `ranges`, evenly spaced from a random start."""
    run = np.repeat(np.arange(len(taken)), taken)
    steps = ranges(np.zeros_like(taken), taken) + rng.random(len(taken))[run]
    return starts[run] + (steps * lengths[run] / taken[run]).astype(np.int64)


def padded(values: NDArray, starts: NDArray, stops: NDArray) -> NDArray:
    """The slices `values[start:stop]` as the rows of a matrix, with zeros after each."""
    index = starts[:, None] + np.arange(max(1, (stops - starts).max(initial=0)))
    return values.take(index, mode="clip") * (index < stops[:, None])


@dataclass(frozen=True, eq=False)
class Interactions:
    """Events as named columns. User `u`'s, oldest first, are the rows `offsets[u]:offsets[u + 1]`.

    Users are numbered from 0. Items are numbered from 1, because 0 is padding.
    """

    offsets: NDArray  # int64 [users + 1]
    items: NDArray  # int32 [events]
    num_items: int
    times: NDArray | None = None  # int64 [events]; None when the log has order but no times
    noise_labels: NDArray | None = None  # int8 [events]: 1 noise, 0 genuine, -1 not known
    types: NDArray | None = None  # int32 [events]: the event type's number from 1, or 0 if it has none
    weights: NDArray | None = None  # float32 [events]: how much each event counts, if not fully
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def num_users(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> NDArray:
        return np.diff(self.offsets)

    @cached_property
    def users(self) -> NDArray:
        """The user of each event."""
        return np.repeat(np.arange(self.num_users, dtype=np.int32), self.lengths)

    @cached_property
    def positions(self) -> NDArray:
        """How many events of the same user come before each event."""
        return (np.arange(len(self)) - self.offsets[self.users]).astype(np.int32)

    @cached_property
    def item_counts(self) -> NDArray:
        """Events per item, indexed by item number."""
        return np.bincount(self.items, minlength=self.num_items + 1)

    @cached_property
    def is_repeat(self) -> NDArray:
        """Whether each event's user had met its item before."""
        pairs = self.users.astype(np.int64) * (self.num_items + 1) + self.items
        repeat = np.ones(len(self), bool)
        repeat[np.unique(pairs, return_index=True)[1]] = False
        return repeat

    @cached_property
    def time_span(self) -> tuple[float, float]:
        """The first and last time or, if a few absurd times stretch that span, those of the bulk of the events."""
        assert self.times is not None
        quantiles = np.quantile(self.times, [0, _TAIL, 1 - _TAIL, 1], method="nearest")
        first, early, late, last = quantiles.astype(np.float64)
        is_stretched = last - first > _MOST_STRETCH * (late - early) > 0
        return (early, late) if is_stretched else (first, last)

    @property
    def columns(self) -> dict[str, NDArray]:
        """Those of the `COLUMNS` that this log has."""
        present = {name: getattr(self, name) for name in COLUMNS}
        return {name: column for name, column in present.items() if column is not None}

    def derived(self, make: Callable[..., T], *arguments: Hashable) -> T:
        """`make(self, *arguments)`, computed once, so that the trials of a search share their graphs."""
        return self.cached((make, arguments), lambda: make(self, *arguments))

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """`derived`, for what depends on more than hashable arguments. The `key` must stand for all of it."""
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def clear_cache(self) -> None:
        self._cache.clear()

    def select(self, keep: NDArray) -> "Interactions":
        """The events where the mask `keep` holds. Users and items keep their numbers."""
        columns: dict[str, Any] = {name: column[keep] for name, column in self.columns.items()}
        return replace(self, offsets=offsets_of(keep)[self.offsets], items=self.items[keep], **columns)
