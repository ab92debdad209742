"""A loaded log: numbered events, the user's own ids, and an account of the reading."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import PAPER_OPTIONS, DataConfig
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.vocabulary import Catalog, EventTypes, Vocabulary
from tfrec_denoise.errors import InputError


@dataclass(frozen=True, eq=False)
class Log:
    """What `load_log` returns. It numbers ids in their order as text, so row order does not change their numbers.

    Attributes:
        events: every user's events, as named columns.
        users: the user ids.
        catalog: the item ids. It may hold items with no event.
        event_types: the names behind `events.types`.
        source: a data set's name, or an absolute path or glob; None for a DataFrame or a pipe.
        config: the options that it was read with.
        summary: what `inspect --json` prints.
        parts: int8 [events]: 0, 1 or 2 for a researcher's train, valid and test files.
    """

    events: Interactions
    users: Vocabulary
    catalog: Catalog
    event_types: EventTypes = field(default_factory=lambda: EventTypes([]))
    source: str | None = None
    config: DataConfig = field(default_factory=DataConfig)
    summary: dict[str, Any] = field(default_factory=dict)
    parts: NDArray | None = None

    def __repr__(self) -> str:
        return f"<Log: {len(self.users):,} users, {len(self.catalog):,} items, {len(self.events):,} events>"

    @property
    def user_ids(self) -> pd.Index:
        """User `u` is `user_ids[u]`."""
        return self.users.ids

    @property
    def item_ids(self) -> pd.Index:
        """Item `i` is `item_ids[i - 1]`."""
        return self.catalog.ids

    @property
    def ticks_per_second(self) -> int | None:
        """What `events.times` counts in, or None if the log has no times, or only plain numbers."""
        unit = (self.summary.get("time") or {}).get("unit")
        return None if unit is None else int(np.timedelta64(1, "s") / np.timedelta64(1, unit))

    @property
    def preparation(self) -> dict[str, Any]:
        """The options that would clean and thin another log as this one was. They name none of its columns."""
        options = self.config.model_dump(include=set(PAPER_OPTIONS), exclude_none=True)
        return {name: value for name, value in options.items() if not name.endswith("_col") or value == "none"}

    def extended(self, users: Iterable[str] = (), items: Iterable[str] = ()) -> "Log":
        """A copy that also knows these ids, with no events for the new ones. No id changes its number."""
        grown_users = self.users.extended(users)
        catalog = self.catalog.extended(items)
        offsets = np.pad(self.events.offsets, (0, len(grown_users) - len(self.users)), "edge")
        events = replace(self.events, offsets=offsets, num_items=len(catalog))
        return replace(self, events=events, users=grown_users, catalog=catalog)

    def numbered_as(self, known: "Log") -> tuple[Interactions, NDArray]:
        """These events with `known`'s numbers for items and types (0 if it has none), and its number for each user."""
        items = _renumbered(self.events.items, self.catalog, known.catalog)
        if not items.any():
            raise InputError("The log shares no item with the one that the model learnt from. Check --item-col.")
        types = self.events.types
        if types is not None:
            types = _renumbered(types, self.event_types, known.event_types)
        events = replace(self.events, items=items, types=types, num_items=len(known.catalog))
        return events, known.users.numbers_of(self.user_ids)


def _renumbered(numbers: NDArray, own: Vocabulary, other: Vocabulary) -> NDArray:
    """Numbers from 1 in one vocabulary, as those of another. 0 stays 0."""
    return np.pad(other.numbers_of(own.ids), (1, 0))[numbers]


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows behind a `Log`, in file order, for writing results beside the user's own columns."""

    table: pd.DataFrame  # every data row, unchanged; a line with a list of items gives one row for each
    has_header: bool
    user_ids: pd.Index  # the cleaned id of each row, or "" where it has none
    item_ids: pd.Index
    time_column: Hashable | None  # a label of `table`
    files: list[Path]
    event: NDArray  # int64 [rows]: the event of `Log.events` that stands for each row, or -1 for none
