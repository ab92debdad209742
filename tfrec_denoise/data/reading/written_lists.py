"""Lists written as text in a cell: `[1, 2]`, `['a' 'b']`, `1 2` or `1|2`."""

import json
import re
from typing import Any

import pandas as pd

from tfrec_denoise.data.config import DataConfig, is_off
from tfrec_denoise.data.reading.column import as_text, examples
from tfrec_denoise.data.reading.names import singular

BRACKETS = "[]"
_BRACKETED = r"(?s)\[.*\]|\{[^:]*\}"  # the second is PostgreSQL's
_SEPARATORS = ("|", ";", ",", " ")
_NUMPY_SCALAR = re.compile(r"np\.\w+\((.*?)\)")
_QUOTED = r"""\s*(?:"([^"]*)"|'([^']*)'|"""
_BETWEEN_COMMAS = re.compile(_QUOTED + r"([^,\s][^,]*))")
_BETWEEN_SPACES = re.compile(_QUOTED + r"(\S+))")
_COMMON = 0.3  # of the cells: more than the titles that happen to hold a comma


def list_separator(cells: pd.Series, config: DataConfig) -> str | None:
    """What parts the values within a column's cells, `BRACKETS`, or None if each cell is one value."""
    if is_off(config.list_separator) or not pd.api.types.is_string_dtype(cells.dtype):
        return None
    text = examples(cells)
    is_plural = singular(str(cells.name)) != str(cells.name)
    if len(text) and text.str.fullmatch(_BRACKETED).all():
        has_several = text.str.contains(r"""[,]|[\d'"]\s+[\d'"]""").any()
        return BRACKETS if is_plural or has_several else None
    if config.list_separator is not None:
        return config.list_separator
    for separator in _SEPARATORS:
        if text.str.contains(separator, regex=False).mean() > _COMMON:
            return separator if _are_lists(text, separator, is_plural) else None
    return None


def _are_lists(text: pd.Series, separator: str, is_plural: bool) -> bool:
    """Titles have spaces too, and some ids are made of a fixed number of parts."""
    lists = [split_cell(cell, separator) for cell in text]
    are_ids = all(re.search(r"\d", value) for values in lists for value in values)
    if is_plural:
        return separator != " " or are_ids or re.search(r"(?i)list|seq|ids", str(text.name)) is not None
    are_grouped_digits = text.str.fullmatch(r"\d{1,3}([, ]\d{3})*([.,]0+)?").all()
    return are_ids and not are_grouped_digits and len(set(map(len, lists))) > 2


def split_cell(cell: Any, separator: str | None) -> list:
    """The values of a cell: a true list, one written with `separator`, a lone value, or nothing."""
    if pd.api.types.is_list_like(cell):
        return list(cell)
    if pd.isna(cell):
        return []
    text = as_text(cell).strip()
    if separator != BRACKETS:
        values = text.split(separator) if separator else [text]
        return [value.strip() for value in values if value.strip()]
    if not re.fullmatch(_BRACKETED, text):
        return [text] if text else []
    try:
        return list(json.loads(text, parse_int=str, parse_float=str))
    except (ValueError, RecursionError):  # as Python, NumPy or PostgreSQL prints it
        inner = _NUMPY_SCALAR.sub(r"\1", text[1:-1])
        values = (_BETWEEN_COMMAS if "," in inner else _BETWEEN_SPACES).findall(inner)
        return ["".join(groups).strip() for groups in values]
