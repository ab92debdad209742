"""CSV and its kin: any separator, with or without a header."""

import csv
import mmap
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.formats.files import File
from tfrec_denoise.data.reading.formats.header import PREVIEW_ROWS, Start, data_rows, filled, find_start, usual_width
from tfrec_denoise.data.reading.formats.quoting import Quoting, find_quoting
from tfrec_denoise.data.reading.formats.table import Table
from tfrec_denoise.data.reading.formats.text import MAX_LINE_LENGTH, Block
from tfrec_denoise.data.reading.names import roles_named
from tfrec_denoise.errors import InputError

MAX_COLUMNS = 5_000
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")
_STAND_IN = "\x1f"  # the parsers take a separator of one byte only
_SHORTEST_TIME = len("20240301")
_ENOUGH_ALIKE = 5  # values of one length, before a shorter one is a sign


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
        has_header = max(roles_named(row, config) for row in rows) >= 2
        if width < 2 and not has_header and not _are_baskets(rows):
            return False, False, 0
        return separator != " ", has_header, alike

    return config.separator or max(_SEPARATORS, key=merit)


def read_delimited(
    file: File, blocks: Iterable[Block], rows: list[list[str]], separator: str, config: DataConfig
) -> Table:
    """Read a table as text. `rows` are the cells of the file's first lines."""
    start = find_start(rows, config)
    width = _width(rows, start)
    if start.names is None and _are_baskets(rows):
        longest = max(rows, key=len)
        raise InputError(
            f"{file} has lines of many lengths, such as {separator.join(longest)[:60]!r}, so they seem to "
            "be baskets with no user. Write one row for each item, with its user or basket id, under a header."
        )
    if width < 2:
        raise InputError(
            f"{file} has one column, such as {separator.join(rows[-1])[:60]!r}, and a log needs a user and an item. "
            "If its columns are there, say what parts them with --separator."
        )
    if width > MAX_COLUMNS:
        raise InputError(f"{file} has more than the limit of {MAX_COLUMNS:,} columns. Put one event a row.")
    notes = start.notes
    chunks = _chunks(file, blocks, separator, width, start, notes)
    return Table(f"text separated by {separator!r}", chunks, start.names is not None, notes=notes, is_delimited=True)


def _are_baskets(rows: list[list[str]]) -> bool:
    """Whether the rows have at least three lengths, and far from all have the usual one."""
    lengths = [len(row) for row in rows if filled(row) and not row[0].startswith("#")]
    return len(set(lengths)) >= 3 and usual_width(rows)[1] < len(lengths) * 2 / 3


def _width(rows: list[list[str]], start: Start) -> int:
    """The header's, unless it and the rows differ only by a separator at the end."""
    body = rows[start.first_data_row :]
    width = usual_width(body)[0]
    if start.names is None:
        return width
    shared = min(width, len(start.names))
    return len(start.names) if any(filled(row[shared:]) for row in [start.names, *body]) else width


def _chunks(
    file: File, blocks: Iterable[Block], separator: str, width: int, start: Start, notes: list[str]
) -> Iterator[pd.DataFrame]:
    with tempfile.NamedTemporaryFile() as copy:
        longest_block = _copy_rows(blocks, copy, separator, start.first_data_row)
        if not longest_block:
            return
        with mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) as text:
            delimiter = _delimiter(separator).encode()
            quoting = find_quoting(text, separator, delimiter, width, file, start.first_data_row + 1)
            is_finished = text[-1:] == b"\n"

        parser = _Parser(file, separator, width, quoting, start.first_data_row)
        row_count = 0
        cells = None
        for cells in parser.parse(copy.name, max(longest_block, MAX_LINE_LENGTH) + 1):
            chunk = data_rows(cells, start.names)
            row_count += len(chunk)
            yield chunk
    if cells is not None and not is_finished and _ends_short(cells[width - 1]):
        cause = "the file seems cut short. Copy it again, or end it with a line break."
        raise InputError(f"{file}, line {cells.index[-1]}: {cause}")
    if skipped := parser.parsed_rows + len(parser.skipped_rows) - row_count:
        notes.append(f"Skipped {skipped:,} empty row(s), comment(s), total(s) or repeated header(s).")


