"""What every format's reader returns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

_UNIFORM = {"string", "integer", "floating", "mixed-integer-float", "boolean", "datetime"}


@dataclass(frozen=True)
class Table:
    """A file's rows, in chunks indexed by their place in it. With no header, the labels are 0, 1, ..."""

    format: str
    chunks: Iterator[pd.DataFrame]
    has_header: bool = True
    place: str = "line"  # what the index counts
    notes: list[str] = field(default_factory=list)  # complete once the chunks have been read
    is_delimited: bool = False


def typed(cells: pd.Series) -> pd.Series:
    """Python values in the type that they share, if any. Arrow's types keep long ids whole beside missing ones."""
    if cells.dtype != object or pd.api.types.infer_dtype(cells) not in _UNIFORM:
        return cells
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        array = pa.array(cells, from_pandas=True)
        return pd.Series(array, cells.index, pd.ArrowDtype(array.type), cells.name)
    return cells


def frame_of(records: list[dict], index: pd.Index | list[int]) -> pd.DataFrame:
    """One row for each dict, and one column for each key that any has."""
    frame = pd.DataFrame(records, index=index, dtype=object)
    return pd.DataFrame({label: typed(cells).array for label, cells in frame.items()}, frame.index)
