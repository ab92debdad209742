"""The text of cells whose type a file format lacks."""

import json
from typing import Any

import numpy as np
import pandas as pd


def holds_text(cells: pd.Series) -> bool:
    """Whether a column holds anything but numbers, truth values and times.

    Args:
        cells: the column.

    Returns:
        True if a text file must write it by `as_text`.
    """
    return not (pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells))


def as_text(cells: pd.Series) -> pd.Series:
    """Turn a column into text, with lists and objects as JSON.

    Args:
        cells: the column.

    Returns:
        Its text. Missing cells stay missing.
    """
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype("str")
    text = pd.Series([_text_of(value) for value in cells.tolist()], cells.index, dtype="str")
    return text.mask(cells.isna().to_numpy())


def _text_of(value: Any) -> str:
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_for_json)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else _text_of(value)
