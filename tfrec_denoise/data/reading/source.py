"""Gathering the needed columns from all of a log's files, or from a DataFrame."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.column import Column
from tfrec_denoise.data.reading.columns import find_columns
from tfrec_denoise.data.reading.files import find_files
from tfrec_denoise.data.reading.formats import open_table
from tfrec_denoise.data.reading.layouts import publisher_settings
from tfrec_denoise.data.reading.sequences import SEQUENCES
from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.errors import InputError


@dataclass(frozen=True)
class Piece:
    """The data rows of one file or DataFrame."""

    origin: str
    part: int  # 0, 1 or 2 for training, validation and test
    table: Table
    places: pd.Index  # each row's line
    labels: dict[str, Hashable]  # each role's column
    time_format: str | None


@dataclass
class Source:
    """A log's pieces in order. `keep_rows` holds on to every column, and not only the needed ones."""

    config: DataConfig
    keep_rows: bool
    pieces: list[Piece] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    rows: list[pd.DataFrame] = field(default_factory=list)
    _cells: dict[str, list[pd.Series]] = field(default_factory=dict)

    def add_frame(self, frame: pd.DataFrame) -> None:
        is_named = any(name is not None and name not in frame.columns for name in frame.index.names)
        if is_named or isinstance(frame.index, pd.DatetimeIndex):
            frame = frame.reset_index(allow_duplicates=True)
        if not self._add(Table("DataFrame", iter([frame.reset_index(drop=True)]), place="row"), None, 0):
            raise InputError("The DataFrame has no rows. Pass one with a row for each event.")

    def add_files(self, pattern: str, part: int = 0) -> None:
        # A held-out sequence file may have one item a line, and so look like a table.
        as_sequences = bool(self.pieces) and self.pieces[0].table.format == SEQUENCES
        paths = find_files(pattern)
        try:
            have_rows = [self._add(open_table(path, self.config, as_sequences), path, part) for path in paths]
        except InputError as error:
            if len(paths) == 1:
                raise
            hint = f"{pattern} holds {len(paths)} files. If some are no part of the log, name those that are."
            raise InputError(f"{error}\n{hint}") from None
        if not any(have_rows):
            raise InputError(f"{pattern} has no rows of data. Export the log again.")
        self.files += paths

    def _add(self, table: Table, path: Path | None, part: int) -> bool:
        """False if the table has no rows."""
        origin = str(path or "The DataFrame")
        chunks = (chunk for chunk in table.chunks if len(chunk))
        first = next(chunks, None)
        if first is None:
            return False
        header = list(map(str, first.columns)) if table.has_header else None
        config = self.config.with_defaults(publisher_settings(path or Path(), header, first.shape[1]))
        positions = find_columns(first, config, origin)
        labels = {role: first.columns[position] for role, position in positions.items()}
        if self.pieces and {"time", "clock"} & (labels.keys() ^ self.pieces[0].labels.keys()):
            raise InputError(f"{origin} and {self.pieces[0].origin} differ in their time columns. Make them alike.")

        places = []
        for chunk in chain([first], chunks):
            places.append(chunk.index)
            if self.keep_rows:
                self.rows.append(chunk)
            if not chunk.columns.equals(first.columns):  # JSON objects need not share their keys
                chunk = chunk.reindex(columns=first.columns)
            for role, position in positions.items():
                self._cells.setdefault(role, []).append(chunk.iloc[:, position])
        index = places[0].append(places[1:])
        self.pieces.append(Piece(origin, part, table, index, labels, config.time_format))
        return True

    def has(self, role: str) -> bool:
        return all(role in piece.labels for piece in self.pieces)

    def take(self, role: str) -> Column:
        """Hand over a role's column once, so that its text is freed when it has been read."""
        cells = self._cells.pop(role)
        if len({chunk.dtype for chunk in cells}) > 1:  # or integers would be rounded to floats
            cells = [chunk.astype(object) for chunk in cells]
        return Column(pd.concat(cells, ignore_index=True), self.locate)

    def locate(self, row: int) -> str:
        for piece in self.pieces:
            if row < len(piece.places):
                break
            row -= len(piece.places)
        return f"{piece.origin}, {piece.table.place} {piece.places[row]}"

    def parts(self) -> NDArray:
        """Each row's part of a researcher's own split."""
        sizes = [len(piece.places) for piece in self.pieces]
        return np.repeat(np.array([piece.part for piece in self.pieces], np.int8), sizes)
