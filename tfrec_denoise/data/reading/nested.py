"""Objects within a row, whose fields become columns with dotted names."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tfrec_denoise.data.reading.table import frame_of

_DEEPEST = 8  # GA4 and Segment go four levels down


def with_nested_fields(chunk: pd.DataFrame, depth: int = _DEEPEST) -> pd.DataFrame:
    """`chunk` with a further column, such as `user.id`, for each field of the objects that it holds."""
    nested = []
    for label, cells in chunk.items():
        if depth and holds_objects(cells):
            fields = _fields(cells).add_prefix(f"{label}.")
            nested.append(with_nested_fields(fields, depth - 1))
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
