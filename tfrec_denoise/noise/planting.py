"""Planting noise of known kinds in a log."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import Interactions, ranges
from tfrec_denoise.errors import unknown_name

NOISE_KINDS = ("uniform", "popular", "burst")
_BURST_LENGTHS = (2, 5)


def plant(
    events: Interactions, kind: str, rate: float, rng: Generator, eligible: NDArray | None = None
) -> tuple[Interactions, NDArray]:
    """The log with about `rate` of its `eligible` events given other items, and the mask of those events.

    `uniform` draws any item that occurs, and `popular` draws in proportion to use. `burst` copies a few
    consecutive events from another user, as on a shared account. Items come from eligible events alone.
    """
    if kind not in NOISE_KINDS:
        raise unknown_name("kind of noise", kind, NOISE_KINDS)
    open_events = np.arange(len(events)) if eligible is None else np.flatnonzero(eligible)
    items = events.items[open_events]
    if kind == "burst":
        chosen, source = _bursts(events.users[open_events], rate, rng)
        drawn = items[source]
    else:
        chosen = np.flatnonzero(rng.random(len(items)) < rate)
        drawn = rng.choice(np.unique(items) if kind == "uniform" else items, len(chosen))
    noisy = events.items.copy()
    noisy[open_events[chosen]] = drawn
    return replace(events, items=noisy), noisy != events.items


def _bursts(users: NDArray, rate: float, rng: Generator) -> tuple[NDArray, NDArray]:
    """The events in bursts, and the event that each copies. A burst stops at the end of either history."""
    shortest, longest = _BURST_LENGTHS
    count = int(rate * len(users)) + 1
    starts, sources = rng.integers(len(users), size=(2, count))
    ends = np.searchsorted(users, users[[starts, sources]], side="right")
    lengths = np.minimum(rng.integers(shortest, longest + 1, count), (ends - [starts, sources]).min(0))
    lengths *= users[starts] != users[sources]
    lengths *= np.cumsum(lengths) <= -np.log1p(-rate) * len(users)  # some bursts overlap
    return ranges(starts, lengths), ranges(sources, lengths)
