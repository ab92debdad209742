"""A noise score for every row of a log."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise.data import Log, Rows, load_rows
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path, write_table

if TYPE_CHECKING:
    from tfrec_denoise.noise.detector import NoiseDetector

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Denoised:
    rows: Rows
    chances: NDArray  # for each row; NaN where it could not be scored
    threshold: float

    @property
    def is_noise(self) -> NDArray:
        return self.chances > self.threshold

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each row of the log, in its order. A row that filtering left out has no score."""
        rows = self.rows
        return pd.DataFrame(
            {
                "user_id": rows.user_ids,
                "item_id": rows.item_ids,
                "timestamp": None if rows.time_column is None else rows.table[rows.time_column].array,
                "noise_score": self.chances,
                "is_noise": self.is_noise.astype(np.int8),
            }
        )

    @property
    def cleaned(self) -> pd.DataFrame:
        """The log with all of its own columns, without the flagged rows."""
        return self.rows.table[~self.is_noise]

    def write_scores(self, path: str | Path) -> None:
        write_table(output_path(path, self.rows.files), [self.scores])

    def write_cleaned(self, path: str | Path) -> None:
        write_table(output_path(path, self.rows.files), [self.cleaned], self.rows.has_header)


def own_rows(log: Log) -> tuple[Log, Rows]:
    """A run's log with its rows: read again if its files are as they were, else the events that it stored."""
    files = [Path(file) for file in log.summary.get("files", ())]
    if log.source is not None and all(file.exists() for file in files):
        try:
            again, rows = load_rows(log.source, **log.config.model_dump())
            if same_log(again, log):
                return log, rows
        except InputError as error:
            logger.warning(error)
    if log.source is not None:
        logger.warning(f"{log.source} is gone or has changed, so only the run's own events are scored.")
    events = log.events
    users, items = log.user_ids[events.users], log.item_ids[events.items - 1]
    table = pd.DataFrame({"user_id": users, "item_id": items})
    if events.times is not None:
        table["timestamp"] = events.times
    time_column = None if events.times is None else "timestamp"
    return log, Rows(table, True, users, items, time_column, files, np.arange(len(events)))


def other_rows(source: Any, options: dict[str, Any], known: Log) -> tuple[Log, Rows]:
    """Another log. One that is too small to learn from is not thinned by the k-core either."""
    log, rows = load_rows(source, **{"min_user_events": 1, "min_item_events": 1} | options)
    return load_rows(source, **known.k_core | options) if stands_alone(log, known) else (log, rows)


def stands_alone(log: Log, known: Log) -> bool:
    """Whether another log is large enough to be judged by its own events, and not by the run's."""
    return 2 * len(log.events) >= len(known.events)


def same_log(one: Log, other: Log) -> bool:
    return (
        one.user_ids.equals(other.user_ids)
        and one.item_ids.equals(other.item_ids)
        and np.array_equal(one.events.offsets, other.events.offsets)
        and np.array_equal(one.events.items, other.events.items)
        and np.array_equal(one.events.noise_labels, other.events.noise_labels)  # type: ignore[arg-type]
    )


def chances_by(detector: "NoiseDetector", known: Log, log: Log) -> NDArray:
    """Each event's chance by a detector of the `known` log. An item that it does not know gets NaN."""
    events, users = log.numbered_as(known)
    scored = events.items > 0
    chances = np.full(len(events), np.nan, np.float32)
    chances[scored] = detector.chances_of_log(events.select(scored), users=users[events.users[scored]])
    return chances
