"""What every format's reader returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Table:
    """A file's rows, in chunks indexed by their place in it. With no header, the labels are 0, 1, ..."""

    format: str
    chunks: Iterator[pd.DataFrame]
    has_header: bool = True
    place: str = "line"  # what the index counts
    notes: list[str] = field(default_factory=list)  # complete once the chunks have been read
    is_delimited: bool = False
