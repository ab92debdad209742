"""Writing results as CSV, TSV or Parquet."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import replacing

logger = logging.getLogger(__name__)

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


def output_path(path: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """`path`, unless no table can be written there or it is one of the `inputs`."""
    path = Path(path)
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv, .tsv or .parquet.")
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is part of the log, which is never changed. Write to another file.")
    return path


def _as_text(cells: pd.Series) -> tuple[pd.Series, int]:
    """`cells` with an apostrophe before whatever a spreadsheet would run as a formula, and how many."""
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
        return cells, 0
    text = cells.astype("str")
    formula = text.str.match(f"(?:{_FORMULA})") & ~text.str.fullmatch(_NUMBER)
    return (text.mask(formula, "'" + text), int(formula.sum())) if formula.any() else (cells, 0)


def write_table(path: str | Path, frames: Iterable[pd.DataFrame], header: bool = True) -> None:
    """Write frames with the same columns as one table, without holding them all at once."""
    path = output_path(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            _write_parquet(draft, frames)
        elif marked := _write_text(draft, frames, header):
            logger.warning(
                f"{marked:,} cells of {path} start with an apostrophe, so that a spreadsheet does not run "
                "them as formulas. A .parquet file holds them unchanged."
            )


def _write_parquet(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    tables = (pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False) for frame in frames)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_text(path: Path, frames: Iterable[pd.DataFrame], header: bool) -> int:
    marked = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for frame in frames:
            columns, counts = zip(*(_as_text(cells) for _, cells in frame.items()), strict=True)
            names, _ = _as_text(frame.columns.to_series())
            marked += sum(counts)
            pd.concat(columns, axis=1).to_csv(
                file, sep=_SEPARATORS[path.suffix.lower()], index=False, header=header and names.tolist()
            )
            header = False
    return marked