def _copy_rows(blocks: Iterable[Block], copy: IO[bytes], separator: str, lines_above: int) -> int:
    """Write the rows in the plain form that Arrow parses, and return the size of the longest block."""
    longest = 0
    for first_line, content, _ in blocks:
        if first_line == 1:
            content = b"".join(content.split(b"\n", lines_above)[lines_above:])
        if separator == " ":
            content = re.sub(rb"(?m)^ +|(?<= ) +", b"", content)
        elif separator != _delimiter(separator):
            content = content.replace(separator.encode(), _STAND_IN.encode())
        longest = max(longest, copy.write(content))
    copy.flush()
    return longest


class _Parser:
    """Arrow's parser, with each row's line in the user's file."""

    def __init__(self, file: File, separator: str, width: int, quoting: Quoting, lines_above: int) -> None:
        self.file = file
        self.separator = separator
        self.names = [str(position) for position in range(width)]
        self.quoting = quoting
        self.lines_above = lines_above
        self.parsed_rows = 0
        self.skipped_rows: list[int] = []
        self.broken_row: pyarrow.csv.InvalidRow | None = None

    def parse(self, path: str, block_size: int) -> Iterator[pd.DataFrame]:
        reading = pyarrow.csv.ReadOptions(column_names=self.names, use_threads=False, block_size=block_size)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=_delimiter(self.separator),
            quote_char=self.quoting.is_used and '"',
            escape_char=self.quoting.has_backslashes and "\\",
            newlines_in_values=bool(self.quoting.continued_lines),
            ignore_empty_lines=False,
            invalid_row_handler=self._skip_if_empty,
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(self.names, pa.large_string()), check_utf8=False
        )
        try:
            with pyarrow.csv.open_csv(pa.OSFile(path), reading, parsing, as_text) as reader:
                for batch in reader:
                    rows = pd.RangeIndex(len(batch)) + self.parsed_rows + 1
                    self.parsed_rows += len(batch)
                    cells = batch.to_pandas(use_threads=False).rename(columns=int)
                    yield cells.set_axis(self._lines(_passing_over(rows, self.skipped_rows)))
        except pa.ArrowInvalid:
            raise self._fault() from None

    def _skip_if_empty(self, row: pyarrow.csv.InvalidRow) -> str:
        """Control-Z ends some old files."""
        if row.text.strip(" \t\x1a" + _delimiter(self.separator)) and not row.text.startswith("# "):
            self.broken_row = row
            return "error"
        self.skipped_rows.append(row.number)
        return "skip"

    def _lines(self, rows: pd.Index) -> pd.Index:
        return _passing_over(rows, self.quoting.continued_lines) + self.lines_above

    def _fault(self) -> InputError:
        row = self.broken_row
        if row is None:
            return InputError(f"{self.file} has a row longer than the limit of {MAX_LINE_LENGTH:,} characters. Cut it.")
        text = row.text.replace(_delimiter(self.separator), self.separator)
        return InputError(
            f"{self.file}, line {self._lines(pd.Index([row.number]))[0]}: {text[:80]!r} has {row.actual_columns} "
            f"field(s), and the table has {len(self.names)}. Complete or remove a line that is cut short or is no "
            f"event, and put quotes round a value that holds {self.separator!r}."
        )


def _passing_over(numbers: pd.Index, gaps: list[int]) -> pd.Index:
    """What `numbers` become when the count, which starts at 1, leaves out the sorted `gaps`."""
    if not gaps:
        return numbers
    first_after_gap = np.array(gaps) - np.arange(len(gaps))
    return numbers + np.searchsorted(first_after_gap, numbers, side="right")


def _ends_short(last_column: pd.Series) -> bool:
    """Whether long values of one length, as times are, end with a shorter one."""
    *others, last = last_column.tail(PREVIEW_ROWS).str.len().tolist() or [0]
    are_alike = len(others) >= _ENOUGH_ALIKE and len(set(others)) == 1
    return are_alike and others[0] >= _SHORTEST_TIME and 0 < last < others[0]
