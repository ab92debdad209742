"""A loaded log: numbered events, the user's own ids, and an account of the reading."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.errors import InputError


@dataclass(frozen=True, eq=False)
class Log:
    """What `load_log` returns. Ids are sorted as text, so row order does not change their numbers."""

    events: Interactions
    user_ids: pd.Index  # user `u` is `user_ids[u]`
    item_ids: pd.Index  # item `i` is `item_ids[i - 1]`
    source: str | None = None  # a data set's name, or an absolute path or glob; None for a DataFrame or a pipe
    config: DataConfig = field(default_factory=DataConfig)
    summary: dict[str, Any] = field(default_factory=dict)  # what `inspect --json` prints
    parts: NDArray | None = None  # int8 [events]: 0, 1 or 2 for a researcher's train, valid and test files

    @property
    def k_core(self) -> dict[str, int]:
        """The options that would thin another log as this one was thinned."""
        return self.config.model_dump(include={"min_user_events", "min_item_events"})

    def numbered_as(self, known: "Log") -> tuple[Interactions, NDArray]:
        """These events with `known`'s item numbers (0 if it has none), and its number for each user (or -1)."""
        items = np.concatenate([[0], known.item_ids.get_indexer(self.item_ids) + 1]).astype(np.int32)
        if not items.any():
            raise InputError("The log shares no item with the one that the model learnt from. Check --item-col.")
        events = replace(self.events, items=items[self.events.items], num_items=known.events.num_items)
        return events, known.user_ids.get_indexer(self.user_ids).astype(np.int32)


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
