"""Choosing the reader for a file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tfrec_denoise.data.config import DataConfig
from tfrec_denoise.data.reading.columns import roles_named
from tfrec_denoise.data.reading.delimited import find_separator, read_delimited, split_lines
from tfrec_denoise.data.reading.files import check_unpacked_size, reporting_damage, text_blocks
from tfrec_denoise.data.reading.header import PREVIEW_ROWS
from tfrec_denoise.data.reading.json_lines import looks_like_json, read_json_lines
from tfrec_denoise.data.reading.sequences import looks_like_sequences, read_sequences
from tfrec_denoise.data.reading.table import Table
from tfrec_denoise.data.reading.workbook import read_workbook
from tfrec_denoise.errors import InputError


def open_table(path: Path, config: DataConfig, as_sequences: bool = False) -> Table:
    """Parquet and xlsx are known by their suffix, and the text formats by their first lines."""
    suffix = path.suffix.lower() if path.stat().st_size else ""
    if suffix in (".parquet", ".pq"):
        return Table("Parquet", _parquet_chunks(path), place="row")
    if suffix in (".xlsx", ".xlsm"):
        return read_workbook(path, config)

    rest = text_blocks(path, config.encoding)
    _, head = first = next(rest, (1, b""))
    blocks = chain([first], rest)
    if not head.strip():
        raise InputError(f"{path} is empty. Export or copy the log again.")
    lines = [line.decode() for line in head.rstrip(b"\n").split(b"\n", PREVIEW_ROWS)[:PREVIEW_ROWS]]
    if looks_like_json(lines):
        return read_json_lines(path, blocks)
    separator = find_separator(lines, config)
    rows = split_lines(lines, separator)
    is_table = config.user_col or config.item_col or any(roles_named(row, config) >= 2 for row in rows)
    if not is_table and (as_sequences or looks_like_sequences(lines)):
        return read_sequences(path, blocks)
    return read_delimited(path, blocks, rows, separator, config)


def _parquet_chunks(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    with reporting_damage(path, pa.ArrowException), pyarrow.parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size + group.num_rows for group in groups))
        row = 1
        for batch in file.iter_batches(2**20):
            # Arrow's own types keep long ids whole beside missing values.
            chunk = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            yield chunk.set_axis(range(row, row + len(chunk)))
            row += len(chunk)
