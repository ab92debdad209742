"""Writing a workbook in which text stays text."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.cells import as_text

# Excel's limits.
MAX_ROWS = 1_048_576
_MAX_CELL_LENGTH = 32_767
_EXACT_BELOW = 10**15
_FORBIDDEN_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_FIX = "Write .csv or .parquet instead."


def check_fits_a_sheet(rows: int) -> None:
    """Raise `InputError` if a sheet cannot hold a table.

    Args:
        rows: the number of rows below the header.
    """
    if rows >= MAX_ROWS:
        raise InputError(f"A sheet holds {MAX_ROWS:,} rows with its header, too few for {rows:,}. {_FIX}")


def write_workbook(path: Path, frames: Iterable[pd.DataFrame], header: bool) -> None:
    """Write frames with the same columns as one sheet.

    Args:
        path: the file to write.
        frames: the rows, in at least one frame.
        header: whether the columns' names come first.
    """
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    # Writing is slow, so all that can be refused is looked at first.
    table = pd.concat(_within_a_sheet(frames), ignore_index=True)
    names = [_values(table.columns.map(str).to_series())] if header else []
    columns = [_values(cells) for _, cells in table.items()]

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell_of(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"  # or `=1+1` would be a formula, and `#N/A` an error
        cell.number_format = "@"  # and it stays text when someone edits it
        return cell

    for row in itertools.chain(names, zip(*columns, strict=True)):
        sheet.append([cell_of(value) for value in row])
    workbook.save(path)


def _within_a_sheet(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    rows = 0
    for frame in frames:
        rows += len(frame)
        check_fits_a_sheet(rows)
        yield frame


def _values(cells: pd.Series) -> list[Any]:
    """A column as a sheet's own types where they hold it exactly, and else as text."""
    if not _has_a_sheets_type(cells):
        cells = as_text(cells)
        if (cells.str.len() > _MAX_CELL_LENGTH).any() or cells.str.contains(_FORBIDDEN_IN_XML).any():
            raise InputError(
                f"The column {cells.name!r} has a control character or over {_MAX_CELL_LENGTH:,} characters "
                f"in one cell, which a sheet cannot hold. {_FIX}"
            )
    return [None if missing else value for value, missing in zip(cells.tolist(), cells.isna(), strict=True)]


def _has_a_sheets_type(cells: pd.Series) -> bool:
    present = cells.dropna()
    if cells.dtype.kind in "iuf":
        limit = math.inf if cells.dtype.kind == "f" else _EXACT_BELOW
        return bool((present.astype(float).abs() < limit).all())
    if cells.dtype.kind == "M":  # a sheet has no time zones, and nothing finer than milliseconds
        times = pd.DatetimeIndex(present)
        return times.tz is None and times.equals(times.floor("ms"))
    return cells.dtype.kind == "b"
