"""CSV and its kin: any separator, with or without a header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.columns import roles_named
from tfrec_denoise.data.reading.header import PREVIEW_ROWS, Start, data_rows, filled, find_start, usual_width
from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.errors import InputError

MAX_COLUMNS = 5_000
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_STAND_IN = "\x1f"  # the parsers take a separator of one byte only
_END = "\0"  # put after each block: only an open quote can keep it from being a row of its own


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 else _STAND_IN


def split_lines(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of a few lines, to judge a file's shape by."""
    delimiter = _delimiter(separator)
    cut = (line[: csv.field_size_limit()].replace(separator, delimiter) for line in lines)
    return [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in cut]


def find_separator(lines: list[str], config: DataConfig) -> str:
    """The one that reveals a header, else the one that cuts the most lines alike."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = split_lines(lines, separator)
        width, alike = usual_width(rows)
        if width < 2:
            return False, False, 0
        return separator != " ", max(roles_named(row, config) for row in rows) >= 2, alike

    return config.separator or max(_SEPARATORS, key=merit)


def read_delimited(
    path: Path, blocks: Iterable[tuple[int, bytes]], rows: list[list[str]], separator: str, config: DataConfig
) -> Table:
    """`rows` are the cells of the file's first lines."""
    start = find_start(rows, config)
    width = _width(rows, start)
    if width < 2:
        raise InputError(
            f"{path} has one column, such as {''.join(rows[-1])[:60]!r}, and a log needs a user and an item. "
            "If its columns are there, say what parts them with --separator."
        )
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Put one event a row.")

    def chunks() -> Iterator[pd.DataFrame]:
        for line, block in blocks:
            if line == 1:
                line += start.first_data_row
                block = b"".join(block.split(b"\n", start.first_data_row)[start.first_data_row :])
            yield data_rows(_parse(block, separator, width, path, line), start.names)

    return Table(f"text separated by {separator!r}", chunks(), start.names is not None, notes=start.notes)


def _width(rows: list[list[str]], start: Start) -> int:
    """The header's, unless it and the rows differ only by a separator at the end."""
    body = rows[start.first_data_row :]
    width = usual_width(body)[0]
    if start.names is None:
        return width
    shared = min(width, len(start.names))
    return len(start.names) if any(filled(row[shared:]) for row in [start.names, *body]) else width


def _parse(block: bytes, separator: str, width: int, path: Path, first_line: int) -> pd.DataFrame:
    def fault(line: int, cause: str) -> InputError:
        return InputError(f"{path}, line {line}: {cause}")

    delimiter = _delimiter(separator)
    if delimiter != separator:
        block = block.replace(separator.encode(), delimiter.encode())
    if separator == " ":
        block = re.sub(rb"(?m)^ +|(?<= ) +", b"", block)
    is_finished = block.endswith(b"\n")
    cells, uneven = _cells(block + (b"" if is_finished else b"\n") + _END.encode(), delimiter, width)

    lines = pd.RangeIndex(first_line, first_line + len(cells) + len(uneven) - 1)
    if not uneven or uneven.pop().text != _END:
        raise fault(lines.stop, "a quote opens and never closes. Close or remove it.")
    has_long_values = b'"' in block and len(lines) < block.count(b"\n") + (not is_finished)
    if has_long_values and (stray := _stray_quote(block, delimiter)):
        raise fault(first_line + stray - 1, "a stray quote swallows the lines after it. Remove it.")
    for row in uneven:
        if row.text.replace(delimiter, "").strip(" \t\x1a") and not row.text.startswith("# "):
            raise fault(
                lines[row.number - 1],
                f"{row.text.replace(delimiter, separator)[:80]!r} has {row.actual_columns} field(s), and the "
                f"table has {width}. Complete or remove a line that is cut short or is no event, and put "
                f"quotes round a value that holds {separator!r}.",
            )
    if not is_finished and _ends_short(cells[width - 1]):
        raise fault(lines[-1], "the file seems cut short. Copy it again, or end it with a line break.")
    return cells.set_axis(lines.delete([row.number - 1 for row in uneven]) if uneven else lines)


def _cells(block: bytes, delimiter: str, width: int) -> tuple[pd.DataFrame, list[pyarrow.csv.InvalidRow]]:
    """The rows that have `width` cells, as text, and the others."""
    uneven = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
    )
    return table.to_pandas(use_threads=False).set_axis(range(width), axis=1), uneven


def _stray_quote(block: bytes, delimiter: str) -> int | None:
    """The line of a quoted value that runs over several lines and then ends in the middle of a field."""
    reader = csv.reader(io.StringIO(block.decode()), delimiter=delimiter, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            next(reader)
        except StopIteration:
            return None
        except csv.Error as error:
            if reader.line_num > line and "expected after" in str(error):
                return line


def _ends_short(last_column: pd.Series) -> bool:
    """Whether long values of one length, as times are, end with a shorter one."""
    *others, last = last_column.tail(PREVIEW_ROWS).str.len().tolist() or [0]
    return len(others) >= 5 and len(set(others)) == 1 and others[0] >= 8 and 0 < last < others[0]
