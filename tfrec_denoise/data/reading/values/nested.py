"""Cells that hold objects or lists, and the columns that are made of what is in them."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

_DEEPEST = 8  # GA4 and Segment go four levels down
_UNIFORM = {"string", "integer", "floating", "mixed-integer-float", "boolean", "datetime"}


def typed(cells: pd.Series) -> pd.Series:
    """Python values in the type that they share, if any. pandas' `convert_dtypes` rounds long ids beside blanks."""
    if cells.dtype != object or pd.api.types.infer_dtype(cells) not in _UNIFORM:
        return cells
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        array = pa.array(cells, from_pandas=True)
        return pd.Series(array, cells.index, pd.ArrowDtype(array.type), cells.name)
    return cells


def frame_of(records: list[dict], index: pd.Index | list[int]) -> pd.DataFrame:
    """One row for each dict. `json_normalize` would round long ids, and Arrow would refuse a field of two types."""
    frame = pd.DataFrame(records, index=index, dtype=object)
    return pd.DataFrame({label: typed(cells).array for label, cells in frame.items()}, frame.index)


def with_nested_fields(chunk: pd.DataFrame, depth: int = _DEEPEST) -> pd.DataFrame:
    """`chunk` with a further column, such as `user.id`, for each field of the objects that it holds."""
    objects = [(label, cells) for label, cells in chunk.items() if depth and holds_objects(cells)]
    nested = [with_nested_fields(_fields(cells).add_prefix(f"{label}."), depth - 1) for label, cells in objects]
    return pd.concat([chunk, *nested], axis=1) if nested else chunk


def holds_objects(cells: pd.Series) -> bool:
    """Whether a column has dicts, or Arrow's structs or maps."""
    return _holds(cells, (pa.StructType, pa.MapType), (dict,))


def holds_lists(cells: pd.Series) -> bool:
    """Whether a column has true lists, and not lists written as text."""
    arrow_lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    return _holds(cells, arrow_lists, (list, tuple, np.ndarray)) and not holds_objects(cells)


def _holds(cells: pd.Series, arrow_types: tuple[Any, ...], python_types: tuple[type, ...]) -> bool:
    if isinstance(cells.dtype, pd.ArrowDtype):
        return isinstance(cells.dtype.pyarrow_dtype, arrow_types)
    is_mixed = cells.dtype == object and pd.api.types.infer_dtype(cells).startswith("mixed")
    return is_mixed and any(isinstance(cell, python_types) for cell in cells.to_numpy())


def _fields(cells: pd.Series) -> pd.DataFrame:
    arrow_type = getattr(cells.dtype, "pyarrow_dtype", None)
    if isinstance(arrow_type, pa.StructType):
        return cells.struct.explode()
    if isinstance(arrow_type, pa.MapType):
        return frame_of([dict(pairs or ()) for pairs in pa.array(cells).to_pylist()], cells.index)
    return frame_of([cell if isinstance(cell, dict) else {} for cell in cells.to_numpy()], cells.index)
