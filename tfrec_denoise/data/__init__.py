"""From files to numbered events, splits, batches and graphs. Nothing here imports TensorFlow."""

from typing import TYPE_CHECKING

from tfrec_denoise.lazy import export_lazily

if TYPE_CHECKING:
    from tfrec_denoise.data.config import DataConfig
    from tfrec_denoise.data.load import load_log, load_rows
    from tfrec_denoise.data.log import Log, Rows
    from tfrec_denoise.data.reading.id_tables import read_id_list, read_titles
    from tfrec_denoise.data.reading.values.ids import as_ids

__all__ = ["DataConfig", "Log", "Rows", "as_ids", "load_log", "load_rows", "read_id_list", "read_titles"]

export_lazily(
    __name__,
    {
        "config": ["DataConfig"],
        "load": ["load_log", "load_rows"],
        "log": ["Log", "Rows"],
        "reading.values.ids": ["as_ids"],
        "reading.id_tables": ["read_id_list", "read_titles"],
    },
)
