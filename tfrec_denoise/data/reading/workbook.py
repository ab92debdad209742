"""Excel workbooks."""

import warnings
import zipfile
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.columns import positions_called, roles_named
from tfrec_denoise.data.reading.files import check_unpacked_size, reporting_damage
from tfrec_denoise.data.reading.header import PREVIEW_ROWS, data_rows, filled, find_start
from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.errors import InputError


def read_workbook(path: Path, config: DataConfig) -> Table:
    import openpyxl  # slow to import, and seldom needed

    with reporting_damage(path, KeyError, ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(path, sum(entry.file_size for entry in archive.infolist()))
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = _choose_sheet(book.worksheets, path, config)
            rows = _text_rows(sheet)
    start = find_start(rows[:PREVIEW_ROWS] or [[]], config)
    columns = dict(enumerate(zip_longest(*rows, fillvalue="")))
    cells = pd.DataFrame(columns, index=range(1, len(rows) + 1), dtype="str")
    chunk = data_rows(cells.iloc[start.first_data_row :], start.names)
    return Table(f"xlsx, sheet {sheet.title!r}", iter([chunk]), start.names is not None, "row", start.notes)


def _text_rows(sheet: Any, limit: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
    rows = islice(sheet.iter_rows(values_only=True), limit)
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _choose_sheet(sheets: list[Any], path: Path, config: DataConfig) -> Any:
    titles = [sheet.title for sheet in sheets]
    if config.sheet is not None:
        fitting = [sheets[position] for position in positions_called(config.sheet, titles)]
    else:
        previews = {sheet: _text_rows(sheet, PREVIEW_ROWS) for sheet in sheets}
        used = [sheet for sheet in sheets if any(map(filled, previews[sheet]))]
        logs = [sheet for sheet in used if any(roles_named(row, config) >= 2 for row in previews[sheet])]
        fitting = logs or used or sheets[:1]
    if len(fitting) != 1:
        raise InputError(f"{path} has the sheets {', '.join(map(repr, titles))}. Choose one with --sheet.")
    return fitting[0]
