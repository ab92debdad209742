"""Where a table starts among the first rows of a text file or a sheet, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.names import roles_named

PREVIEW_ROWS = 100
_TOTALS = ("total", "totals", "grand total")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/+\-TZeE]*")


@dataclass(frozen=True)
class Start:
    """`names` is None for a table with no header."""

    titles: int  # rows with text above the table
    first_data_row: int
    names: list[str] | None

    @property
    def notes(self) -> list[str]:
        return [f"Skipped {self.titles} line(s) of text above the table."] if self.titles else []


def filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def find_start(rows: list[list[str]], config: DataConfig) -> Start:
    """The header is the row that names the most columns, else a first row of words above numbers."""
    named = [roles_named(row, config) for row in rows]
    if max(named) >= 2:
        top = named.index(max(named))
    else:
        top = next((number for number, row in enumerate(rows) if filled(row) > 1 and not row[0].startswith("#")), 0)
    titles = sum(filled(row) > 0 for row in rows[:top])
    if named[top] >= 2 or _is_header(rows[top], rows[top + 1 :], named[top] > 0):
        return Start(titles, top + 1, rows[top])
    return Start(titles, top, None)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell.strip()))


def _is_header(row: list[str], below: list[list[str]], names_a_column: bool) -> bool:
    if "".join(row) == "".join(map(str, range(filled(row)))) and filled(row) > 2:
        return True  # how pandas saves unnamed columns
    columns = ([cell for cell in column if cell.strip()] for column in zip_longest(*below, fillvalue=""))
    heads_numbers = any(column and all(map(_is_number, column)) for column in columns)
    return not any(map(_is_number, row)) and (names_a_column or heads_numbers)


def data_rows(chunk: pd.DataFrame, names: list[str] | None) -> pd.DataFrame:
    """Label a chunk of text, and drop its empty rows, a total, and the headers that joining files left in it."""
    if chunk.empty:
        return chunk
    padding = [""] * chunk.shape[1]
    labels = (names + padding)[: len(padding)] if names else None
    first_cells = chunk[0].str.strip()
    unwanted = [_rows_like(chunk, first_cells, cells) for cells in (padding, labels) if cells]
    if _is_total(chunk.iloc[-1].tolist()):
        unwanted.append(chunk.index[-1:])
    if any(map(len, unwanted)):
        chunk = chunk.drop(unwanted[0].append(unwanted[1:]))
    return chunk.set_axis(labels, axis=1) if labels else chunk


def _is_total(row: list[str]) -> bool:
    label, *sums = (cell.strip().casefold() for cell in row)
    return label.rstrip(":") in _TOTALS and all(_is_number(cell) for cell in sums if cell)


def _rows_like(chunk: pd.DataFrame, first_cells: pd.Series, cells: list[str]) -> pd.Index:
    matching = chunk[first_cells == cells[0].strip()]
    for position, cell in enumerate(cells):
        if matching.empty:
            break
        matching = matching[matching[position].str.strip() == cell.strip()]
    return matching.index
