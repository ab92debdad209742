"""Dividing a log into training, validation and test events."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.log import Log
from tfrec_denoise.errors import InputError

TRAIN, VALID, TEST = 0, 1, 2
STAGES = {TRAIN: "train", VALID: "train+valid", TEST: "all"}  # weights are named after the events that trained them
Method = Literal["leave-one-out", "time"]


@dataclass(frozen=True, eq=False)
class Split:
    """Each user's training events come first, then their validation events, then their test events."""

    events: Interactions
    parts: NDArray  # int8 [events]: TRAIN, VALID or TEST
    _prefixes: dict[int, Interactions] = field(default_factory=dict, init=False, repr=False)

    def up_to(self, part: int) -> Interactions:
        """The events of this part and those before it."""
        if part not in self._prefixes:
            self._prefixes[part] = self.events.select(self.parts <= part)
        return self._prefixes[part]

    def clear_cache(self) -> None:
        """Free the counts and graphs that have been derived from its parts."""
        while self._prefixes:
            self._prefixes.popitem()[1].clear_cache()

    def targets(self, part: int) -> NDArray:
        """The events of a part that can be predicted, since their user has an earlier one."""
        return np.flatnonzero((self.parts == part) & (self.events.positions > 0))

    @cached_property
    def repeat_share(self) -> float:
        """The share of validation targets that their user had met before."""
        return float(self.events.is_repeat[self.targets(VALID)].mean())

    @cached_property
    def digest(self) -> str:
        """A hash that two runs share only if they have the same events in the same parts."""
        digest = hashlib.sha256()
        for array in (
            self.events.offsets,
            self.events.items,
            self.events.times,
            self.events.noise_labels,
            self.parts,
        ):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def checked(self) -> "Split":
        """Itself, unless a part has nothing to predict."""
        for part, name in enumerate(("training", "validation", "test")):
            if not len(self.targets(part)):
                raise InputError(
                    f"The split leaves no {name} event that follows another event of its user. "
                    "Leave-one-out needs a user with four events; a time split needs users who return."
                )
        return self


def leave_one_out(events: Interactions) -> Split:
    """A user's last event is for testing, and the one before for validation. Users with two only train."""
    parts = np.full(len(events), TRAIN, np.int8)
    ends = events.offsets[1:][events.lengths >= 3]
    parts[ends - 2], parts[ends - 1] = VALID, TEST
    return Split(events, parts)


def by_time(events: Interactions, held_out_share: float) -> Split:
    """The latest share of all events is for testing, and the same share before it for validation."""
    if events.times is None:
        raise InputError("A time split needs a time column. Name one with --time-col, or use leave-one-out.")
    cutoffs = np.quantile(events.times, [1 - 2 * held_out_share, 1 - held_out_share], method="higher")
    return Split(events, np.searchsorted(cutoffs, events.times, side="right").astype(np.int8))


def _own(events: Interactions, parts: NDArray) -> Split:
    """Without a validation file, each user's last training event validates, if two come before it."""
    if not (parts == TEST).any():
        raise InputError("A split of your own needs test events. Add --test-file.")
    if not (parts == VALID).any():
        trained = events.select(parts == TRAIN).lengths
        parts = parts.copy()
        parts[(events.offsets[:-1] + trained - 1)[trained >= 3]] = VALID
    return Split(events, parts)


def split_log(log: Log, method: Method, held_out_share: float) -> Split:
    """The researcher's own split if the log came with one, else the one that `method` names."""
    if log.parts is not None:
        return _own(log.events, log.parts)
    return by_time(log.events, held_out_share) if method == "time" else leave_one_out(log.events)
