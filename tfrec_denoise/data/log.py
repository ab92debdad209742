"""A loaded log: numbered events, the user's own ids, and an account of the reading."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.interactions import Interactions


@dataclass(frozen=True, eq=False)
class Log:
    """What `load_log` returns. Ids are sorted as text, so row order does not change their numbers."""

    events: Interactions
    user_ids: pd.Index  # user `u` is `user_ids[u]`
    item_ids: pd.Index  # item `i` is `item_ids[i - 1]`
    source: str | None = None  # a data set's name, or an absolute path or glob; None for a DataFrame
    config: DataConfig = field(default_factory=DataConfig)
    summary: dict[str, Any] = field(default_factory=dict)  # what `inspect --json` prints
    parts: NDArray | None = None  # int8 [events]: 0, 1 or 2 for a researcher's train, valid and test files


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows behind a `Log`, in file order, for writing results beside the user's own columns."""

    table: pd.DataFrame  # every data row, unchanged; a sequence file gives one row an event
    has_header: bool
    user_ids: pd.Index  # the cleaned id of each row, or "" where it has none
    item_ids: pd.Index
    time_column: Hashable | None  # a label of `table`
    files: list[Path]
    event: NDArray  # int64 [rows]: the event of `Log.events` that stands for each row, or -1 for none
