"""A caller's ids and titles, in each form that they may come in."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import pandas as pd

from tfrec_denoise.data import as_ids, read_titles
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.formulas import unmarked

Ids: TypeAlias = Iterable[Any] | Path
Titles: TypeAlias = Mapping[Any, str] | pd.Series | pd.DataFrame | str | Path

_LIST_ENDINGS = (".txt", ".csv", ".tsv", ".parquet", ".xlsx")  # other text is more likely one id than a path
_ID_COLUMNS = {"item": "(item|product|movie|article|sku|asin)(id)?", "user": "(user|customer|visitor|account)(id)?"}
_TITLE_COLUMNS = ("title", "name", "item_title", "item_name", "product_title", "product_name", "description")


def id_list(ids: Ids, role: str = "item") -> list[str]:
    """Turn a caller's ids into text.

    Args:
        ids: a flat collection of ids, a DataFrame with a column of them, or the path of a file of them.
        role: "item" or "user", which says what that column may be called.

    Returns:
        The ids, in order.
    """
    if isinstance(ids, Path) or (isinstance(ids, str) and ids.lower().endswith(_LIST_ENDINGS)):
        return _read_ids(Path(ids).expanduser(), role)
    if isinstance(ids, pd.DataFrame):
        return as_ids(_id_column(ids, role, "The DataFrame").dropna())
    if not pd.api.types.is_list_like(ids):
        raise InputError(f"Give a list of ids, or the path of a file of them, not the single value {ids!r:.60}.")
    ids = list(ids)
    if nested := [value for value in ids if pd.api.types.is_list_like(value)]:
        raise InputError(
            f"Give one flat list of ids, not a list that holds {nested[0]!r:.60}. "
            "For several histories, make one call each."
        )
    return as_ids(ids)


def one_id(value: Any) -> str:
    """Turn a caller's id into text.

    Args:
        value: a user's or an item's id.

    Returns:
        Its text.
    """
    if pd.api.types.is_list_like(value):
        raise InputError(f"Give one id, not {value!r:.60}. `recommend_users` takes several users.")
    return as_ids([value])[0]


def ids_in_text(text: str) -> list[str]:
    """Split ids as they are typed.

    Args:
        text: ids between commas or on lines. One that holds a comma goes in double quotes.

    Returns:
        The ids, in order.
    """
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    return [cell for line in lines for cell in line if cell]


def titles_by_id(titles: Titles) -> dict[str, str]:
    """Turn a caller's titles into one form.

    Args:
        titles: a mapping or Series by item id, a DataFrame of ids and titles, or the path of such a table.

    Returns:
        Each item id's title.
    """
    if isinstance(titles, str | Path):
        return read_titles(titles)
    if isinstance(titles, pd.DataFrame):
        titles = _title_column(titles)
    if not isinstance(titles, Mapping | pd.Series):
        raise InputError(f"titles takes a path, a DataFrame or a mapping from item ids, not {titles!r:.60}.")
    pairs = zip(as_ids(titles.keys()), (title for _, title in titles.items()), strict=True)
    return {item: str(title) for item, title in pairs if not pd.isna(title)}


def _title_column(table: pd.DataFrame) -> pd.Series:
    """The titles, indexed by item id."""
    if table.index.name is not None and table.index.name not in table.columns:
        table = table.reset_index()
    labels = {str(label).strip().lower(): label for label in table.columns}
    title = next((labels[name] for name in _TITLE_COLUMNS if name in labels), None)
    others = table.drop(columns=[] if title is None else [title])
    if title is None or others.columns.empty:
        raise InputError(f"titles needs one column named item_id and one named title, and has {list(table.columns)}.")
    return table[title].set_axis(_id_column(others, "item", "titles"))


def _is_usual_name(label: Any, role: str) -> bool:
    letters = re.sub(r"[\W_]", "", str(label).lower())
    return re.fullmatch(_ID_COLUMNS[role], letters) is not None


def _names_ids(label: Any, role: str) -> bool:
    return _is_usual_name(label, role) or str(label).strip().lower() == "id"


def _id_column(table: pd.DataFrame, role: str, origin: object) -> pd.Series:
    usual = [label for label in table.columns if _is_usual_name(label, role)]
    labels = usual or [label for label in table.columns if _names_ids(label, role)] or list(table.columns)
    if len(labels) != 1:
        raise InputError(f"{origin} needs one column named {role}_id, and has {list(table.columns)}.")
    return table[labels[0]]


def _read_ids(path: Path, role: str) -> list[str]:
    """From a table with a column of ids, or from text with nothing but ids."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return id_list(pd.read_parquet(path, dtype_backend="pyarrow"), role)
        if suffix == ".xlsx":
            rows = pd.read_excel(path, header=None, dtype=object, keep_default_na=False).to_numpy().tolist()
            return _ids_in_rows([as_ids(row) for row in rows], role, path)
        content = path.read_bytes()
        lines = content.decode(json.detect_encoding(content)).splitlines()
        separator = next((sign for sign in "\t;" if sign in "".join(lines[:1])), ",")
        ids = _ids_in_rows(list(csv.reader(lines, delimiter=separator, skipinitialspace=True)), role, path)
    except InputError:
        raise
    except (OSError, ValueError, csv.Error, BadZipFile) as error:
        raise InputError(f"Cannot read the ids in {path} ({error}). Give a UTF-8 file with one id a line.") from None
    return unmarked(pd.Series(ids, dtype="str")).tolist()


def _ids_in_rows(rows: list[list[str]], role: str, path: Path) -> list[str]:
    rows = [row for row in rows if any(cell.strip() for cell in row)]
    if rows and any(_names_ids(cell, role) for cell in rows[0]):
        cells = _id_column(pd.DataFrame(rows[1:], columns=rows[0]), role, path).dropna().tolist()
    elif len(rows) > 1 and any(cell for row in rows for cell in row[1:]):
        raise InputError(f"{path} has several columns. Name that of the ids {role}_id, or put one id on each line.")
    else:
        cells = [cell for row in rows for cell in row]
    return [cell for cell in as_ids(cells) if cell]
