"""Excel workbooks."""

import warnings
import zipfile
from contextlib import closing
from itertools import islice
from typing import Any

import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.formats.files import File
from tfrec_denoise.data.reading.formats.header import PREVIEW_ROWS, data_rows, filled, find_start
from tfrec_denoise.data.reading.formats.table import Table
from tfrec_denoise.data.reading.formats.text import check_unpacked_size, reporting_damage
from tfrec_denoise.data.reading.names import positions_called, roles_named
from tfrec_denoise.data.reading.values.nested import typed
from tfrec_denoise.errors import InputError


def read_workbook(file: File, config: DataConfig) -> Table:
    """The sheet that holds the log. `pandas.read_excel` would pass a rounded id off as a whole number."""
    import openpyxl  # slow to import, and seldom needed

    faults = (LookupError, ValueError, TypeError, SyntaxError)
    with reporting_damage(file, *faults), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(file.path) as archive:
            check_unpacked_size(file, sum(entry.file_size for entry in archive.infolist()))
        with closing(openpyxl.load_workbook(file.path, read_only=True, data_only=True)) as book:
            sheet = _choose_sheet(book.worksheets, file, config)
            cells = _cells(sheet)

    text = _as_text(cells)
    start = find_start(text.head(PREVIEW_ROWS).to_numpy().tolist() or [[]], config)
    rows = data_rows(text.iloc[start.first_data_row :], start.names)
    for position, values in cells.loc[rows.index].items():
        if (column := typed(values)).dtype != object:  # a column of several types stays text
            rows.isetitem(position, column)
    return Table(f"xlsx, sheet {sheet.title!r}", iter([rows]), start.names is not None, "row", start.notes)


def _cells(sheet: Any, limit: int | None = None) -> pd.DataFrame:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    rows = list(islice(sheet.iter_rows(values_only=True), limit))
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1), dtype=object)


def _as_text(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.astype("str").fillna("")


def _choose_sheet(sheets: list[Any], file: File, config: DataConfig) -> Any:
    titles = [sheet.title for sheet in sheets]
    if config.sheet is not None:
        fitting = [sheets[position] for position in positions_called(config.sheet, titles)]
    else:
        previews = {sheet: _as_text(_cells(sheet, PREVIEW_ROWS)).to_numpy().tolist() for sheet in sheets}
        used = [sheet for sheet in sheets if any(map(filled, previews[sheet]))]
        logs = [sheet for sheet in used if any(roles_named(row, config) >= 2 for row in previews[sheet])]
        fitting = logs or used or sheets[:1]
    if len(fitting) != 1:
        raise InputError(f"{file} has the sheets {', '.join(map(repr, titles))}. Choose one with --sheet.")
    return fitting[0]
