"""Events that came after a run's, joined to its stored histories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.interactions import Interactions, offsets_of
from tfrec_denoise.data.log import Log
from tfrec_denoise.errors import InputError
from tfrec_denoise.evaluation.held_out import EvaluationSet
from tfrec_denoise.evaluation.protocol import Protocol

_VISIT_SECONDS = 30 * 60  # the usual pause that ends a visit


@dataclass(frozen=True, eq=False)
class LaterEvents:
    """A run's log with later events added. Its users and items keep their numbers, and new ones follow them.

    Attributes:
        log: the joined log.
        known: the run's own.
        is_later: for each event of `log`, whether the run has never met it.
        starts_moment: for each, whether it is the first of its user's events at its time.
        not_later: the number of the file's events that were left out, since they are no later than the run's last.
    """

    log: Log
    known: Log
    is_later: NDArray
    starts_moment: NDArray
    not_later: int

    @classmethod
    def join(cls, known: Log, other: Log) -> "LaterEvents":
        """The `known` log, followed by those of the `other` log's events that come after its end."""
        if known.ticks_per_second is None or other.ticks_per_second is None:
            raise InputError("--later needs dates or Unix times, in the run's log and in this one. Try --dataset.")
        other.numbered_as(known)  # refuses a log of other items
        joined = known.extended(other.user_ids, other.item_ids)
        joined = replace(joined, event_types=known.event_types.extended(other.event_types.ids))
        added, users = other.numbered_as(joined)
        assert added.times is not None and known.events.times is not None
        is_new_moment = np.diff(added.times, prepend=0) != 0  # in its own unit, which may be finer
        added = replace(added, times=_in_unit(added.times, other.ticks_per_second, known.ticks_per_second))
        is_after = added.times > known.events.times.max()
        if not is_after.any():
            raise InputError(
                f"None of the log's events is later than the run's last, at {known.summary['time']['last']}."
            )

        later = added.select(is_after)
        events, order = _appended(joined.events, later, users)
        is_later = order >= len(joined.events)
        starts_moment = np.ones(len(events), bool)
        starts_moment[is_later] = (is_new_moment[is_after] | (later.positions == 0))[
            order[is_later] - len(joined.events)
        ]
        return cls(replace(joined, events=events, parts=None), known, is_later, starts_moment, int((~is_after).sum()))

    def held_out(self, protocol: Protocol) -> EvaluationSet:
        """The later events whose user has a strictly earlier one, each with those alone as its history."""
        events = self.log.events
        stops = np.maximum.accumulate(np.where(self.starts_moment, np.arange(len(events)), 0))
        targets = np.flatnonzero(self.is_later & (events.positions[stops] > 0))
        if not len(targets):
            raise InputError("No later event follows an earlier one of its user, so there is nothing to predict.")
        every_target = EvaluationSet(events, targets, len(targets), protocol, history_stops=stops)
        return every_target.sample(protocol.max_evaluated)

    def as_the_run_sees(self, held_out: EvaluationSet) -> EvaluationSet:
        """The same targets, with the users and items that the run does not know as unknown ones."""
        events, users = self.log.numbered_as(self.known)
        return replace(held_out, events=events, model_users=users)

    @property
    def earlier_events(self) -> Interactions:
        """The run's own events, with room for the new users and items."""
        return self.log.events.select(~self.is_later)

    def groups(self, held_out: EvaluationSet) -> dict[str, NDArray]:
        """Masks of the targets, by name, for which a figure is worth giving apart."""
        events = self.log.events
        targets = held_out.targets
        stops = held_out.stops
        assert events.times is not None and events.types is not None and self.log.ticks_per_second
        pairs = events.users.astype(np.int64) * (events.num_items + 1) + events.items
        first_meetings = pd.Series(np.arange(len(events))).groupby(pairs).transform("min").to_numpy()
        is_repeat = first_meetings[targets] < stops
        is_same_visit = events.times[targets] - events.times[stops - 1] <= _VISIT_SECONDS * self.log.ticks_per_second
        groups = {
            "new to the user": ~is_repeat,
            "repeated item": is_repeat,
            "same visit": is_same_visit,
            "later visit": ~is_same_visit,
            "item unknown to the run": events.items[targets] > len(self.known.catalog),
        }
        for number, name in enumerate(self.log.event_types.ids, self.log.event_types.first):
            groups[f"type {name}"] = events.types[targets] == number
        return {name: mask for name, mask in groups.items() if mask.any()}


def _appended(first: Interactions, second: Interactions, users: NDArray) -> tuple[Interactions, NDArray]:
    """Each user's `first` events and then their `second` ones, and each event's place among the two in a row.

    `users` gives the number in `first` of each user of `second`.
    """
    assert first.times is not None and second.times is not None
    owners = np.concatenate([first.users, users[second.users]])
    order = np.argsort(owners, kind="stable")
    events = Interactions(
        offsets=offsets_of(np.bincount(owners, minlength=first.num_users)),
        items=np.concatenate([first.items, second.items])[order],
        num_items=first.num_items,
        times=np.concatenate([first.times, second.times])[order],
        types=np.concatenate([_types_of(first), _types_of(second)])[order],
    )
    return events, order


def _in_unit(ticks: NDArray, ticks_per_second: int, wanted_per_second: int) -> NDArray:
    if wanted_per_second >= ticks_per_second:
        return ticks * (wanted_per_second // ticks_per_second)
    return ticks // (ticks_per_second // wanted_per_second)


def _types_of(events: Interactions) -> NDArray:
    return np.zeros(len(events), np.int32) if events.types is None else events.types
